#include "policy/rules/context_limit.h"

#include <cuda.h>
#include <inttypes.h>

#include "policy/base/words.h"

/* The driver sets a stack aside for every thread that the device can hold. */
static void judge_stack(const struct device *device, int64_t bytes, int64_t free_memory,
                        struct verdicts *verdicts)
{
    if (known(device->local_per_thread) && bytes > device->local_per_thread) {
        verdict_fix(verdicts_add(verdicts, RULE_KERNEL_MEMORY, CUDA_ERROR_INVALID_VALUE, bytes,
                                 device->local_per_thread,
                                 "the stack limit is set to %" PRId64 " bytes a thread; the most "
                                 "is %" PRId64,
                                 bytes, device->local_per_thread),
                    "the limit is for one thread: give it only what the deepest call needs");
        return;
    }
    const int64_t room = known(free_memory) ? free_memory : device->total_memory;
    int64_t threads, total;
    if (!known(room) || device->sm_count <= 0 || device->threads_per_sm <= 0 ||
        __builtin_mul_overflow(device->sm_count, device->threads_per_sm, &threads) ||
        __builtin_mul_overflow(threads, bytes, &total) || total <= room)
        return;
    struct verdict *verdict = verdicts_add(
        verdicts, RULE_KERNEL_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, bytes, room / threads,
        "a stack limit of %" PRId64 " bytes, for each of the %" PRId64 " threads that the device "
        "can hold, takes %s; the device has %s %s",
        bytes, threads, words_size((uint64_t)total).text, words_size((uint64_t)room).text,
        known(free_memory) ? "free" : "in all");
    verdict_fix(verdict,
                "set it well under %" PRId64 " bytes: recurse less deeply, or move large "
                "per-thread arrays into device memory",
                room / threads);
}

static void judge_buffer(const char *what, int64_t bytes, int64_t free_memory,
                         struct verdicts *verdicts)
{
    verdict_fix(verdicts_add(verdicts, RULE_KERNEL_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, bytes,
                             free_memory, "%s is set to %s; the device has %s free", what,
                             words_size((uint64_t)bytes).text,
                             words_size((uint64_t)free_memory).text),
                "size it from cudaMemGetInfo");
}

void context_limit_judge(const struct device *device, int32_t limit, uint64_t value,
                         int64_t free_memory, struct verdicts *verdicts)
{
    const int64_t bytes = value > INT64_MAX ? INT64_MAX : (int64_t)value;
    if (limit == CU_LIMIT_STACK_SIZE)
        judge_stack(device, bytes, free_memory, verdicts);
    else if (limit == CU_LIMIT_MALLOC_HEAP_SIZE && known(free_memory))
        judge_buffer("the heap for malloc in kernels", bytes, free_memory, verdicts);
    else if (limit == CU_LIMIT_PRINTF_FIFO_SIZE && known(free_memory))
        judge_buffer("the buffer for printf in kernels", bytes, free_memory, verdicts);
}
