/* Tells from their symbols which kernels are variants of each other. */
#pragma once

#include "policy/base/base.h"

/* Where a name says "sm80", "Sm90" or "sm_103a". */
struct arch_mark {
    size_t at;
    size_t length;
    int32_t arch; /* 0 if the name has none */
};

struct arch_mark arch_mark_first(const char *name);

/* Or 0. CUTLASS builds a kernel from parts named for older architectures, so the newest counts. */
int32_t arch_newest_named(const char *symbol);

/* Fills in each kernel's `likely_variant` and `named_variant`. */
struct library;
void variants_find(struct library *library);
