/* An audit and a live run with --target must say the same of one kernel on one device. */
#include "policy/device/catalog.h"
#include "policy/rules/kernel_judge.h"
#include "tests/unit/unit.h"

enum body {
    ABSENT,
    STUB,
    WORKS
};

struct build {
    enum code_kind kind;
    int32_t arch;
    enum body body;
};

/* A module of two entries, with one kernel at most. */
struct sample {
    struct code_entry entries[2];
    struct code_kernel kernels[2];
    struct code_image images[2];
    struct code_module module;
};

static struct verdicts verdicts;

static const struct code_image *image_of(void *context, const struct code_entry *entry)
{
    struct sample *sample = context;
    return &sample->images[entry - sample->entries];
}

static struct kernel_case case_of(struct sample *sample, const struct device *device,
                                  struct build older, struct build newer)
{
    for (size_t i = 0; i < 2; i++) {
        const struct build build = i ? newer : older;
        const struct code_target target = {.arch = build.arch};
        sample->entries[i] = (struct code_entry){.kind = build.kind, .target = target};
        sample->kernels[i] =
            (struct code_kernel){.symbol = "k",
                                 .facts = kernel_facts_unknown(),
                                 .behaviour = {.known = true, .is_stub = build.body == STUB}};
        if (build.kind == CODE_CUBIN)
            sample->kernels[i].facts.registers = 8;
        sample->images[i] = (struct code_image){.kind = build.kind,
                                                .target = target,
                                                .kernels = &sample->kernels[i],
                                                .kernel_count = build.body != ABSENT};
    }
    sample->module = (struct code_module){sample->entries, 2};
    return (struct kernel_case){
        .source = {.module = &sample->module, .image = image_of, .image_context = sample},
        .device = device,
        .symbol = "k",
        .seen_in = &sample->entries[1]};
}

static enum support judge(const struct kernel_case *about)
{
    const struct kernel_code code = kernel_find(about);
    verdicts.count = 0;
    return kernel_judge(about, &code, &verdicts);
}

static void audits_and_targets_agree(void **state)
{
    (void)state;
    static const struct {
        struct build older, newer;
        enum support support;
        const char *message; /* of the only verdict, or NULL for none */
    } cases[] = {
        {{CODE_CUBIN, 75, WORKS}, {CODE_CUBIN, 90, WORKS}, SUPPORT_NATIVE, NULL},
        {{CODE_CUBIN, 75, ABSENT},
         {CODE_CUBIN, 90, WORKS},
         SUPPORT_MISSING,
         "lacks a kernel that the code for sm_90 has"},
        {{CODE_CUBIN, 75, STUB}, {CODE_CUBIN, 90, WORKS}, SUPPORT_STUB, "sm_90 does real work"},
        {{CODE_CUBIN, 75, STUB}, {CODE_PTX, 90, WORKS}, SUPPORT_STUB, "sm_90 does real work"},
        /* ptxas found that the PTX does nothing. */
        {{CODE_CUBIN, 75, STUB}, {CODE_PTX, 75, WORKS}, SUPPORT_NATIVE, NULL},
        {{CODE_CUBIN, 80, WORKS},
         {CODE_CUBIN, 90, WORKS},
         SUPPORT_MISSING,
         "nothing in the module runs on sm_75"},
        {{CODE_CUBIN, 80, WORKS},
         {CODE_PTX, 90, WORKS},
         SUPPORT_FALLBACK,
         "nothing in the module runs on sm_75"},
        {{CODE_OTHER, 75, ABSENT}, {CODE_CUBIN, 90, WORKS}, SUPPORT_UNKNOWN, "LTO-IR"},
    };
    struct device t4;
    assert_true(catalog_find("t4", &t4, NULL));
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct sample sample;
        struct kernel_case about = case_of(&sample, &t4, cases[i / 2].older, cases[i / 2].newer);
        about.evidence = i % 2 ? KERNEL_RUN_ELSEWHERE : KERNEL_NOT_RUN;
        assert_int_equal(judge(&about), cases[i / 2].support);
        assert_int_equal(verdicts.count, cases[i / 2].message != NULL);
        const char *message = cases[i / 2].message;
        if (message)
            assert_contains(verdicts.items[0].message, message);
    }
}

static void count_registers(void *context, const struct code_kernel *kernel,
                            struct kernel_facts *facts)
{
    (void)context, (void)kernel;
    facts->registers = 40;
}

static void measured_facts_make_ptx_checked(void **state)
{
    (void)state;
    struct device t4;
    struct sample sample;
    assert_true(catalog_find("t4", &t4, NULL));
    struct kernel_case about = case_of(&sample, &t4, (struct build){CODE_PTX, 75, WORKS},
                                       (struct build){CODE_CUBIN, 90, WORKS});
    about.evidence = KERNEL_RUN_ELSEWHERE;
    assert_int_equal(judge(&about), SUPPORT_JIT);
    assert_int_equal(verdicts.count, 2);
    assert_int_equal(verdicts.items[1].rule, RULE_UNCHECKED);

    about.source.measure = count_registers;
    assert_int_equal(judge(&about), SUPPORT_JIT);
    assert_int_equal(verdicts.count, 1);
    assert_int_equal(verdicts.items[0].rule, RULE_PTX_JIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(audits_and_targets_agree),
        cmocka_unit_test(measured_facts_make_ptx_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
