#include "policy/rules/launch_modes.h"

enum {
    /* From XLA's vr_nvl72.txtpb. No other GPU is known to have oversized shared memory. */
    OVERSIZED_ARCH = 107,
    OVERSIZED_BYTES = 334848
};

void launch_modes_apply(const struct launch *launch, struct device *device,
                        struct kernel_facts *kernel)
{
    /* An unknown attribute may lift either limit, as the last two that CUDA added do. */
    const struct launch_modes modes =
        launch->modes.unknown ? (struct launch_modes){MODE_OPT_IN, MODE_OPT_IN, 0} : launch->modes;
    if (modes.cluster)
        kernel->large_clusters_allowed = modes.cluster == MODE_OPT_IN;
    if (modes.shared >= MODE_OVERSIZED && device->arch == OVERSIZED_ARCH) {
        device->shared_opt_in = OVERSIZED_BYTES;
        device->shared_per_sm = OVERSIZED_BYTES + device->shared_reserved;
    }
    if (launch->modes.unknown || (modes.shared >= MODE_OVERSIZED && !arch_is_known(device->arch)))
        device->shared_opt_in = device->shared_per_sm = UNKNOWN;
    /* The device's limit is a rule of its own, so an opt-in lifts the kernel's altogether. */
    if (modes.shared)
        kernel->dynamic_shared_limit = modes.shared == MODE_PORTABLE ? UNKNOWN : UINT32_MAX;
}
