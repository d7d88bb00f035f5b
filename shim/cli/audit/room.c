#include "shim/cli/audit/room.h"

#include <sys/mman.h>

enum {
    BLOCK_BYTES = 192 << 20,
    CACHE_LINE = 64
};

static void *map(size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    /* With small pages, the faults take about as long as the decompression. */
    madvise(bytes, size, MADV_HUGEPAGE);
    return bytes;
}

void room_open(struct room *room)
{
    *room =
        (struct room){map(BLOCK_BYTES), NULL, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

void room_close(struct room *room)
{
    if (room->block)
        munmap(room->block, BLOCK_BYTES);
    room->block = NULL;
}

/* The lowest gap that fits, so that small inputs touch few pages. */
static bool place(struct room *room, size_t size, struct lease *lease)
{
    size_t start = 0;
    struct lease **link = &room->leases;
    for (; *link && (*link)->start - start < size; link = &(*link)->next)
        start = (*link)->end;
    if (size > BLOCK_BYTES - start)
        return false;
    *lease = (struct lease){.start = start, .end = start + size, .next = *link};
    *link = lease;
    return true;
}

void room_take(struct room *room, size_t size, struct lease *lease)
{
    const int64_t share = min64(round_up((int64_t)size + 1, CACHE_LINE), BLOCK_BYTES);
    pthread_mutex_lock(&room->lock);
    while (!place(room, (size_t)share, lease))
        pthread_cond_wait(&room->freed, &room->lock);
    pthread_mutex_unlock(&room->lock);

    if (room->block && size < BLOCK_BYTES) {
        lease->bytes = room->block + lease->start;
        return;
    }
    if (room->block)
        madvise(room->block, BLOCK_BYTES, MADV_DONTNEED);
    lease->own_size = size + 1;
    lease->bytes = map(lease->own_size);
}

void room_give(struct room *room, struct lease *lease)
{
    if (lease->own_size && lease->bytes)
        munmap(lease->bytes, lease->own_size);
    pthread_mutex_lock(&room->lock);
    struct lease **link = &room->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    pthread_cond_broadcast(&room->freed);
    pthread_mutex_unlock(&room->lock);
}
