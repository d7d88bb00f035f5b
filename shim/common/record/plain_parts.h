/* The pieces of a record in text. Every string that is not ours goes through escape_terminal(). */
#pragma once

#include <inttypes.h>

#include "shim/common/record/escape.h"
#include "shim/common/record/formats.h"

/* `before` and the string, or nothing if there is no string. */
static inline void put(struct text *out, const char *before, const char *string)
{
    if (string) {
        text_puts(out, before);
        escape_terminal(out, string);
    }
}

static inline void put_label(struct text *out, const char *label)
{
    text_printf(out, "  %-7s ", label);
}

/* "cuvet: error: ". `colour` is an SGR parameter. */
static inline void put_heading(struct text *out, const struct record_style *style, const char *word,
                               const char *colour)
{
    text_puts(out, "cuvet: ");
    if (style->colour)
        text_printf(out, "\033[%sm", colour);
    escape_terminal(out, word);
    text_puts(out, style->colour ? ":\033[0m " : ": ");
}

static inline void put_severity(struct text *out, const struct record_style *style,
                                enum severity severity)
{
    static const char *const colours[] = {"1;36", "1;35", "1;31"};
    put_heading(out, style, severity_name(severity), colours[severity]);
}

/* Ends a record's first line. Many ranks share one terminal, so each says which it is. */
static inline void end_headline(struct text *out, const struct record_style *style)
{
    if (style->origin && style->origin->rank >= 0)
        text_printf(out, " (rank %" PRId64 ")", style->origin->rank);
    text_puts(out, "\n");
}

/* The line that names a kernel with its source or its library, or else the library alone. */
void plain_subject(struct text *out, const char *kernel, const char *source, const char *object);
