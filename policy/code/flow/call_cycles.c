#include "policy/code/flow/call_cycles.h"

#include "policy/base/array.h"

void direct_calls_add(struct direct_calls *calls, uint32_t caller, uint32_t callee)
{
    if (ARRAY_RESERVE(calls->items, calls->capacity, calls->count + 1))
        calls->items[calls->count++] = (struct direct_call){caller, callee};
    else
        calls->failed = true;
}

/* Removes functions that call nothing, and the calls to them, until only cycles hold the rest. */
uint32_t *direct_calls_recursion(const struct direct_calls *calls, size_t function_count)
{
    uint32_t *remaining =
        calls->failed ? NULL : calloc(3 * function_count + calls->count + 1, sizeof *remaining);
    if (!remaining)
        return NULL;
    uint32_t *const removed = remaining + function_count;
    uint32_t *const first_call_to = removed + function_count; /* calls are counted from 1 */
    uint32_t *const next_call = first_call_to + function_count;
    for (uint32_t i = 1; i <= calls->count; i++) {
        const struct direct_call call = calls->items[i - 1];
        remaining[call.caller]++;
        next_call[i] = first_call_to[call.callee];
        first_call_to[call.callee] = i;
    }
    size_t count = 0;
    for (uint32_t id = 0; id < function_count; id++) {
        if (!remaining[id])
            removed[count++] = id;
    }
    for (size_t at = 0; at < count; at++) {
        for (uint32_t i = first_call_to[removed[at]]; i; i = next_call[i]) {
            if (--remaining[calls->items[i - 1].caller] == 0)
                removed[count++] = calls->items[i - 1].caller;
        }
    }
    return remaining;
}
