#include "policy/code/ptx/names.h"

#include "policy/base/array.h"

static uint32_t hash_of(struct span text, uint32_t tag)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = ((uint64_t)tag << 32) + text.size;
    size_t at = 0;
    for (; at + 8 <= text.size; at += 8) {
        hash = (hash ^ span_u64(text, at)) * odd;
        hash ^= hash >> 32;
    }
    for (; at < text.size; at++)
        hash = hash * 257 + text.data[at];
    return (uint32_t)(hash * odd >> 32);
}

/* A slot holds a name's number plus one, so that a free one reads as PTX_NO_NAME. */
static uint32_t *slot_for(const struct ptx_names *names, const struct ptx_name *name)
{
    for (size_t at = name->hash;; at++) {
        uint32_t *slot = &names->slots[at & (names->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct ptx_name *held = &names->items[*slot - 1];
        if (held->hash == name->hash && held->tag == name->tag &&
            held->text.size == name->text.size &&
            memcmp(held->text.data, name->text.data, name->text.size) == 0)
            return slot;
    }
}

static bool reserve(struct ptx_names *names)
{
    if (!ARRAY_RESERVE(names->items, names->capacity, names->count + 1))
        return false;
    if (names->count < names->slot_count / 2)
        return true;
    const size_t slot_count = names->slot_count ? names->slot_count * 4 : 256;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    for (uint32_t i = 0; i < names->count; i++)
        *slot_for(names, &names->items[i]) = i + 1;
    return true;
}

uint32_t ptx_names_find(const struct ptx_names *names, struct span text, uint32_t tag)
{
    const struct ptx_name name = {text, tag, hash_of(text, tag)};
    return names->count ? *slot_for(names, &name) - 1 : PTX_NO_NAME;
}

uint32_t ptx_names_add(struct ptx_names *names, struct span text, uint32_t tag)
{
    if (!reserve(names))
        return PTX_NO_NAME;
    const struct ptx_name name = {text, tag, hash_of(text, tag)};
    uint32_t *slot = slot_for(names, &name);
    if (!*slot) {
        names->items[names->count++] = name;
        *slot = (uint32_t)names->count;
    }
    return *slot - 1;
}

void ptx_names_close(struct ptx_names *names)
{
    free(names->items);
    free(names->slots);
    *names = (struct ptx_names){0};
}
