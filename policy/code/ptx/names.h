/* Numbers names from 0 in the order first seen, so that arrays can stand in for maps. */
#pragma once

#include "policy/base/span.h"

#define PTX_NO_NAME UINT32_MAX

struct ptx_name {
    struct span text; /* borrowed */
    uint32_t tag;     /* tells apart names of one spelling */
    uint32_t hash;
};

/* Start from {0}. */
struct ptx_names {
    struct ptx_name *items;
    size_t count, capacity;
    uint32_t *slots;
    size_t slot_count;
};

/* PTX_NO_NAME if the name is not there, or if memory for it ran out. */
uint32_t ptx_names_find(const struct ptx_names *names, struct span text, uint32_t tag);
uint32_t ptx_names_add(struct ptx_names *names, struct span text, uint32_t tag);

void ptx_names_close(struct ptx_names *names);
