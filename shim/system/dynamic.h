/*
 * The dynamic symbols and relocations of a loaded object. The loader has already trusted these
 * tables. Use them within objects_each(), which keeps the object loaded.
 */
#pragma once

#include <link.h>

#include "policy/base/base.h"

struct dynamic {
    const struct dl_phdr_info *object;
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *hash_table; /* NULL if it has only the old System V kind */
    const ElfW(Rela) * relocations;
    size_t relocation_count;
};

struct dynamic dynamic_of(const struct dl_phdr_info *object);

uint32_t dynamic_hash(const char *name);

/* The variable that it exports under this name, or NULL. */
void *dynamic_variable(const struct dynamic *dynamic, const char *name, uint32_t hash);

/* Where a relocation put the address of a variable, or NULL if it is of another kind. */
void **dynamic_variable_reference(const struct dynamic *dynamic, size_t index);

/* Changes such a place, even if the loader has made it read-only. Sets errno if it fails. */
bool dynamic_rebind(const struct dynamic *dynamic, void **reference, void *variable);
