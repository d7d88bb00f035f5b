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

/* Takes a demangled name. Those for one device must come together. False if memory ran out. */
bool families_add(struct families *families, const char *kernel, size_t device);

/* The largest few, a line each. */
void families_write(const struct families *families, struct text *out);

/* Whether those lines name every kernel. */
bool families_are_all_named(const struct families *families);

void families_close(struct families *families);
