#include "shim/preload/calls/node_attributes.h"

#include "shim/preload/calls/launch_config.h"
#include "shim/preload/calls/start_record.h"

void node_take_attributes(struct launch_call *call, CUgraphNode node)
{
    const struct process_state *process =
        node && call->request.handle ? call_process(&call->call) : NULL;
    static const CUlaunchAttributeID ids[] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                              CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    for (size_t i = 0; process && i < COUNT_OF(ids); i++) {
        CUlaunchAttribute attribute = {.id = ids[i]};
        if (process->driver.node_attribute(node, ids[i], &attribute.value) == CUDA_SUCCESS)
            launch_take_attributes(&call->request.launch, &attribute, 1);
    }
}

bool node_read(const struct call *call, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *parameters)
{
    const struct process_state *process = node ? call_process(call) : NULL;
    return process && process->driver.node_kernel(node, parameters) == CUDA_SUCCESS;
}
