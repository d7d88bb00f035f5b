#include "shim/preload/calls/peak.h"

#include <stdlib.h>

#include "policy/rules/adaptation.h"
#include "shim/preload/calls/memory_use.h"
#include "shim/preload/calls/other_devices.h"
#include "shim/preload/log/folding.h"
#include "shim/preload/log/log.h"

void peak_judge(const struct process_state *process, const struct call *call, int32_t device)
{
    const struct subject subject = {.api = call_api(call), .too_late = true};
    struct verdicts *verdicts = process->options->targets.count ? verdicts_new() : NULL;
    folding_begin();
    for (size_t i = 1; verdicts && i < judged_device_count(process, false); i++) {
        const struct judged_device judged = judged_device_at(process, device, i);
        verdicts->count = 0;
        if (judged.role == ROLE_TARGET)
            memory_judge_peak(judged.device, memory_map_live(device), verdicts);
        if (other_devices_saw_pool())
            adaptation_excuse_memory(verdicts);
        judging_log_all(&subject, judged, verdicts);
    }
    folding_end();
    free(verdicts);
}

void peak_add_object(const struct process_state *process, const struct call *call,
                     struct memory_block block)
{
    if (!block.size)
        return;
    block.kind = MEMORY_DEVICE;
    block.site = memory_use_site(process, block.device, block.size);
    if (!memory_map_add_object(&block))
        log_out_of_memory();
    peak_judge(process, call, block.device);
}
