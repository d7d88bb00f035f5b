#include "policy/device/catalog.h"
#include "policy/rules/envelope.h"
#include "policy/rules/launch_judge.h"
#include "tests/unit/unit.h"

static uint32_t pick(uint64_t *seed, const uint32_t *values, size_t count)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return values[(*seed >> 33) % count];
}

#define PICK(...)                                                                                  \
    pick(seed, (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))

static struct kernel_facts any_kernel(uint64_t *seed)
{
    struct kernel_facts kernel = kernel_facts_unknown();
    kernel.registers = PICK(16, 64, 65, 162, 255);
    kernel.static_shared = PICK(0, 400, 49152);
    kernel.max_threads = PICK(0, 0, 256);
    kernel.dynamic_shared_limit = PICK(0, 1) ? UNKNOWN : PICK(4, 70000);
    if (PICK(0, 0, 0, 1))
        kernel.required_block = (struct extent){32, 1, 1};
    if (PICK(0, 0, 0, 1))
        kernel.required_cluster = (struct extent){2, 1, 1};
    return kernel;
}

static struct launch any_launch(uint64_t *seed)
{
    struct launch launch = {0};
    launch.grid.x = PICK(2, 2, 4, 3, 0, INT32_MAX, UINT32_MAX);
    launch.grid.y = PICK(1, 1, 1, 1, 65535, 65536);
    launch.grid.z = PICK(1, 1, 1, 1, 1, 0, 65536);
    launch.block.x = PICK(32, 32, 32, 0, 1, 16, 256, 257, 385, 1024, 65536);
    launch.block.y = PICK(1, 1, 1, 1, 1, 1, 0, 2, 65536);
    launch.block.z = PICK(1, 1, 1, 1, 1, 1, 65);
    launch.shared = PICK(0, 0, 0, 5, 49152, 49153, 65537);
    launch.cooperative = PICK(0, 0, 0, 0, 0, 1);
    if (PICK(0, 0, 0, 1))
        launch.cluster = (struct extent){PICK(2, 2, 4, 16), 1, 1};
    return launch;
}

static bool is_clean(const struct device devices[2], const struct kernel_facts *kernel,
                     const struct launch *launch)
{
    static struct verdicts verdicts;
    verdicts.count = 0;
    launch_judge(&devices[0], kernel, launch, &verdicts);
    launch_judge(&devices[1], kernel, launch, &verdicts);
    return verdicts.count == 0;
}

static void the_warm_path_passes_nothing_that_a_rule_would_stop(void **state)
{
    (void)state;
    static const char *const others[] = {"t4", "nano", "rtx5090"};
    uint64_t state_of_seed = 1;
    uint64_t *seed = &state_of_seed;
    size_t held = 0;
    for (size_t round = 0; round < 30000; round++) {
        struct device devices[2];
        assert_true(catalog_find("h100", &devices[0], NULL));
        assert_true(catalog_find(others[round % COUNT_OF(others)], &devices[1], NULL));
        const struct kernel_facts kernel = any_kernel(seed);
        const struct launch first = any_launch(seed);
        if (!is_clean(devices, &kernel, &first))
            continue;
        struct envelope envelope;
        envelope_open(&envelope, &first);
        envelope_narrow(&envelope, &devices[0], &kernel);
        envelope_narrow(&envelope, &devices[1], &kernel);
        assert_true(first.cooperative || envelope_holds(&envelope, &first));
        for (size_t i = 0; i < 200; i++) {
            const struct launch next = any_launch(seed);
            if (envelope_is_plain(&envelope) && !extent_given(next.cluster))
                assert_int_equal(bounds_hold(&envelope.bounds, &next),
                                 envelope_holds(&envelope, &next));
            held += envelope_holds(&envelope, &next);
            assert_true(!envelope_holds(&envelope, &next) || is_clean(devices, &kernel, &next));
        }
    }
    assert_true(held > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_warm_path_passes_nothing_that_a_rule_would_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
