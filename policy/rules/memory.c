#include "policy/rules/memory.h"

#include <cuda.h>
#include <inttypes.h>

#include "policy/base/words.h"
#include "policy/rules/overflow.h"

static const char *kind_name(enum memory_kind kind)
{
    static const char *const names[] = {"device", "managed", "pinned host", "host"};
    return names[kind];
}

static void judge_capacity(const struct device *device, const char *what, int64_t size,
                           struct verdicts *verdicts)
{
    if (!known(device->total_memory))
        verdicts_add_unknown(verdicts, RULE_ALLOC_TOO_LARGE, "the device's memory size");
    if (!known(device->total_memory) || size <= device->total_memory)
        return;
    struct verdict *verdict = verdicts_add(
        verdicts, RULE_ALLOC_TOO_LARGE, CUDA_ERROR_OUT_OF_MEMORY, size, device->total_memory,
        "%s of %s memory is asked for; the device has %s in all", words_size((uint64_t)size).text,
        what, words_size((uint64_t)device->total_memory).text);
    overflow_note(verdict, (uint64_t)size);
    verdict_fix(verdict, "freeing memory cannot help: check how the size is computed, work in "
                         "smaller pieces, or use a larger GPU");
}

void memory_judge_request(const struct device *device, enum memory_kind kind, uint64_t size,
                          struct verdicts *verdicts)
{
    const int64_t as_signed = (int64_t)size;
    if (as_signed < 0) {
        struct verdict *verdict = verdicts_add(
            verdicts, RULE_ALLOC_NEGATIVE, CUDA_ERROR_OUT_OF_MEMORY, as_signed, 0,
            "the size is %" PRId64 " bytes, which as a size_t asks for %s of %s memory", as_signed,
            words_size(size).text, kind_name(kind));
        verdict_fix(verdict, "compute the size in size_t from its first factor on; without the "
                             "source, keep the input small enough for an int");
    } else if (kind == MEMORY_MANAGED && device->managed_memory == 0) {
        verdict_fix(verdicts_add(verdicts, RULE_MANAGED_MEMORY, CUDA_ERROR_NOT_SUPPORTED, NO_NUMBER,
                                 NO_NUMBER, "this device has no managed memory"),
                    "use cudaMalloc and explicit copies");
    } else if (kind == MEMORY_DEVICE || (kind == MEMORY_MANAGED && !device->concurrent_managed)) {
        /* With concurrent access, managed memory may be larger than the device's. */
        judge_capacity(device, kind_name(kind), as_signed, verdicts);
    }
}

void memory_judge_failure(const struct device *device, enum memory_kind kind, uint64_t size,
                          uint64_t live, int32_t status, struct verdicts *verdicts)
{
    const bool on_device = kind == MEMORY_DEVICE && known(device->total_memory);
    struct verdict *verdict = verdicts_add(
        verdicts, RULE_ALLOC_FAILED, status, (int64_t)size,
        on_device ? max64(device->total_memory - (int64_t)live, 0) : NO_NUMBER,
        "%s of %s memory could not be allocated", words_size(size).text, kind_name(kind));
    if (on_device) {
        verdict_say(verdict, "; this process holds %s of the device's %s", words_size(live).text,
                    words_size((uint64_t)device->total_memory).text);
        overflow_note(verdict, size);
        verdict_fix(verdict, "unless the program frees a cache and retries, lower its batch size, "
                             "or see with nvidia-smi who else holds memory");
    } else {
        overflow_note(verdict, size);
        verdict_fix(verdict, "ask for less at a time, and check the machine's free memory");
    }
}

void memory_judge_peak(const struct device *device, uint64_t peak, struct verdicts *verdicts)
{
    if (!known(device->total_memory) || peak <= (uint64_t)device->total_memory)
        return;
    struct verdict *verdict =
        verdicts_add(verdicts, RULE_MEMORY_PEAK, 0, (int64_t)peak, device->total_memory,
                     "live device memory has grown to %s; the device has %s", words_size(peak).text,
                     words_size((uint64_t)device->total_memory).text);
    verdict_fix(
        verdict,
        "lower the batch size, or size pools from cudaMemGetInfo; the summary gives the peak");
}

void memory_judge_migration(const struct device *device, struct verdicts *verdicts)
{
    if (!known(device->concurrent_managed))
        verdicts_add_unknown(verdicts, RULE_MANAGED_MEMORY, "the device's concurrentManagedAccess");
    if (device->concurrent_managed != 0)
        return;
    struct verdict *verdict = verdicts_add(
        verdicts, RULE_MANAGED_MEMORY, CUDA_ERROR_INVALID_DEVICE, NO_NUMBER, NO_NUMBER,
        "managed memory cannot be prefetched or placed where concurrentManagedAccess is 0; CUDA "
        "calls this an invalid device, but the device number is not at fault");
    verdict_fix(verdict, "the call is only a hint: make it only where "
                         "cudaDevAttrConcurrentManagedAccess is 1");
}

/* Nearly every GPU has pools, so a profile that does not say is taken to have them. */
void memory_judge_pool(const struct device *device, struct verdicts *verdicts)
{
    if (device->memory_pools == 0)
        verdict_fix(verdicts_add(verdicts, RULE_POOL_UNSUPPORTED, CUDA_ERROR_NOT_SUPPORTED,
                                 NO_NUMBER, NO_NUMBER,
                                 "this device has no memory pools, and so no stream-ordered "
                                 "allocation"),
                    "use cudaMalloc where cudaDevAttrMemoryPoolsSupported is 0");
}

void memory_judge_peer(const struct peer_use *use, struct verdicts *verdicts)
{
    if (!known(use->has_access))
        verdicts_add_unknown(verdicts, RULE_PEER_ACCESS, "whether the GPUs have peer access");
    if (use->has_access != 0)
        return;
    struct verdict *verdict =
        known(use->parameter)
            ? verdicts_add(verdicts, RULE_PEER_ACCESS, 0, NO_NUMBER, NO_NUMBER,
                           "parameter %" PRId64 " points to memory of GPU %d, which GPU %d cannot "
                           "reach; the kernel crashes if it uses the pointer",
                           use->parameter + 1, use->to, use->from)
            : verdicts_add(verdicts, RULE_PEER_ACCESS, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
                           NO_NUMBER, NO_NUMBER, "GPU %d cannot have peer access to GPU %d",
                           use->from, use->to);
    verdict_fix(verdict, use->from == use->to
                             ? "skip the current device in the loop over peers"
                             : "ask cudaDeviceCanAccessPeer first, and where it gives 0, copy the "
                               "data with cudaMemcpyPeer");
}
