#include "shim/preload/calls/peers.h"

#include "shim/common/driver/packed_arguments.h"
#include "shim/preload/calls/start_record.h"
#include "shim/preload/registry/memory_map.h"
#include "shim/preload/registry/object_names.h"

static atomic_bool has_asked;

/* A program that has asked keeps to the answer, unless it goes on where the answer is no. */
static void judge_use(const struct process_state *process, struct peer_use use,
                      struct judged_device judged, struct verdicts *verdicts)
{
    if (judged.role != ROLE_RUNNING)
        use.has_access = judged.device->peer_access;
    else if (use.from != use.to)
        use.has_access = driver_peer_flag(
            &process->driver, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, use.from, use.to);
    if (!has_asked || (judged.role != ROLE_TARGET && known(use.has_access)))
        memory_judge_peer(&use, verdicts);
}

static void judge_enabling(void *about, size_t index, struct judged_device judged,
                           struct verdicts *verdicts)
{
    (void)index;
    const struct peer_call *call = about;
    const struct peer_use use = {call->common.device, call->peer, 0, UNKNOWN};
    if (call->peer == DEVICE_UNKNOWN)
        return;
    if (call->common.status == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED)
        memory_judge_peer(&use, verdicts);
    else
        judge_use(call->common.process, use, judged, verdicts);
}

static int32_t device_of(const struct process_state *process, CUcontext context)
{
    for (int32_t i = 0; i < process->gpu_count; i++) {
        if (atomic_load(&process->primaries[i]) == context)
            return i;
    }
    CUdevice device;
    return process->driver.context_device_of(&device, context) == CUDA_SUCCESS ? device
                                                                               : DEVICE_UNKNOWN;
}

enum answer peer_before(struct peer_call *call)
{
    const struct process_state *process = call_process(&call->common.call);
    call->peer = process && call->context ? device_of(process, call->context) : DEVICE_UNKNOWN;
    call->common.judge = judge_enabling;
    call->common.device = DEVICE_UNKNOWN;
    return device_call_before(&call->common);
}

CUresult peer_after_question(struct call *call, CUresult status, int *answer)
{
    const struct process_state *process = status == CUDA_SUCCESS ? call_process(call) : NULL;
    if (process)
        has_asked = true;
    if (process && process->simulating && process->gpus[0].simulated.peer_access == 0)
        *answer = 0;
    return call_leave(call, status);
}

struct use_case {
    const struct process_state *process;
    struct peer_use use;
};

static void judge_grant(void *about, size_t index, struct judged_device judged,
                        struct verdicts *verdicts)
{
    (void)index;
    const struct use_case *at = about;
    judge_use(at->process, at->use, judged, verdicts);
    /* Which code a driver gives for this has not been measured. */
    for (size_t i = 0; i < verdicts->count; i++)
        verdicts->items[i].status = 0;
}

enum answer peers_before_grant(struct call *call, uint64_t address, const CUmemAccessDesc *grants,
                               size_t count)
{
    const struct process_state *process = call_process(call);
    struct memory_block block;
    if (!process || process->gpu_count == 1 || !grants || object_is_vendor(call_site(call)) ||
        !memory_map_find(address, &block) || block.kind != MEMORY_DEVICE)
        return ANSWER_FORWARD;
    const struct subject subject = {.api = call_api(call)};
    int32_t refusal = 0;
    for (size_t i = 0; !refusal && i < count; i++) {
        const int32_t user = grants[i].location.id;
        struct use_case about = {process, {user, block.device, 0, UNKNOWN}};
        if (grants[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE && grants[i].flags &&
            user != block.device && user >= 0 && user < process->gpu_count)
            refusal = judging_before_call(process, &subject, user,
                                          judged_device_count(process, false), judge_grant, &about);
    }
    return call_refuse_if(call, refusal);
}

static void judge_argument(void *about, size_t index, struct judged_device judged,
                           struct verdicts *verdicts)
{
    (void)index;
    const struct use_case *at = about;
    judge_use(at->process, at->use, judged, verdicts);
    /* Where access is not known, the call that enables it has said so. */
    verdicts_remove(verdicts, RULE_UNCHECKED);
}

/* Only a parameter that is nothing but a pointer: a structure may hold old ones that are not used.
 */
int32_t peers_check_arguments(const struct process_state *process,
                              const struct kernel_state *kernel, const char *api,
                              const struct launch_request *request)
{
    const struct code_kernel *code = kernel->code[JUDGED_RUNNING].kernel;
    const struct loaded_module *module = kernel->info.module;
    if (process->gpu_count == 1 || !code || module->vendor)
        return 0;
    const struct span packed = packed_arguments(request->extra);
    for (size_t i = 0; i < code->parameter_count; i++) {
        const struct span value = argument_at(request->parameters, packed, i, code->parameters[i]);
        struct memory_block block;
        if (value.size != sizeof(uint64_t) || !memory_map_find(span_u64(value, 0), &block) ||
            block.kind != MEMORY_DEVICE || block.device == kernel->device)
            continue;
        const struct subject subject = {.api = api,
                                        .symbol = kernel->info.kernel->symbol,
                                        .object = module->object,
                                        .launch = &request->launch};
        struct use_case about = {process, {kernel->device, block.device, 0, (int64_t)i}};
        return judging_before_call(process, &subject, kernel->device, kernel->judged_count,
                                   judge_argument, &about);
    }
    return 0;
}
