/* Seeds: sass */
#include "policy/code/sass/sass.h"
#include "tests/fuzz/image_checks.h"

static bool scan(struct span code, int32_t arch, struct sass_summary *summary)
{
    return sass_scan(&(struct sass_section){code, arch, .is_kernel = true, .asserts = true},
                     summary);
}

/* Code says the same whether it is scanned whole or as a caller and a callee. */
static void check_arch(struct span code, int32_t arch)
{
    const size_t half = code.size / 32 * 16;
    struct sass_summary whole = {0}, caller = {0}, callee = {0};
    struct kernel_behaviour behaviour;
    struct span rest = {0};
    REQUIRE(scan(code, arch, &whole) && scan(span_of(code.data, half), arch, &caller));
    REQUIRE(span_slice(code, half, code.size - half, &rest) && scan(rest, arch, &callee));
    REQUIRE(sass_merge(&caller, &callee));
    REQUIRE(caller.atomic_count == whole.atomic_count && caller.features == whole.features);

    struct sass_form_cache form_cache = {0};
    REQUIRE(sass_describe(&whole, arch, &form_cache, &behaviour));
    sass_form_cache_close(&form_cache);
    check_behaviour(&behaviour);
    free(behaviour.atomics);
    free(behaviour.features);
    sass_close(&whole);
    sass_close(&caller);
    sass_close(&callee);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int32_t encodings[] = {75, 80, 90, 120};
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        check_arch(span_of(data, size), encodings[i]);
    return 0;
}
