/* The public functions of a CUDA runtime, as the file of a loaded program or library lists them. */
#pragma once

#include "shim/common/binary/elf_copy.h"
#include "shim/common/system/objects.h"

struct runtime_function {
    const char *name; /* borrowed from the file */
    uintptr_t address;
    uint64_t size;
};

struct runtime_functions {
    struct elf_copy file;
    struct span symbols;
    struct elf_strings names;
    uintptr_t bias;
    struct runtime_function *items; /* all whose names start with cuda or __cuda */
    size_t count;
};

/*
 * False if the file cannot be read, or is no longer the one that was loaded. The list is empty for
 * an object that holds no runtime, and for a stripped one. Close it in every case.
 */
bool functions_open(const struct loaded_object *object, struct runtime_functions *functions);
void functions_close(struct runtime_functions *functions);

/* NULL if there is none of that name. */
const struct runtime_function *functions_find(const struct runtime_functions *functions,
                                              const char *name);

/* Whether `size` bytes from the function's start hold only itself and padding. */
bool functions_have_space(const struct runtime_functions *functions,
                          const struct runtime_function *function, uint64_t size);
