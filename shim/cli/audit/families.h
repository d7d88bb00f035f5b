/* Counts kernels by template, so that a few lines can stand for thousands of instantiations. */
#pragma once

#include "policy/base/text.h"

struct family;

/* Start from {0}. */
struct families {
    struct family *items;
    size_t count;
    size_t capacity;
};

/* The length of a demangled name without its template and function arguments, cut if long. */
size_t families_stem(const char *kernel);

/* Borrows a demangled name. Those for one device must come together. False if memory ran out. */
bool families_add(struct families *families, const char *kernel, size_t device);

/* The largest few, a line each. */
void families_write(const struct families *families, struct text *out);

/* The first kernel of the largest, and its size; or NULL and 0. */
const char *families_largest(const struct families *families, size_t *count);

/* Whether those lines name every kernel. */
bool families_are_all_named(const struct families *families);

void families_close(struct families *families);
