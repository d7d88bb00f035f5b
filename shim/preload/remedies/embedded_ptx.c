#include "shim/preload/remedies/embedded_ptx.h"

#include "policy/code/elf/cubin_source.h"
#include "policy/device/image_choice.h"

bool embedded_ptx_prepare(const struct process_state *process, struct loaded_module *module)
{
    if (!process->simulating || !process->options->simulate_arch || !module->compiled_at_run_time)
        return false;
    const struct gpu *gpu = &process->gpus[max64(process_current_device(process, NULL), 0)];
    const struct code_entry *entry = module->code.entries;
    struct cubin cubin;
    if (image_choose(&module->code, &gpu->simulated).outcome != CHOICE_CUBIN ||
        image_choose(&module->code, &gpu->real).outcome == CHOICE_CUBIN ||
        !image_fits(CODE_PTX, entry->target, gpu->real.arch) ||
        !cubin_open(entry->stored, &cubin, NULL))
        return false;
    if (!cubin_source_ptx(&cubin, &module->replacement))
        text_close(&module->replacement);
    return module->replacement.size > 0;
}
