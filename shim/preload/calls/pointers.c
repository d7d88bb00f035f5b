#include "shim/preload/calls/pointers.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "policy/rules/behaviour.h"
#include "shim/common/driver/packed_arguments.h"
#include "shim/preload/calls/judging.h"

/*
 * Parameters have no types, so any aligned word in the range of user addresses is a candidate.
 * Below 4 GiB, where only a program that is not position-independent has memory, sizes are
 * likelier.
 */
static bool could_be_pointer(uint64_t word)
{
    return word >= UINT64_C(1) << 32 && word < UINT64_C(1) << 56;
}

static bool is_mapped_on_host(uint64_t address)
{
    const int saved = errno;
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    unsigned char resident;
    const bool mapped = mincore((void *)(uintptr_t)(address / page * page), 1, &resident) == 0;
    errno = saved;
    return mapped;
}

bool pointers_ask_driver(const struct process_state *process, uint64_t address,
                         struct memory_block *block)
{
    unsigned int type = 0;
    unsigned int managed = 0;
    int device = 0;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &managed, &device};
    if (process->driver.pointer_attributes(3, attributes, answers, address) != CUDA_SUCCESS)
        return false;
    block->device = device;
    block->kind = managed                        ? MEMORY_MANAGED
                  : type == CU_MEMORYTYPE_HOST   ? MEMORY_PINNED
                  : type == CU_MEMORYTYPE_DEVICE ? MEMORY_DEVICE
                                                 : MEMORY_PAGEABLE;
    return true;
}

/* For memory that no hook saw allocated: variables, another process's, or the C library's. */
static bool find_untracked(const struct process_state *process, uint64_t address,
                           struct memory_block *block)
{
    if (!pointers_ask_driver(process, address, block))
        return false;
    if (block->kind != MEMORY_PAGEABLE)
        return true;
    /* One past the end of an allocation lies in the driver's own reservation, which is mapped. */
    struct memory_block before;
    return !memory_map_find(address - 1, &before) && is_mapped_on_host(address);
}

struct pointer_case {
    const struct process_state *process;
    const struct kernel_state *kernel;
    struct argument_pointer pointer;
    int32_t owner; /* the device whose memory it is */
};

static void judge(void *about, size_t index, struct judged_device judged, struct verdicts *verdicts)
{
    const struct pointer_case *at = about;
    const struct driver *driver = &at->process->driver;
    struct argument_pointer pointer = at->pointer;
    pointer.peer_atomics =
        pointer.on_peer && index == JUDGED_RUNNING
            ? driver_peer_flag(driver, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                               at->kernel->device, at->owner)
            : judged.device->peer_atomics;
    behaviour_judge_pointer(judged.device, &at->kernel->code[JUDGED_RUNNING].kernel->behaviour,
                            &pointer, verdicts);
}

static int32_t check_word(const struct process_state *process, const struct kernel_state *kernel,
                          const struct subject *subject, struct argument_pointer pointer,
                          uint64_t word)
{
    struct memory_block block = {0};
    if (!could_be_pointer(word) ||
        (!memory_map_find(word, &block) && !find_untracked(process, word, &block)))
        return 0;
    pointer.kind = block.kind;
    pointer.block_size = block.size;
    pointer.on_peer = block.kind == MEMORY_DEVICE && block.device != kernel->device;
    if (block.kind == MEMORY_DEVICE && !pointer.on_peer)
        return 0;
    struct pointer_case about = {process, kernel, pointer, block.device};
    return judging_before_call(process, subject, kernel->device, kernel->judged_count, judge,
                               &about);
}

int32_t pointers_check(const struct process_state *process, const struct kernel_state *kernel,
                       const char *api, const struct launch_request *request)
{
    const struct subject subject = {.api = api,
                                    .symbol = kernel->info.kernel->symbol,
                                    .object = kernel->info.module->object,
                                    .launch = &request->launch};
    const struct code_kernel *code = kernel->code[JUDGED_RUNNING].kernel;
    const struct span packed = packed_arguments(request->extra);
    int32_t refusal = 0;
    for (size_t i = 0; i < code->parameter_count; i++) {
        const struct span value = argument_at(request->parameters, packed, i, code->parameters[i]);
        for (uint32_t offset = 0; span_has(value, offset, 8); offset += 8) {
            const struct argument_pointer pointer = {.parameter = i, .offset = offset};
            const int32_t status =
                check_word(process, kernel, &subject, pointer, span_u64(value, offset));
            refusal = refusal ? refusal : status;
        }
    }
    return refusal;
}
