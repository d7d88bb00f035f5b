#include "shim/dryrun/driver/backing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "policy/base/words.h"
#include "shim/dryrun/common/trouble.h"

enum {
    LARGEST_HEAP_BLOCK = 4096,
    COPY_STEP = 4096,
    WORTH_SPARING = 1 << 20
};

enum backing backing_for(size_t size)
{
    return size <= LARGEST_HEAP_BLOCK ? BACKING_HEAP : BACKING_PAGES;
}

static uint8_t *map(uint8_t *at, size_t size, int protection, int flags)
{
    uint8_t *base = mmap(at, size, protection, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

uint8_t *backing_take(enum backing backing, size_t size)
{
    void *base = NULL;
    if (backing != BACKING_HEAP)
        base = map(NULL, size, PROT_READ | PROT_WRITE,
                   backing == BACKING_SHARED ? MAP_SHARED : MAP_PRIVATE);
    else if (posix_memalign(&base, ALLOCATION_ALIGNMENT, size) == 0)
        memset(base, 0, size);
    static atomic_bool said;
    if (!base)
        trouble_once(&said,
                     "this machine refused %s of address space for the dry run, so an allocation "
                     "fails that the device might allow; see ulimit -v and vm.overcommit_memory",
                     words_size(size).text);
    return base;
}

void backing_give_back(enum backing backing, uint8_t *base, size_t size)
{
    if (backing == BACKING_HEAP)
        free(base);
    /* Unmapping fails if it would split a mapping in a process that has all that it may have. */
    else if (backing != BACKING_FOREIGN && munmap(base, size) != 0)
        madvise(base, size, MADV_DONTNEED);
}

uint8_t *backing_reserve(uint8_t *at, size_t size, size_t alignment)
{
    if (at)
        return map(at, size, PROT_NONE, MAP_PRIVATE | MAP_FIXED);
    if (size > SIZE_MAX - alignment)
        return NULL;
    uint8_t *wide = map(NULL, size + alignment, PROT_NONE, MAP_PRIVATE);
    if (!wide)
        return NULL;
    const size_t lead = -(uintptr_t)wide % alignment;
    if (lead)
        munmap(wide, lead);
    munmap(wide + lead + size, alignment - lead);
    return wide + lead;
}

void backing_zero(enum backing backing, uint8_t *start, size_t size)
{
    if (size >= WORTH_SPARING && (backing == BACKING_PAGES || backing == BACKING_SHARED)) {
        const size_t page = (size_t)sysconf(_SC_PAGESIZE);
        const size_t lead = -(uintptr_t)start % page, whole = (size - lead) / page * page;
        const int advice = backing == BACKING_SHARED ? MADV_REMOVE : MADV_DONTNEED;
        if (madvise(start + lead, whole, advice) == 0) {
            memset(start, 0, lead);
            start += lead + whole;
            size -= lead + whole;
        }
    }
    memset(start, 0, size);
}

void backing_copy(uint8_t *to, const uint8_t *from, size_t size)
{
    const bool overlaps = (uintptr_t)to - (uintptr_t)from < size;
    if (size < WORTH_SPARING || overlaps) {
        memmove(to, from, size);
        return;
    }
    for (size_t done = 0; done < size; done += COPY_STEP) {
        const size_t step = size - done < COPY_STEP ? size - done : COPY_STEP;
        if (memcmp(to + done, from + done, step) != 0)
            memmove(to + done, from + done, step);
    }
}
