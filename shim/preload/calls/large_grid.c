#include "shim/preload/calls/large_grid.h"

#include "policy/code/ptx/ptx.h"
#include "policy/rules/fallback_support.h"
#include "policy/rules/launch_code.h"
#include "shim/common/filter/filter.h"

static struct narrow_index read_index(const struct process_state *process,
                                      const struct kernel_state *kernel)
{
    const struct loaded_module *module = kernel->info.module;
    const int32_t arch = process->gpus[kernel->device].real.arch;
    const struct code_entry *entry = module->vendor ? NULL : fallback_source(&module->code, arch);
    struct narrow_index index = {0};
    struct text scratch = {0};
    struct span plain;
    if (entry && filter_wants_object(process->options, module->object) &&
        module_unpack(entry, &scratch, &plain, NULL))
        index = ptx_narrow_index(plain, kernel->info.kernel->symbol);
    text_close(&scratch);
    return index;
}

void large_grid_read_index(const struct process_state *process, struct kernel_state *kernel,
                           const struct launch *launch)
{
    if (launch->grid.x <= INDEX_CHECK_BLOCKS || kernel->code[JUDGED_RUNNING].facts.index_was_read)
        return;
    const struct narrow_index index = read_index(process, kernel);
    for (size_t i = 0; i < kernel->judged_count; i++) {
        kernel->code[i].facts.index = index;
        kernel->code[i].facts.index_was_read = true;
    }
}
