#include "shim/common/record/escape.h"

enum medium {
    MEDIUM_UTF8,
    MEDIUM_TERMINAL,
    MEDIUM_XML,
    MEDIUM_JSON,
    MEDIUM_SCRIPT
};

/* The length of the character at `at`, or 0 if it is cut off, overlong or out of range. */
static size_t decode(const uint8_t *at, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = *at;
    if (*at < 0x80)
        return 1;
    if (*at < 0xc0 || *at > 0xf4)
        return 0;
    const size_t length = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    uint32_t value = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (at[i] & 0x3fU);
    }
    *character = value;
    const bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < least[length] || value > 0x10ffff || surrogate ? 0 : length;
}

/* Controls, line and paragraph separators, and the marks that reorder what follows them. */
static bool is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static bool is_markup(uint32_t c)
{
    return c == '<' || c == '>' || c == '&' || c == '"';
}

static bool is_plain(uint32_t c, enum medium medium)
{
    if (medium == MEDIUM_UTF8)
        return true;
    if (medium == MEDIUM_XML && (c == 0xfffe || c == 0xffff || is_markup(c)))
        return false;
    if (medium >= MEDIUM_JSON && (c == '"' || c == '\\'))
        return false;
    return !is_control(c) && (medium != MEDIUM_SCRIPT || c != '<');
}

static void escape(struct text *out, const char *string, enum medium medium)
{
    const bool json = medium >= MEDIUM_JSON;
    const uint8_t *run = (const uint8_t *)string;
    const uint8_t *at = run;
    while (*at) {
        /* Letters, digits and most punctuation never need an escape. */
        if (*at > '"' && *at < 0x7f && !is_markup(*at) && *at != '\\') {
            at++;
            continue;
        }
        uint32_t c;
        const size_t length = decode(at, &c);
        if (length && is_plain(c, medium)) {
            at += length;
            continue;
        }
        text_append(out, run, (size_t)(at - run));
        if (length && medium == MEDIUM_XML && is_markup(c))
            text_printf(out, "&#%u;", c);
        else if (!length || (!json && c < 0x80))
            text_printf(out, "%s\\x%02x", json ? "\\" : "", *at);
        else if (c == '"' || c == '\\')
            text_printf(out, "\\%c", *at);
        else
            text_printf(out, "\\u%04x", c);
        at += length ? length : 1;
        run = at;
    }
    text_append(out, run, (size_t)(at - run));
}

void escape_terminal(struct text *out, const char *string)
{
    escape(out, string, MEDIUM_TERMINAL);
}

void escape_xml(struct text *out, const char *string)
{
    escape(out, string, MEDIUM_XML);
}

void escape_json(struct text *out, const char *string)
{
    escape(out, string, MEDIUM_JSON);
}

void escape_script(struct text *out, const char *string)
{
    escape(out, string, MEDIUM_SCRIPT);
}

void escape_invalid(struct text *out, const char *string)
{
    escape(out, string, MEDIUM_UTF8);
}
