#include "shim/preload/log/allowance.h"

#include <search.h>

#include "policy/base/hash.h"

enum {
    MOST_COUNTED = 1 << 17 /* at 32 bytes each */
};

/* A finding of a usual size takes about 1 KiB. */
static const size_t most_bytes[ALLOWANCE_COUNT] = {[SEVERITY_NOTE] = 8 << 20,
                                                   [SEVERITY_WARNING] = 8 << 20,
                                                   [SEVERITY_ERROR] = 24 << 20,
                                                   [ALLOWANCE_UNSHOWN] = 8 << 20};

size_t allowance_index(enum disposition disposition, enum severity severity)
{
    return disposition == FINDING_SHOWN ? (size_t)severity : ALLOWANCE_UNSHOWN;
}

bool allowance_is_spent(const struct allowance all[ALLOWANCE_COUNT], size_t index)
{
    return all[index].bytes > most_bytes[index];
}

static int compare_hashes(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

bool allowance_count_overflow(struct allowance *allowance, struct span key)
{
    uint64_t hash = HASH_START;
    hash_mix(&hash, (const char *)key.data, key.size);
    const void *const item = (const void *)(uintptr_t)hash;
    if (allowance->overflow >= MOST_COUNTED || tfind(item, &allowance->seen, compare_hashes))
        return false;
    /* With no memory, repeats cannot be told apart. The first still counts, and fails a gate. */
    const bool is_new = tsearch(item, &allowance->seen, compare_hashes) || !allowance->overflow;
    allowance->overflow += is_new;
    return is_new;
}
