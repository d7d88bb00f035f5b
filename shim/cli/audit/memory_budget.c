#include "shim/cli/audit/memory_budget.h"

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

void memory_budget_open(struct memory_budget *budget)
{
    *budget = (struct memory_budget){map(BLOCK_BYTES), NULL, PTHREAD_MUTEX_INITIALIZER,
                                     PTHREAD_COND_INITIALIZER};
}

void memory_budget_close(struct memory_budget *budget)
{
    if (budget->block)
        munmap(budget->block, BLOCK_BYTES);
    budget->block = NULL;
}

/* The lowest gap that fits, so that small inputs touch few pages. */
static bool place(struct memory_budget *budget, size_t size, struct lease *lease)
{
    size_t start = 0;
    struct lease **link = &budget->leases;
    for (; *link && (*link)->start - start < size; link = &(*link)->next)
        start = (*link)->end;
    if (size > BLOCK_BYTES - start)
        return false;
    *lease = (struct lease){.start = start, .end = start + size, .next = *link};
    *link = lease;
    return true;
}

void memory_budget_acquire(struct memory_budget *budget, size_t size, struct lease *lease)
{
    const int64_t share = min64(round_up((int64_t)size + 1, CACHE_LINE), BLOCK_BYTES);
    pthread_mutex_lock(&budget->lock);
    while (!place(budget, (size_t)share, lease))
        pthread_cond_wait(&budget->freed, &budget->lock);
    pthread_mutex_unlock(&budget->lock);

    if (budget->block && size < BLOCK_BYTES) {
        lease->bytes = budget->block + lease->start;
        return;
    }
    if (budget->block)
        madvise(budget->block, BLOCK_BYTES, MADV_DONTNEED);
    lease->own_size = size + 1;
    lease->bytes = map(lease->own_size);
}

void memory_budget_release(struct memory_budget *budget, struct lease *lease)
{
    if (lease->own_size && lease->bytes)
        munmap(lease->bytes, lease->own_size);
    pthread_mutex_lock(&budget->lock);
    struct lease **link = &budget->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    pthread_cond_broadcast(&budget->freed);
    pthread_mutex_unlock(&budget->lock);
}
