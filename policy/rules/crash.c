#include "policy/rules/crash.h"

#include <cuda.h>
#include <inttypes.h>

static const char sanitize[] = "run under compute-sanitizer to find the line";
static const char hardware[] = "the program is not at fault: look for Xid errors in dmesg";

static const struct crash {
    int32_t status;
    const char *what;
    const char *fix;
} crashes[] = {
    {CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel used an illegal address", sanitize},
    {CUDA_ERROR_LAUNCH_TIMEOUT, "a kernel ran past the display's time limit",
     "split the work into shorter kernels, or use a GPU that drives no display"},
    {CUDA_ERROR_ASSERT, "an assertion failed in a kernel",
     "read the assertion on stderr; in a framework it is most often an index out of range"},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, "a kernel overflowed or corrupted its stack",
     "raise cudaLimitStackSize with cudaDeviceSetLimit, or recurse less deeply"},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, "a kernel ran an illegal instruction", sanitize},
    {CUDA_ERROR_MISALIGNED_ADDRESS, "a kernel used a misaligned address",
     "look for a pointer cast to a wider type, such as float4; compute-sanitizer finds the line"},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE,
     "a kernel used an instruction on memory of the wrong kind, such as an atomic on a local",
     sanitize},
    {CUDA_ERROR_INVALID_PC, "a kernel jumped to an invalid address",
     "look for a host function pointer, or a host object's virtual method, called on the device"},
    {CUDA_ERROR_LAUNCH_FAILED, "a kernel trapped or crashed", sanitize},
    {CUDA_ERROR_TENSOR_MEMORY_LEAK, "a kernel ended without freeing its tensor memory",
     "free it with tcgen05.dealloc on every path"},
    {CUDA_ERROR_CONTAINED, "a kernel made an invalid access to a peer's memory", sanitize},
    {CUDA_ERROR_ECC_UNCORRECTABLE, "the device's memory had an uncorrectable error", hardware},
    {CUDA_ERROR_NVLINK_UNCORRECTABLE, "an NVLink had an uncorrectable error", hardware},
    {CUDA_ERROR_EXTERNAL_DEVICE, "a device that CUDA was waiting for failed", hardware},
};

static const struct crash *crash_of(int32_t status)
{
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        if (crashes[i].status == status)
            return &crashes[i];
    }
    return NULL;
}

bool crash_is_sticky(int32_t status)
{
    return crash_of(status) != NULL;
}

static void say_suspects(struct verdict *verdict, const struct in_flight *in_flight)
{
    if (in_flight->cause)
        verdict_fix(verdict, "the likely cause is %s", in_flight->cause);
    if (!in_flight->count)
        verdict_say(verdict, "; cuvet saw no launch since the last successful wait");
    else
        verdict_say(verdict, "; launched since the last successful wait: %s%s", in_flight->names,
                    in_flight->is_partial ? ", and earlier kernels that were not kept" : "");
}

void crash_judge(int32_t status, const char *status_name, const struct in_flight *in_flight,
                 struct verdicts *verdicts)
{
    const struct crash *crash = crash_of(status);
    struct verdict *verdict =
        verdicts_add(verdicts, RULE_KERNEL_FAULT, status, status, NO_NUMBER, "%s (%" PRId32 ", %s)",
                     crash->what, status, status_name);
    say_suspects(verdict, in_flight);
    if (in_flight->cause)
        return;
    if (in_flight->allocation_failed && status == CUDA_ERROR_ILLEGAL_ADDRESS)
        verdict_fix(verdict, "an allocation failed earlier, so check that its result is tested; "
                             "otherwise ");
    verdict_fix(verdict, "%s", crash->fix);
    if (crash->fix != hardware && (in_flight->count > 1 || in_flight->is_partial))
        verdict_fix(verdict, "; with CUDA_LAUNCH_BLOCKING=1, cuvet names the one launch");
}

void crash_judge_hang(int64_t seconds, const struct in_flight *in_flight, struct verdicts *verdicts)
{
    struct verdict *verdict =
        verdicts_add(verdicts, RULE_KERNEL_HANG, 0, NO_NUMBER, seconds,
                     "a wait for the device has lasted over %" PRId64 " s", seconds);
    say_suspects(verdict, in_flight);
    if (!in_flight->cause)
        verdict_fix(verdict,
                    "attach cuda-gdb and run 'info cuda kernels'; look for blocks or ranks "
                    "that wait for each other. If the work is only long, raise "
                    "--hang-timeout");
}
