/* C++ names cut down for people. JSON Lines has them whole. */
#pragma once

#include "policy/base/text.h"

/*
 * Appends a demangled name, escaped for a terminal. While it is longer than `width`, it loses its
 * parameters, the namespaces inside <>, its template arguments from the deepest up, and then its
 * own namespaces. What is left is never cut.
 */
void short_name(struct text *out, const char *name, size_t width);
