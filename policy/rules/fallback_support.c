#include "policy/rules/fallback_support.h"

#include <cuda.h>
#include <stdlib.h>

#include "policy/code/ptx/isa.h"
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

const struct code_entry *fallback_source(const struct code_module *module, int32_t arch)
{
    const struct code_entry *best = NULL;
    for (size_t i = 0; i < module->count; i++) {
        const struct code_entry *entry = &module->entries[i];
        if (entry->kind == CODE_PTX && entry->codec != CODEC_OPAQUE &&
            entry->codec != CODEC_JOINED && (!best || distance(entry, arch) < distance(best, arch)))
            best = entry;
    }
    return best;
}

bool fallback_would_run(const struct kernel_behaviour *kernel, struct code_target built_for,
                        int32_t arch)
{
    for (size_t i = 0; i < kernel->atomic_count; i++) {
        if (kernel->atomics[i].has_fallback && kernel->atomics[i].fallback_arch > arch)
            return false;
    }
    for (size_t i = 0; i < kernel->feature_count; i++) {
        if (kernel->features[i].has_fallback && kernel->features[i].fallback_arch > arch)
            return false;
    }
    return arch >= PTX_OLDEST_ARCH && behaviour_can_lower(arch, kernel, built_for);
}
