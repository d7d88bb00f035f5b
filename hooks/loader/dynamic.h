/*
 * The dynamic symbols and relocations of a loaded object. The loader has already trusted these
 * tables. The caller keeps the object loaded, as objects_each() does.
 */
#pragma once

#include <link.h>

#include "policy/base/base.h"

struct dynamic {
    uintptr_t bias;
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *hash_table; /* NULL if it has only the old System V kind */
    const ElfW(Rela) * relocations;
    size_t relocation_count;
};

struct dynamic dynamic_of(const struct dl_phdr_info *object);

/* Of the object at this address. It takes the lock that dlsym() takes, and not the list's. */
struct dynamic dynamic_at(const void *address);

uint32_t dynamic_hash(const char *name);

/* The variable that it exports under this name, or NULL. */
void *dynamic_variable(const struct dynamic *dynamic, const char *name, uint32_t hash);

/* Where a relocation put the address of a variable, or NULL if it is of another kind. */
void **dynamic_variable_reference(const struct dynamic *dynamic, size_t index);

/* Changes such a place, even if the loader has made it read-only. Sets errno if it fails. */
bool dynamic_rebind(const struct dl_phdr_info *object, void **reference, void *variable);
