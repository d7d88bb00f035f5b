#include "policy/device/catalog.h"
#include "policy/device/image_choice.h"
#include "policy/rules/launch.h"
#include "policy/rules/launch_judge.h"
#include "tests/unit/unit.h"

static struct device named(const char *name)
{
    struct device device;
    assert_true(catalog_find(name, &device, NULL));
    return device;
}

static void names_are_read_as_people_type_them(void **state)
{
    (void)state;
    assert_string_equal(named("RTX 4090").id, "rtx4090");
    assert_string_equal(named("A100 40GB").id, "a100-40gb");
    assert_int_equal(named("8.6").arch, 86);
    assert_int_equal(named("SM_120").arch, 120);
    assert_int_equal(named("l4@535.104.05").cuda_version, 12020);
    assert_int_equal(named("l4@999").cuda_version, UNKNOWN);
    assert_int_equal(named("thor").sm_count, UNKNOWN);

    struct device device;
    struct error error;
    assert_false(catalog_find("rtx4900", &device, &error));
    assert_contains(error.message, "rtx4090");
    assert_false(catalog_find("t4@new", &device, &error));
    assert_contains(error.message, "not a driver branch");
}

static void images_fit_by_kind_suffix_and_family(void **state)
{
    (void)state;
    static const struct {
        enum code_kind kind;
        struct code_target target;
        int32_t arch;
        bool fits;
    } cases[] = {
        {CODE_CUBIN, {80, 0}, 89, true},      {CODE_CUBIN, {86, 0}, 80, false},
        {CODE_CUBIN, {80, 0}, 90, false},     {CODE_CUBIN, {80, 0}, 87, false},
        {CODE_CUBIN, {87, 0}, 89, false},     {CODE_PTX, {80, 0}, 87, true},
        {CODE_PTX, {75, 0}, 120, true},       {CODE_PTX, {90, 'a'}, 100, false},
        {CODE_CUBIN, {100, 'a'}, 103, false}, {CODE_CUBIN, {100, 'f'}, 103, true},
        {CODE_PTX, {100, 'f'}, 120, false},   {CODE_PTX, {121, 'f'}, 120, false},
        {CODE_CUBIN, {101, 0}, 110, true},    {CODE_OTHER, {90, 0}, 90, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(image_fits(cases[i].kind, cases[i].target, cases[i].arch), cases[i].fits);
}

static enum rule_id first_rule(const char *name, struct kernel_facts kernel, bool cooperative)
{
    const struct device device = named(name);
    const struct launch launch = {{1, 1, 1}, {32, 1, 1}, .cooperative = cooperative};
    struct verdicts verdicts = {0};
    launch_judge(&device, &kernel, &launch, &verdicts);
    return verdicts.count ? verdicts.items[0].rule : RULE_COUNT;
}

/* No card at hand can refuse these, so no recording holds them. */
static void limits_of_older_devices(void **state)
{
    (void)state;
    struct kernel_facts kernel = kernel_facts_unknown();
    assert_int_equal(first_rule("sm_52", kernel, true), RULE_COOPERATIVE_UNSUPPORTED);
    assert_int_equal(first_rule("rtx4090", kernel, true), RULE_UNCHECKED);
    kernel.parameter_bytes = 4097;
    assert_int_equal(first_rule("p100", kernel, false), RULE_PARAMETERS_TOO_LARGE);
    assert_int_equal(first_rule("v100@525", kernel, false), RULE_PARAMETERS_TOO_LARGE);
    assert_int_equal(first_rule("v100", kernel, false), RULE_COUNT);
    kernel.constant_bytes = 65537;
    assert_int_equal(first_rule("v100", kernel, false), RULE_KERNEL_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_read_as_people_type_them),
        cmocka_unit_test(images_fit_by_kind_suffix_and_family),
        cmocka_unit_test(limits_of_older_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
