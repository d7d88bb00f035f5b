/*
 * Names and paths come from files that we did not write and may hold any bytes. Whatever they hold,
 * what these functions append is valid UTF-8 that no terminal, JSON reader or browser acts on.
 * A byte that is not UTF-8 becomes the four characters \xNN.
 */
#pragma once

#include "policy/base/text.h"

/* For a terminal: controls, line breaks and direction marks are written as \xNN or \uNNNN. */
void escape_terminal(struct text *out, const char *string);

/* The same as text or an attribute in XML or HTML. */
void escape_xml(struct text *out, const char *string);

/* The inside of a JSON string, without the quotes. */
void escape_json(struct text *out, const char *string);

/* The same with < escaped too, so that it cannot end the HTML element that it stands in. */
void escape_script(struct text *out, const char *string);

/* What a JSON reader gets back from escape_json(): only the bytes that are not UTF-8 change. */
void escape_invalid(struct text *out, const char *string);
