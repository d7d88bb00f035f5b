/* A profiler subscribing to CUPTI, which takes only one subscriber. */
#include "hooks/linked.h"
#include "shim/preload/calls/static_runtime.h"

int on_subscribe(void *subscriber, void *callback, void *user)
{
    const __typeof__(&on_subscribe) real = linked_target(here.stub, __builtin_return_address(0));
    static_runtime_give_way();
    return real(subscriber, callback, user);
}

int on_subscribe_v2(void *subscriber, void *callback, void *user, void *parameters)
{
    const __typeof__(&on_subscribe_v2) real = linked_target(here.stub, __builtin_return_address(0));
    static_runtime_give_way();
    return real(subscriber, callback, user, parameters);
}
