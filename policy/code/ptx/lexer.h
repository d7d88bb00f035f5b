/* Cuts PTX into tokens. Tokens borrow the text; comments and white space lie between them. */
#pragma once

#include "policy/base/span.h"

enum ptx_token_kind {
    TOKEN_END,
    TOKEN_NAME,   /* atom, %r1, $L__BB0_1 */
    TOKEN_DOTTED, /* .global, .shared::cta */
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_MARK, /* one character of punctuation */
    TOKEN_BAD   /* a byte that PTX does not use, or a comment or string that never ends */
};

struct ptx_token {
    enum ptx_token_kind kind;
    uint32_t line;
    struct span text;
};

struct ptx_lexer {
    struct ptx_token token; /* the current one; after END or BAD it never changes */
    const uint8_t *passed;  /* the end of the token before it */
    const uint8_t *end;
};

/* Starts at the first token of `text`, which starts on `line`. */
struct ptx_lexer ptx_lexer_on(struct span text, uint32_t line);
void ptx_advance(struct ptx_lexer *lexer);

/* An integer literal in any of PTX's bases, or the bits of a 0f or 0d literal. */
bool ptx_integer(struct span text, uint64_t *value);

static inline bool ptx_is(struct span text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

static inline bool ptx_starts(struct span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* Whether `text` is one of `words`, which are joined by '|'. */
bool ptx_is_any(struct span text, const char *words);

static inline bool ptx_at(const struct ptx_lexer *lexer, char mark)
{
    return lexer->token.kind == TOKEN_MARK && lexer->token.text.data[0] == (uint8_t)mark;
}

static inline bool ptx_ended(const struct ptx_lexer *lexer)
{
    return lexer->token.kind == TOKEN_END || lexer->token.kind == TOKEN_BAD;
}

/* Passes the mark, if that is the current token. */
static inline bool ptx_accept(struct ptx_lexer *lexer, char mark)
{
    const bool found = ptx_at(lexer, mark);
    if (found)
        ptx_advance(lexer);
    return found;
}

/* Passes the current token and returns its text. */
static inline struct span ptx_take(struct ptx_lexer *lexer)
{
    const struct span text = lexer->token.text;
    ptx_advance(lexer);
    return text;
}

/* From `start` to the end of the last token passed. */
static inline struct span ptx_since(const struct ptx_lexer *lexer, const uint8_t *start)
{
    return span_of(start, lexer->passed > start ? (size_t)(lexer->passed - start) : 0);
}

/* The arguments of "%.*s", cut to a length that suits a message. */
#define PTX_SHOWN(span) (int)((span).size < 80 ? (span).size : 80), (const char *)(span).data
