/* A descriptor of cuDNN's graph API: a bag of attributes, some of which are other descriptors. */
#pragma once

#include "shim/dryrun/libraries/call.h"

struct attribute {
    struct attribute *next;
    int32_t name;
    int32_t type;
    int64_t count;
    _Alignas(8) char elements[];
};

struct descriptor {
    atomic_int references; /* a program may destroy a descriptor that another still holds */
    int32_t kind;
    struct attribute *attributes;
};

/* NULL if memory runs out. */
struct descriptor *descriptor_create(int32_t kind);
void descriptor_release(struct descriptor *descriptor);

size_t attribute_element_size(int32_t type);

/* Adds or replaces an attribute. False if memory runs out. */
bool descriptor_set(struct descriptor *descriptor, int32_t name, int32_t type, int64_t count,
                    const void *elements);
bool descriptor_copy(struct descriptor *to, const struct descriptor *from);

/* Each gives NULL or 0 if `descriptor` is NULL or lacks the attribute. */
const struct attribute *descriptor_find(const struct descriptor *descriptor, int32_t name);
int64_t descriptor_count(const struct descriptor *descriptor, int32_t name);
int64_t descriptor_number(const struct descriptor *descriptor, int32_t name, int64_t index);
struct descriptor *descriptor_child(const struct descriptor *descriptor, int32_t name,
                                    int64_t index);
