/* Finds the compilers of this machine. docs/ptx.md lists the places. */
#pragma once

#include "policy/base/base.h"

/* The program in lib/cuvet that loads nvJitLink. */
#define LINKER_NAME "ptx-link"

struct compiler {
    char *path;
    bool is_library; /* nvJitLink; if not, ptxas */
    uint64_t build;  /* differs between versions, and not between copies of one */
};

struct compiler_list {
    struct compiler items[8]; /* in the order in which to try them */
    size_t count;
    char *linker; /* or NULL */
};

/* Notes the places to search, from the environment and the loaded libraries. It opens no file. */
void compiler_note_places(const char *choice);

/*
 * `choice` is a compiler, a folder to search, or NULL for all the usual places. A process searches
 * once, so it must always pass the same. Never NULL, and never freed.
 */
const struct compiler_list *compiler_search(const char *choice);
