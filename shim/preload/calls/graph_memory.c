#include "shim/preload/calls/graph_memory.h"

#include <stdatomic.h>

#include "shim/preload/calls/peak.h"
#include "shim/preload/calls/start_record.h"

static atomic_bool is_used;

void graph_memory_note_use(void)
{
    is_used = true;
}

void graph_memory_update(const struct call *call, CUstream stream, int32_t device)
{
    const struct process_state *process = is_used ? call_process(call) : NULL;
    if (process && device == DEVICE_UNKNOWN)
        device = process_current_device(process, stream);
    uint64_t size;
    if (!process || device < 0 || device >= process->gpu_count ||
        process->driver.graph_memory(device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &size))
        return;
    const uint64_t key = (uintptr_t)&process->gpus[device];
    if (size == memory_map_object_size(key))
        return;
    memory_map_remove_object(key);
    peak_add_object(process, call,
                    (struct memory_block){.start = key, .size = size, .device = device});
}
