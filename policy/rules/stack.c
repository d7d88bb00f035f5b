#include "policy/rules/stack.h"

#include <cuda.h>
#include <inttypes.h>

#include "policy/base/words.h"

/* As measured on an H100. */
enum {
    STACK_UNIT = 16,
    DRIVERS_SHARE = 576, /* of each thread's local memory */
    LARGE_PAGE = 2 << 20,
    NEVER_GIVEN = 2 << 20 /* of the memory that the driver calls free */
};

static int64_t resident_threads(const struct device *device)
{
    int64_t threads;
    return device->sm_count <= 0 || device->threads_per_sm <= 0 ||
                   __builtin_mul_overflow(device->sm_count, device->threads_per_sm, &threads)
               ? UNKNOWN
               : threads;
}

int64_t stack_reservation(const struct device *device, int64_t bytes)
{
    const int64_t threads = resident_threads(device);
    if (!known(threads) || threads > INT32_MAX || bytes < 0 || bytes > INT32_MAX)
        return UNKNOWN;
    return round_up((round_up(bytes, STACK_UNIT) + DRIVERS_SHARE) * threads, LARGE_PAGE);
}

void stack_judge(const struct device *device, enum stack_source source, uint64_t bytes,
                 int64_t available, struct verdicts *verdicts)
{
    const char *what =
        source == STACK_LIMIT ? "the stack limit is" : "a thread's local memory takes";
    const char *fix = source == STACK_LIMIT ? "set only what one thread's deepest call needs"
                                            : "move large per-thread arrays into device memory";
    const int64_t most = device->local_per_thread - (source == STACK_LIMIT ? DRIVERS_SHARE : 0);
    if (most > 0 && bytes > (uint64_t)most) {
        verdict_fix(verdicts_add(verdicts, RULE_KERNEL_MEMORY, CUDA_ERROR_INVALID_VALUE,
                                 (int64_t)bytes, most,
                                 "%s %" PRId64 " bytes; the limit is %" PRId64, what,
                                 (int64_t)bytes, most),
                    "%s", fix);
        return;
    }
    const int64_t needed = stack_reservation(device, (int64_t)bytes);
    const bool fits_device = !known(device->total_memory) || needed <= device->total_memory;
    const int64_t room = known(available) && fits_device ? available : device->total_memory;
    if (!known(needed) || !known(room) || needed + NEVER_GIVEN <= room)
        return;
    const int64_t threads = resident_threads(device);
    const int64_t fits = max64((room - NEVER_GIVEN - LARGE_PAGE) / threads - DRIVERS_SHARE, 0);
    struct verdict *verdict =
        verdicts_add(verdicts, RULE_KERNEL_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, (int64_t)bytes,
                     fits - fits % STACK_UNIT,
                     "%s %" PRIu64 " bytes, which is set aside for all %" PRId64
                     " threads that the device can hold: %s, where ",
                     what, bytes, threads, words_size((uint64_t)needed).text);
    verdict_say(verdict, room == device->total_memory ? "the device has %s" : "%s is free",
                words_size((uint64_t)room).text);
    verdict_fix(verdict, "%s%s; a smaller grid does not help", fix,
                fits_device ? ", or leave that much memory free" : "");
}
