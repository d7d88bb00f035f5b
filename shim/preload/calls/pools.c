#include "shim/preload/calls/pools.h"

#include "policy/rules/memory.h"
#include "shim/preload/registry/object_names.h"
#include "shim/preload/registry/questions.h"

void pool_judge(const struct call *call, struct judged_device judged, struct verdicts *verdicts)
{
    memory_judge_pool(judged.device, verdicts);
    if (judged.role == ROLE_TARGET && verdicts->count)
        adaptation_judge_feature(questions_of(object_name_at(call_site(call))), verdicts);
}

static void judge(void *about, size_t index, struct judged_device judged, struct verdicts *verdicts)
{
    (void)index;
    pool_judge(about, judged, verdicts);
}

enum answer pool_before(struct device_call *call)
{
    call->judge = judge;
    return device_call_before(call);
}
