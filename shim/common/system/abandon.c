#include "shim/common/system/abandon.h"

#include <stdatomic.h>
#include <stdlib.h>

struct abandoned {
    const void *memory;
    struct abandoned *next;
};

void abandon(const void *memory)
{
    static _Atomic(struct abandoned *) all_abandoned;
    struct abandoned *abandoned = memory ? malloc(sizeof *abandoned) : NULL;
    if (abandoned) {
        abandoned->memory = memory;
        abandoned->next = atomic_exchange(&all_abandoned, abandoned);
    }
}
