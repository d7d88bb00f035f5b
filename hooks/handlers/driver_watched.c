/* The handlers of watched.def. */
#include "hooks/handlers/watched.h"
#include "shim/preload/calls/failures.h"
#include "shim/preload/calls/waits.h"

CUresult watched_failure(uint32_t stub, const void *caller, CUresult status, word a, word b, word c)
{
    struct call call = call_enter(hooks[stub / HOOK_WAYS].name, caller);
    const word arguments[] = {a, b, c};
    return failures_after_watched(&call, status, arguments, COUNT_OF(arguments));
}

CUresult on_call(word a, word b, word c, word d, word e, word f)
{
    return watched_forward(CALLER, a, b, c, d, e, f);
}

CUresult on_blocking_call(word a, word b, word c, word d, word e, word f)
{
    if (!call_needs_detail)
        return watched_forward(CALLER, a, b, c, d, e, f);
    struct call call;
    struct wait wait = {.scope = WAIT_UNKNOWN};
    const __typeof__(&on_blocking_call) real = hook_enter(&call, CALLER);
    wait_begin(&call, &wait);
    return call_leave(&call, wait_end(&call, &wait, real(a, b, c, d, e, f)));
}

CUresult on_long_call(word a, word b, word c, word d, word e, word f, word g, word h, word i,
                      word j, word k, word l, word m, word n, word o, word p)
{
    struct call call;
    const __typeof__(&on_long_call) real = hook_enter(&call, CALLER);
    return call_leave(&call, real(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p));
}
