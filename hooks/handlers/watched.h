/*
 * Forwards a frequent call of which only a failure is of interest. It is entered only then, since
 * each cache line that a hook touches adds some nanoseconds to a call of about a microsecond.
 */
#pragma once

#include "hooks/handlers/driver.h"

/* Any integer or pointer argument. One that a call does not take is passed on too, and ignored. */
typedef uintptr_t word;

/* No call has the handle of a module or a kernel after its third argument. */
COLD CUresult watched_failure(uint32_t stub, const void *caller, CUresult status, word a, word b,
                              word c);

ALWAYS_INLINE CUresult watched_forward(const void *caller, word a, word b, word c, word d, word e,
                                       word f)
{
    const uint32_t stub = hook_stub;
    CUresult (*const real)(word, word, word, word, word, word) = hook_target(stub, caller);
    const CUresult status = real(a, b, c, d, e, f);
    return status == CUDA_SUCCESS || status == CUDA_ERROR_NOT_READY
               ? status
               : watched_failure(stub, caller, status, a, b, c);
}
