#include "shim/preload/registry/memory_map.h"

#include <search.h>
#include <utlist.h>

#include "policy/base/array.h"
#include "shim/preload/base/locks.h"

struct node {
    uint64_t first, last; /* the key: a range, with both ends inside it */
    struct memory_block block;
    struct node *physical; /* what a mapping maps; it counts in the mapping's place */
    size_t references;     /* to physical memory: its handle and its mappings */
    size_t handles;        /* how often that handle has yet to be released */
    void **tree;
    struct node *prev, *next;
};

static void *by_address;
static void *by_handle;
static void *by_object;
static struct node *listed; /* the nodes of all three trees, for walking */
static uint64_t *live;
static size_t live_count;
static uint64_t peak;

/* Ranges that overlap are equal, which finds a block by any address inside it. */
static int compare(const void *left, const void *right)
{
    const struct node *a = left;
    const struct node *b = right;
    return a->last < b->first ? -1 : a->first > b->last;
}

static struct node *find(void **tree, uint64_t first, uint64_t last)
{
    const struct node key = {.first = first, .last = last};
    struct node *const *found = tfind(&key, tree, compare);
    return found ? *found : NULL;
}

static bool make_counter(int32_t device)
{
    size_t capacity = live_count;
    if (device < 0 || !ARRAY_RESERVE(live, capacity, (size_t)device + 1))
        return false;
    while (live_count < capacity)
        live[live_count++] = 0;
    return true;
}

static uint64_t weight(const struct node *node)
{
    return node->block.kind == MEMORY_DEVICE && !node->physical && !node->block.in_graph
               ? node->block.size
               : 0;
}

static void release(struct node *node)
{
    while (node && --node->references == 0) {
        struct node *physical = node->physical;
        live[node->block.device] -= weight(node);
        if (weight(node))
            memory_history_remove(node->block.device, node->block.site, weight(node));
        free(node);
        node = physical;
    }
}

static void remove_from(void **tree, struct node *node)
{
    tdelete(node, tree, compare);
    if (listed)
        DL_DELETE(listed, node);
    release(node);
}

static void remove_range(void **tree, uint64_t first, uint64_t last)
{
    for (struct node *node; (node = find(tree, first, last));)
        remove_from(tree, node);
}

static bool insert(void **tree, const struct memory_block *block, struct node *physical)
{
    const uint64_t last = tree == &by_address ? block->start + block->size - 1 : block->start;
    if (last < block->start)
        return true;
    remove_range(tree, block->start, last);
    struct node *node = make_counter(block->device) ? malloc(sizeof *node) : NULL;
    if (!node)
        return false;
    *node = (struct node){.first = block->start,
                          .last = last,
                          .block = *block,
                          .physical = physical,
                          .references = 1,
                          .handles = 1,
                          .tree = tree};
    if (!tsearch(node, tree, compare)) {
        free(node);
        return false;
    }
    DL_APPEND(listed, node);
    if (physical)
        physical->references++;
    live[block->device] += weight(node);
    if (weight(node))
        memory_history_add(block->device, block->site, weight(node));
    peak = live[block->device] > peak ? live[block->device] : peak;
    return true;
}

bool memory_map_add(const struct memory_block *block)
{
    registry_lock();
    const bool added = insert(&by_address, block, NULL);
    registry_unlock();
    return added;
}

bool memory_map_find(uint64_t address, struct memory_block *block)
{
    registry_lock();
    const struct node *node = find(&by_address, address, address);
    if (node)
        *block = node->block;
    registry_unlock();
    return node != NULL;
}

bool memory_map_take(uint64_t address, struct memory_block *block)
{
    registry_lock();
    struct node *node = find(&by_address, address, address);
    const bool found = node && node->first == address && !node->physical;
    if (found) {
        *block = node->block;
        remove_from(&by_address, node);
    }
    registry_unlock();
    return found;
}

bool memory_map_add_physical(const struct memory_block *block)
{
    registry_lock();
    const bool added = insert(&by_handle, block, NULL);
    registry_unlock();
    return added;
}

void memory_map_release_physical(uint64_t handle)
{
    registry_lock();
    struct node *node = find(&by_handle, handle, handle);
    if (node && --node->handles == 0)
        remove_from(&by_handle, node);
    registry_unlock();
}

void memory_map_retain_physical(uint64_t address, uint64_t handle)
{
    registry_lock();
    const struct node *mapping = find(&by_address, address, address);
    struct node *physical = mapping ? mapping->physical : NULL;
    if (physical && physical->handles) {
        physical->handles++;
    } else if (physical) {
        remove_range(&by_handle, handle, handle);
        physical->first = physical->last = handle;
        physical->handles = tsearch(physical, &by_handle, compare) ? 1 : 0;
        physical->references += physical->handles;
        if (physical->handles)
            DL_APPEND(listed, physical);
    }
    registry_unlock();
}

bool memory_map_add_object(const struct memory_block *block)
{
    registry_lock();
    const bool added = insert(&by_object, block, NULL);
    registry_unlock();
    return added;
}

void memory_map_remove_object(uint64_t handle)
{
    registry_lock();
    remove_range(&by_object, handle, handle);
    registry_unlock();
}

uint64_t memory_map_object_size(uint64_t handle)
{
    registry_lock();
    const struct node *node = find(&by_object, handle, handle);
    const uint64_t size = node ? node->block.size : 0;
    registry_unlock();
    return size;
}

bool memory_map_add_mapping(uint64_t address, uint64_t size, uint64_t handle)
{
    bool added = true;
    registry_lock();
    struct node *physical = find(&by_handle, handle, handle);
    if (physical) {
        const struct memory_block mapping = {address, size, physical->block.kind,
                                             .device = physical->block.device};
        added = insert(&by_address, &mapping, physical);
    }
    registry_unlock();
    return added;
}

void memory_map_unmap(uint64_t address, uint64_t size)
{
    registry_lock();
    if (size && address + size > address)
        remove_range(&by_address, address, address + size - 1);
    registry_unlock();
}

void memory_map_drop_context(CUcontext context)
{
    registry_lock();
    for (struct node *node = listed, *next; node; node = next) {
        next = node->next;
        if (node->block.context == context)
            remove_from(node->tree, node);
    }
    registry_unlock();
}

uint64_t memory_map_live(int32_t device)
{
    registry_lock();
    const uint64_t bytes = device >= 0 && (size_t)device < live_count ? live[device] : 0;
    registry_unlock();
    return bytes;
}

uint64_t memory_map_peak(void)
{
    registry_lock();
    const uint64_t bytes = peak;
    registry_unlock();
    return bytes;
}
