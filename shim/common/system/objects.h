/*
 * The programs and libraries that are loaded. Nothing here takes the loader's main lock, so it
 * works while another thread runs a constructor.
 */
#pragma once

#include <link.h>

#include "policy/base/text.h"

/* Calls dl_iterate_phdr(). A fork waits for it to end, or the child would inherit a held lock. */
int objects_each(int (*visit)(struct dl_phdr_info *object, size_t size, void *context),
                 void *context);

/* Whether the path of some loaded object has this ending. */
bool objects_have(const char *ending);

/* It borrows from the loader, so it is valid while the object stays loaded. */
struct loaded_object {
    const char *name; /* as the loader has it: empty for the program */
    uintptr_t bias;   /* what was added to the addresses in its file */
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

bool object_at(uintptr_t address, struct loaded_object *object);

/* Appends its path. */
void object_path(struct text *out, const struct loaded_object *object);
