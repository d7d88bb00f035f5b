#include "policy/fallback/plan.h"

#include "policy/device/image_choice.h"
#include "policy/rules/launch.h"

/* Each target, with the first PTX version that names it. */
static const struct {
    int32_t arch, version;
} targets[] = {{50, 40}, {52, 41},  {53, 42},  {60, 50},  {61, 50},  {62, 50},  {70, 60},
               {72, 61}, {75, 63},  {80, 70},  {86, 71},  {87, 74},  {88, 90},  {89, 78},
               {90, 78}, {100, 86}, {103, 88}, {107, 94}, {110, 90}, {120, 87}, {121, 88}};

enum {
    OLDEST_ARCH_OF_CUDA_13 = 75,
    VERSION_OF_CUDA_12 = 80,
    ARCH_WITH_WIDE_ATOMICS = 90
};

/* A target that CUDA 13 dropped gets PTX that any CUDA 12 takes, unless a kernel needs more. */
static int64_t version_wanted(const struct ptx_index *index, const struct fallback_request *request)
{
    if (known(request->max_ptx_version))
        return request->max_ptx_version;
    if (request->arch >= OLDEST_ARCH_OF_CUDA_13)
        return INT32_MAX;
    int64_t version = VERSION_OF_CUDA_12;
    for (size_t i = 0; i < index->form_count; i++) {
        const struct ptx_form *form = &index->forms[i];
        if (form->fallback_arch <= request->arch)
            version = max64(version, form->fallback_version);
    }
    return version;
}

/*
 * The target is never raised: PTX for an older one runs as it is, and may count on the lanes of a
 * warp moving in step.
 */
static struct code_target choose_target(const struct plan *plan, int32_t arch)
{
    const struct code_target source = plan->source_target;
    const bool fits = image_fits(CODE_PTX, source, arch);
    if (source.arch < PTX_OLDEST_ARCH || (fits && plan->version >= plan->source_version))
        return source;
    struct code_target target = {0};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (targets[i].arch <= min64(arch, source.arch) && targets[i].version <= plan->version)
            target.arch = targets[i].arch;
    }
    if (fits && target.arch == source.arch && plan->version >= (source.suffix == 'f' ? 88 : 80))
        target.suffix = source.suffix;
    return target;
}

static bool is_dependency_wait(const struct ptx_form *form)
{
    return ptx_opcode_is(&form->opcode, "griddepcontrol") && ptx_has(&form->opcode, "wait");
}

bool plan_make(const struct ptx_index *index, const struct fallback_request *request,
               struct plan *plan, struct error *error)
{
    const int64_t wanted = version_wanted(index, request);
    if (request->arch < PTX_OLDEST_ARCH)
        return error_set(error, "sm_%d is older than sm_%d, the oldest that can be lowered for",
                         request->arch, PTX_OLDEST_ARCH);
    if (wanted < PTX_OLDEST_VERSION)
        return error_set(error, "lowered code needs a driver that compiles PTX %d.%d",
                         PTX_OLDEST_VERSION / 10, PTX_OLDEST_VERSION % 10);
    if (!index->has_64_bit_addresses && index->symbol_count)
        return error_set(error, "only PTX with .address_size 64 can be lowered");
    *plan =
        (struct plan){.source_target = index->target,
                      .source_version = index->version,
                      .version = (int32_t)max64(PTX_OLDEST_VERSION, min64(index->version, wanted)),
                      .force = request->force};
    plan->target = choose_target(plan, request->arch);
    /* Another module may have the atomics that this one's stores must wait for. */
    const bool may_lock = request->arch < ARCH_WITH_WIDE_ATOMICS;
    for (size_t i = 0; i < index->form_count; i++) {
        const struct ptx_form *form = &index->forms[i];
        plan->uses_locks |= form->lowering == LOWER_WITH_LOCK &&
                            (may_lock || plan_action(plan, form) == ACTION_LOWER);
        plan->keeps_wait |= request->may_start_early && is_dependency_wait(form) &&
                            plan_action(plan, form) == ACTION_LOWER;
    }
    return true;
}

struct code_target plan_written_target(const struct plan *plan)
{
    return plan->keeps_wait ? (struct code_target){.arch = FIRST_WITH_DEPENDENT_LAUNCH}
                            : plan->target;
}

enum form_action plan_action(const struct plan *plan, const struct ptx_form *form)
{
    if (plan->keeps_wait && is_dependency_wait(form))
        return ACTION_KEEP;
    /* Whatever the table says, the input's own target and version have all that it uses. */
    const bool lacked = min64(form->min_arch, plan->source_target.arch) > plan->target.arch ||
                        min64(form->min_version, plan->source_version) > plan->version ||
                        (form->arch_specific && plan->source_target.suffix && !plan->target.suffix);
    if (form->lowering == LOWER_NEVER || form->fallback_arch > plan->target.arch ||
        form->fallback_version > plan->version)
        return lacked ? ACTION_REFUSE : ACTION_KEEP;
    if (form->lowering == LOWER_WITH_LOCK)
        return lacked || plan->uses_locks ? ACTION_LOWER : ACTION_KEEP;
    const bool forced =
        plan->force && form->op_class == OP_ATOMIC && !ptx_has(&form->opcode, "cas");
    return lacked || forced ? ACTION_LOWER : ACTION_KEEP;
}
