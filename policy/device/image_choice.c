#include "policy/device/image_choice.h"

#include "policy/device/driver_branch.h"

bool image_fits(enum code_kind kind, struct code_target target, int32_t arch)
{
    const int32_t built = arch_current_name(target.arch);
    arch = arch_current_name(arch);
    if (kind == CODE_OTHER || built > arch)
        return false;
    if (built == arch)
        return true;
    if (target.suffix == 'a')
        return false;
    if (kind == CODE_PTX && target.suffix != 'f')
        return true;
    return built / 10 == arch / 10 && !arch_is_tegra(built) && !arch_is_tegra(arch);
}

/* The tie-break is undocumented. The highest and most specific target is the likely one. */
static int64_t closeness(const struct code_entry *entry)
{
    const char suffix = entry->target.suffix;
    return (int64_t)entry->target.arch * 4 + (suffix == 'a' ? 2 : suffix == 'f');
}

struct image_choice image_choose(const struct code_module *module, const struct device *device)
{
    const int64_t newest_ptx = branch_ptx_version(device->cuda_version);
    struct image_choice best = {CHOICE_NONE, NULL};
    for (size_t i = 0; i < module->count; i++) {
        const struct code_entry *entry = &module->entries[i];
        if (!image_fits(entry->kind, entry->target, device->arch))
            continue;
        enum choice_outcome outcome = CHOICE_CUBIN;
        if (entry->kind == CODE_PTX)
            outcome = known(newest_ptx) && entry->ptx_version > newest_ptx ? CHOICE_PTX_TOO_NEW
                                                                           : CHOICE_PTX;
        if (!best.entry || outcome < best.outcome ||
            (outcome == best.outcome && closeness(entry) > closeness(best.entry)))
            best = (struct image_choice){outcome, entry};
    }
    return best;
}
