#include "policy/rules/context_limit.h"

#include <cuda.h>

#include "policy/base/words.h"
#include "policy/rules/stack.h"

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
        stack_judge(device, STACK_LIMIT, value, free_memory, verdicts);
    else if (limit == CU_LIMIT_MALLOC_HEAP_SIZE && known(free_memory))
        judge_buffer("the heap for malloc in kernels", bytes, free_memory, verdicts);
    else if (limit == CU_LIMIT_PRINTF_FIFO_SIZE && known(free_memory))
        judge_buffer("the buffer for printf in kernels", bytes, free_memory, verdicts);
}
