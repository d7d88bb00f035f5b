/* Catches a call of any signature, by the System V calling convention for x86-64. */
#pragma once

#define THUNK_COUNT 8192 /* CUDA 13's libraries have 2,600 functions together */
#define THUNK_SIZE 16

#ifndef __ASSEMBLER__

#include <elf.h>

#include "policy/base/base.h"

/* Each calls library_call() with its own number. */
extern HIDDEN const char thunks[THUNK_COUNT][THUNK_SIZE];

struct frame {
    uint64_t integers[6];
    uint64_t reals[8];
    const uint64_t *stack; /* the arguments that no register holds, and structures */
    int32_t status;
};

_Static_assert(offsetof(struct frame, stack) == 112 && offsetof(struct frame, status) == 120,
               "entry.S counts on it");

/* Returns a function to go on to with the same arguments, or NULL to return the frame's status. */
void *library_call(uint32_t thunk, struct frame *frame);

/* Whether a relocation of this type stores a symbol's address. */
static inline bool relocation_binds(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

#endif
