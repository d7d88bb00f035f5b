#include "shim/common/record/short_name.h"

#include <ctype.h>

#include "policy/base/words.h"
#include "shim/common/record/escape.h"

struct cut {
    size_t depth;      /* of the template arguments that are kept */
    size_t bare_depth; /* from this depth on, names lose their namespaces */
};

/* Those of operator<, operator>> and operator-> are no brackets. */
static size_t operator_length(const char *at)
{
    static const char word[] = "operator";
    if (!words_start(at, word))
        return 0;
    const char *signs = at + strlen(word);
    return strlen(word) + (words_start(signs, "()") ? 2 : strspn(signs, "<>-="));
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

/* Just past the bracket that closes the one at `at`; the end of the name if none does. */
static const char *after_group(const char *at)
{
    size_t open = 0;
    do {
        open += *at == '<' || *at == '(';
        open -= *at == '>' || *at == ')';
        at += max64((int64_t)operator_length(at), 1);
    } while (*at && open);
    return at;
}

static void put_cut(struct text *out, const char *at, struct cut cut)
{
    static const char anonymous[] = "(anonymous namespace)::";
    for (size_t depth = 0; *at;) {
        const size_t word = operator_length(at) ? operator_length(at) : word_length(at);
        if (words_start(at, anonymous)) {
            at += strlen(anonymous);
        } else if (word && depth >= cut.bare_depth && words_start(at + word, "::")) {
            at += word + 2;
        } else if (word) {
            text_append(out, at, word);
            at += word;
        } else if ((*at == '(' && at[1] != ')' && !depth) || (*at == '<' && depth >= cut.depth)) {
            text_puts(out, *at == '(' ? "(...)" : "<...>");
            at = after_group(at);
        } else {
            depth += *at == '<';
            depth -= *at == '>' && depth;
            text_append(out, at, *at != ' ' || at[1] != '>');
            at++;
        }
    }
}

void short_name(struct text *out, const char *name, size_t width)
{
    static const struct cut cuts[] = {
        {SIZE_MAX, SIZE_MAX}, {SIZE_MAX, 1}, {3, 1}, {2, 1}, {1, 1}, {0, 1}, {0, 0}};
    struct text shorter = {0};
    const char *shown = name;
    for (size_t i = 0; i < COUNT_OF(cuts) && strlen(shown) > width; i++) {
        text_clear(&shorter);
        put_cut(&shorter, name, cuts[i]);
        shown = shorter.failed ? name : text_string(&shorter);
    }
    escape_terminal(out, shown);
    text_close(&shorter);
}
