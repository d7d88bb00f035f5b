/* The paths of programs, libraries and module files, each stored once and never freed. */
#pragma once

#include "policy/base/base.h"

/* NULL if no loaded object holds the address, or memory ran out. */
const char *object_name_at(const void *address);

/* A copy that equals, as a pointer, every other copy of this path. NULL if memory ran out. */
const char *object_name_keep(const char *path);

/* Whether the code at this address belongs to one of NVIDIA's own libraries. */
bool object_is_vendor(const void *address);

/* Whether the address lies in a read-only part of the program itself, which cannot be unloaded. */
bool object_is_permanent(const void *address);
