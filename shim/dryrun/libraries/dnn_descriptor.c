#include "shim/dryrun/libraries/dnn_descriptor.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "shim/dryrun/libraries/constants.h"

struct descriptor *descriptor_create(int32_t kind)
{
    struct descriptor *descriptor = malloc(sizeof *descriptor);
    if (descriptor)
        *descriptor = (struct descriptor){.references = 1, .kind = kind};
    return descriptor;
}

static struct descriptor *child_at(const struct attribute *attribute, int64_t index)
{
    const bool exists =
        attribute && attribute->type == CUDNN_TYPE_BACKEND_DESCRIPTOR && index < attribute->count;
    return exists ? ((struct descriptor *const *)attribute->elements)[index] : NULL;
}

static void attribute_free(struct attribute *attribute)
{
    for (int64_t i = 0; i < attribute->count; i++)
        descriptor_release(child_at(attribute, i));
    free(attribute);
}

void descriptor_release(struct descriptor *descriptor)
{
    if (!descriptor || --descriptor->references)
        return;
    struct attribute *attribute, *next;
    LL_FOREACH_SAFE(descriptor->attributes, attribute, next)
    attribute_free(attribute);
    free(descriptor);
}

size_t attribute_element_size(int32_t type)
{
    switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR:
        return 1;
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
        return 8;
    case CUDNN_TYPE_FRACTION:
        return 16;
    default:
        return 4; /* a float, an int32_t or an enum */
    }
}

static struct attribute *find(const struct descriptor *descriptor, int32_t name)
{
    struct attribute *attribute = NULL;
    if (descriptor)
        LL_SEARCH_SCALAR(descriptor->attributes, attribute, name, name);
    return attribute;
}

bool descriptor_set(struct descriptor *descriptor, int32_t name, int32_t type, int64_t count,
                    const void *elements)
{
    const size_t size = (size_t)count * attribute_element_size(type);
    struct attribute *attribute = malloc(sizeof *attribute + size);
    if (!attribute)
        return false;
    *attribute = (struct attribute){.name = name, .type = type, .count = count};
    if (size)
        memcpy(attribute->elements, elements, size);
    for (int64_t i = 0; i < count; i++) {
        if (child_at(attribute, i))
            child_at(attribute, i)->references++;
    }
    struct attribute *old = find(descriptor, name);
    if (old) {
        LL_DELETE(descriptor->attributes, old);
        attribute_free(old);
    }
    LL_PREPEND(descriptor->attributes, attribute);
    return true;
}

bool descriptor_copy(struct descriptor *to, const struct descriptor *from)
{
    bool ok = true;
    for (const struct attribute *at = to == from ? NULL : from->attributes; at && ok; at = at->next)
        ok = descriptor_set(to, at->name, at->type, at->count, at->elements);
    return ok;
}

const struct attribute *descriptor_find(const struct descriptor *descriptor, int32_t name)
{
    return find(descriptor, name);
}

int64_t descriptor_count(const struct descriptor *descriptor, int32_t name)
{
    const struct attribute *attribute = find(descriptor, name);
    return attribute ? attribute->count : 0;
}

int64_t descriptor_number(const struct descriptor *descriptor, int32_t name, int64_t index)
{
    const struct attribute *attribute = find(descriptor, name);
    int64_t number = 0;
    if (attribute && index < attribute->count) {
        const size_t size = attribute_element_size(attribute->type);
        memcpy(&number, attribute->elements + (size_t)index * size, size < 8 ? size : 8);
    }
    return number;
}

struct descriptor *descriptor_child(const struct descriptor *descriptor, int32_t name,
                                    int64_t index)
{
    return child_at(find(descriptor, name), index);
}
