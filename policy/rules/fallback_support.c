#include "policy/rules/fallback_support.h"

#include <cuda.h>
#include <stdlib.h>

#include "policy/code/ptx/isa.h"
#include "policy/device/driver_branch.h"
#include "policy/device/image_choice.h"
#include "policy/rules/behaviour.h"

void fallback_judge_refusal(const char *instruction, int32_t arch, struct verdicts *verdicts)
{
    struct verdict *verdict = verdicts_add(
        verdicts, RULE_FEATURE_UNSUPPORTED, CUDA_ERROR_NO_BINARY_FOR_GPU, NO_NUMBER, NO_NUMBER,
        "%s cannot be lowered for sm_%d", instruction ? instruction : "a kernel with no PTX", arch);
    if (instruction)
        verdict_fix(verdict, "give the kernel a path without it (#if __CUDA_ARCH__)");
    else
        verdict_fix(verdict, "build it with -gencode arch=compute_%d,code=sm_%d", arch, arch);
    verdict_fix(verdict, ", or hand out another kernel with --substitute");
}

/*
 * Lower is better. Best is what the device runs as it is, the newest first; then the plain target
 * nearest above it, which uses the least that the device lacks; then the specific ones.
 */
static int64_t distance(const struct code_entry *entry, int32_t arch)
{
    const int64_t gap = llabs((int64_t)entry->target.arch - arch);
    const int64_t rank = image_fits(CODE_PTX, entry->target, arch) ? 0
                         : entry->target.suffix                    ? 2
                                                                   : 1;
    return (rank << 40) + gap * 2 + (rank == 0 && !entry->target.suffix);
}

static const struct code_entry *nearest_ptx(const struct code_module *module, int32_t arch,
                                            bool may_be_joined)
{
    const struct code_entry *best = NULL;
    for (size_t i = 0; i < module->count; i++) {
        const struct code_entry *entry = &module->entries[i];
        if (entry->kind == CODE_PTX && entry->codec != CODEC_OPAQUE &&
            (may_be_joined || entry->codec != CODEC_JOINED) &&
            (!best || distance(entry, arch) < distance(best, arch)))
            best = entry;
    }
    return best;
}

const struct code_entry *fallback_source(const struct code_module *module, int32_t arch)
{
    return nearest_ptx(module, arch, false);
}

const struct code_entry *fallback_whole_source(const struct code_module *module, int32_t arch)
{
    return nearest_ptx(module, arch, true);
}

bool fallback_would_run(const struct kernel_behaviour *kernel, struct code_target built_for,
                        const struct device *device)
{
    const int64_t newest = branch_ptx_version(device->cuda_version);
    return device->arch >= PTX_OLDEST_ARCH &&
           (!known(newest) || kernel->fallback_version <= newest) &&
           behaviour_can_lower(device->arch, kernel, built_for);
}
