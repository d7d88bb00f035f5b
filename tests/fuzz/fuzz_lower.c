/* Seeds: ptx */
#include "policy/code/ptx/ptx.h"
#include "policy/fallback/fallback.h"
#include "tests/fuzz/fuzz.h"

/* The output parses, and has just the kernels that were kept. */
static void check_output(const struct fallback *lowered, struct fallback_request request)
{
    struct fallback again;
    struct error error;
    request.force = false;
    if (!fallback_lower(text_span(&lowered->ptx), &request, &again, &error)) {
        REQUIRE(strstr(error.message, "nested")); /* our blocks add to the input's depth */
        return;
    }
    for (size_t i = 0; i < lowered->kernel_count; i++) {
        const struct fallback_kernel *kept = fallback_kernel(&again, lowered->kernels[i].symbol);
        REQUIRE(!kept == !!lowered->kernels[i].refused[0]);
    }
    REQUIRE(again.target.arch == lowered->target.arch && again.target.arch <= request.arch);
    fallback_close(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int32_t archs[] = {50, 60, 70, 75, 80, 90, 120};
    static const int64_t versions[] = {UNKNOWN, 70, 84};
    const struct fallback_request request = {.arch = archs[size % COUNT_OF(archs)],
                                             .max_ptx_version = versions[size % COUNT_OF(versions)],
                                             .force = size % 2};
    struct fallback first, second;
    struct error error = {{0}};
    if (!fallback_lower(span_of(data, size), &request, &first, &error)) {
        REQUIRE(error.message[0] && !first.kernels);
        return 0;
    }
    REQUIRE(fallback_lower(span_of(data, size), &request, &second, &error));
    REQUIRE(first.ptx.size == second.ptx.size &&
            memcmp(first.ptx.data, second.ptx.data, first.ptx.size) == 0);
    check_output(&first, request);
    fallback_close(&first);
    fallback_close(&second);
    return 0;
}
