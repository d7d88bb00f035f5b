#include "shim/common/system/abandon.h"

#include <stdatomic.h>
#include <stdlib.h>

struct grave {
    const void *memory;
    struct grave *next;
};

void abandon(const void *memory)
{
    static _Atomic(struct grave *) graves;
    struct grave *grave = memory ? malloc(sizeof *grave) : NULL;
    if (grave) {
        grave->memory = memory;
        grave->next = atomic_exchange(&graves, grave);
    }
}
