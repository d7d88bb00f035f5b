/* A profiler subscribing to CUPTI, which takes only one subscriber. */
#include "hooks/loader/linked.h"
#include "shim/preload/calls/static_runtime.h"

int on_subscribe(void *subscriber, void *callback, void *user)
{
    const __typeof__(&on_subscribe) real = linked_target(hook_stub, CALLER);
    static_runtime_release_cupti();
    return real(subscriber, callback, user);
}

int on_subscribe_v2(void *subscriber, void *callback, void *user, void *parameters)
{
    const __typeof__(&on_subscribe_v2) real = linked_target(hook_stub, CALLER);
    static_runtime_release_cupti();
    return real(subscriber, callback, user, parameters);
}
