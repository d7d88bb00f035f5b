#include "policy/code/image_read.h"
#include "policy/code/module_read.h"
#include "policy/code/ptx/ptx.h"
#include "tests/unit/built.h"

#define HEADER ".version 8.4\n.target sm_90\n.address_size 64\n"
#define KERNEL(body) HEADER ".entry k(.param .u64 p)\n{\n" body "}\n"
#define LOCAL ".local .b8 depot[16]; mov.u64 l, depot; cvta.local.u64 %SP, l; add.u64 a, %SP, 0;\n"

enum {
    EVERYTHING = READ_BEHAVIOUR | READ_VARIABLES
};

static struct code_image read_text(const char *text)
{
    struct code_image image;
    struct error error;
    if (!ptx_read(span_of(text, strlen(text)), EVERYTHING, &image, &error))
        fail_msg("%s", error.message);
    return image;
}

static struct code_image read_built(const char *name)
{
    struct text bytes = built_file(name);
    struct code_module module;
    struct code_image image;
    assert_true(module_open(text_span(&bytes), &module, NULL));
    assert_true(image_read(&module.entries[0], EVERYTHING, &image, NULL));
    module_close(&module);
    text_close(&bytes);
    return image;
}

static void assert_refused(struct span text, const char *said)
{
    struct code_image image;
    struct error error;
    assert_false(ptx_read(text, EVERYTHING, &image, &error));
    assert_contains(error.message, said);
}

static const struct code_variable *variable(const struct code_image *image, const char *symbol)
{
    for (size_t i = 0; i < image->variable_count; i++) {
        if (strcmp(image->variables[i].symbol, symbol) == 0)
            return &image->variables[i];
    }
    fail_msg("no variable %s", symbol);
    abort();
}

/* Case 13 is local_counter and shared_counter. */
static void faults_in_compiled_code(void **state)
{
    struct code_image image = read_built(*state);
    assert_int_equal(image.kernel_count, 15);
    for (size_t i = 0; i < image.kernel_count; i++) {
        const struct kernel_behaviour *behaviour = &image.kernels[i].behaviour;
        const char *name = image.kernels[i].symbol;
        const bool local = !strcmp(name, "local_counter") || !strcmp(name, "local_through_callee");
        const bool loop = !strcmp(name, "loop_on_floats") || !strcmp(name, "loop_on_doubles");
        if (local != (behaviour->local_atomic_line > 0) ||
            loop != (behaviour->float_cas_line > 0) ||
            behaviour->is_stub != !strcmp(name, "only_complains"))
            fail_msg("%s: lines %u and %u, stub %d", name, behaviour->local_atomic_line,
                     behaviour->float_cas_line, behaviour->is_stub);
    }
    image_close(&image);
}

static void facts_of_compiled_code(void **state)
{
    (void)state;
    struct code_image image = read_built("atomic_cases.fatbin");
    const struct code_kernel *kernel = image_kernel(&image, "add_for_host");
    const struct kernel_parameter layout[] = {{0, 2}, {8, 16}, {24, 1}};
    assert_int_equal(kernel->parameter_count, 3);
    assert_memory_equal(kernel->parameters, layout, sizeof layout);
    assert_int_equal(kernel->facts.parameter_bytes, 25);
    assert_int_equal(kernel->facts.max_threads, 128);
    assert_int_equal(kernel->facts.constant_bytes, 8);
    assert_int_equal(kernel->facts.registers, UNKNOWN);
    assert_string_equal(kernel->behaviour.atomics[0].form, "atom.sys.global.add.f64");
    assert_int_equal(kernel->behaviour.atomics[0].scope, SCOPE_SYSTEM);
    assert_int_equal(kernel->behaviour.fp64_instructions, 1);
    assert_int_equal(image_kernel(&image, "through_pointer")->behaviour.atomic_count, 1);

    const struct feature_use *feature = image_kernel(&image, "uses_clusters")->behaviour.features;
    assert_string_equal(feature->name, "%cluster_ctarank");
    assert_true(feature->min_arch == 90 && !feature->has_fallback && !feature->arch_specific);

    const int32_t table[] = {1, -2, 3, 0, 0};
    assert_memory_equal(variable(&image, "table")->initial, table, sizeof table);
    assert_true(variable(&image, "scales")->is_constant);
    assert_true(variable(&image, "shared_total")->is_managed);
    image_close(&image);
}

static void any_spelling_of_an_atomic_is_one_form(void **state)
{
    (void)state;
    struct code_image image = read_text(
        KERNEL("{ { @!p atom.add.acquire.cta.global.s32 r,[a],1; } } // atom.or.b32 r, [a], 1;\r\n"
               "x: atom .global /* atom.xor.b32 */ .cta\n.acquire.s32.add r, [a + 4], 1;"
               ".pragma \"atom.and.b32; }\"; red.shared::cta.noftz.bf16.add [s], h;"));
    const struct kernel_behaviour *behaviour = &image.kernels[0].behaviour;
    assert_int_equal(behaviour->instructions, 3);
    assert_int_equal(behaviour->atomic_count, 2);
    assert_string_equal(behaviour->atomics[0].form, "atom.acquire.cta.global.add.s32");
    assert_int_equal(behaviour->atomics[0].min_arch, 70);
    assert_string_equal(behaviour->atomics[1].form, "red.shared::cta.add.noftz.bf16");
    assert_true(behaviour->atomics[1].space == SPACE_SHARED && behaviour->atomics[1].has_fallback);
    image_close(&image);
}

static void directives_and_initialisers(void **state)
{
    (void)state;
    struct code_image image = read_text(
        "// Cuda compilation tools, release 12.4, V12.4.131\n" HEADER
        ".global .f32 grid[][3] = {{1.5, -25e-2}, {0f40000000}}, zeros[2];\n"
        ".extern .global .u32 elsewhere; .global .s16 small[] = {-1, 0x10, 010, 0b11};\n"
        ".entry k(.param.u32 n, .param .u64 .ptr .global .align 1 p)\n"
        ".reqntid 8, 4 .explicitcluster .reqnctapercluster 2, 1, 3 .maxclusterrank 6 { }");
    const struct kernel_facts *facts = &image.kernels[0].facts;
    const float grid[] = {1.5F, -0.25F, 0, 2, 0, 0};
    const int16_t small[] = {-1, 16, 8, 3};
    assert_int_equal(image.toolkit, 12040);
    assert_int_equal(image.kernels[0].parameters[1].offset, 8);
    assert_memory_equal(&facts->required_block, &((struct extent){8, 4, 1}), sizeof(struct extent));
    assert_true(facts->needs_cluster && facts->required_cluster.z == 3 && facts->max_cluster == 6);
    assert_int_equal(image.variable_count, 3);
    assert_int_equal(variable(&image, "grid")->size, sizeof grid);
    assert_memory_equal(variable(&image, "grid")->initial, grid, sizeof grid);
    assert_memory_equal(variable(&image, "small")->initial, small, sizeof small);
    assert_null(variable(&image, "zeros")->initial);
    image_close(&image);
}

static void local_addresses_are_followed(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint32_t line;
    } cases[] = {
        {KERNEL(LOCAL "mad.wide.u32 b, i, 4, a; red.add.u32 [b+4], 1;"), 7},
        {KERNEL(LOCAL "selp.b64 b, g, a, p;\nred.add.u32 [b], 1;"), 8},
        {KERNEL(LOCAL "again: red.add.u32 [b], 1; mov.u64 b, a; bra again;"), 7},
        {KERNEL(LOCAL "@p mov.u64 a, g; red.add.u32 [a], 1;"), 7},
        {KERNEL(LOCAL "add.u64 b, %SP, 8; isspacep.local p, b; red.add.u32 [a], 1;"), 7},
        {KERNEL(LOCAL "isspacep.local p, a; @!p red.add.u32 [a], 1;"), 0},
        {KERNEL(LOCAL "ld.param.u64 a, [p]; red.add.u32 [a], 1;"), 0},
        {KERNEL(LOCAL "ld.u64 b, [a]; red.add.u32 [b], 1;"), 0},
        {KERNEL(LOCAL "sub.u64 b, a, %SP; add.u64 b, g, b; red.add.u32 [b], 1;"), 0},
        {KERNEL(LOCAL "red.add.u64 [g], a;"), 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct code_image image = read_text(cases[i].text);
        if (image.kernels[0].behaviour.local_atomic_line != cases[i].line)
            fail_msg("wanted line %u of %s", cases[i].line, cases[i].text);
        image_close(&image);
    }
}

static void the_quick_test_passes_over_ordinary_code(void **state)
{
    (void)state;
    static const char plain[] =
        KERNEL(LOCAL "atom.add.global.u32 r, [a], 1; bar.red.or.pred p, 0, p;"
                     "atom.shared.cas.b32 r, [a], r, r; setp.eq.s32 p, r, 0;");
    assert_false(ptx_may_have_faults(span_of(plain, strlen(plain))));
    assert_false(ptx_may_have_faults(span_of(NULL, 0)));
}

static void malformed_text_is_explained(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "does not start with .version"},
        {".version 9\n", "line 1: '9' is not a version"},
        {".version 9.0\n.address_size 64", "line 2: expected .target"},
        {HEADER "ret;", "line 4: expected a directive, not 'ret'"},
        {HEADER ".frobnicate;", "expected a known directive"},
        {HEADER "/* never", "line 4: a comment is never closed"},
        {HEADER ".global .b8 x[99999999999][99999999999];", "larger than 1 TiB"},
        {HEADER ".global .b8 x[9999999999] = {1};", "take more than 1 GiB"},
        {HEADER ".global x;", "expected a type"},
        {HEADER ".entry k() { .entry j() { } }", "a '}' is missing"},
        {HEADER ".entry k() { } .entry k() { }", "k is defined twice"},
        {KERNEL("ld.u32 r, [a;"), "line 6: expected a closing bracket, not ';'"},
        {KERNEL("add.u32 r, , r;"), "expected an operand"},
        {KERNEL("mov.b32 r, {.x, h};"), "not '.x'"},
        {KERNEL("ret\x80;"), "stray byte 0x80"},
        {KERNEL(".pragma \"open;\n"), "a string is never closed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(span_of(cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

static void limits_hold(void **state)
{
    (void)state;
    struct text text = {0};
    const char *const units[] = {"{", "mov.u32 r, ((((((((((((((((", "op%d;"};
    const char *const said[] = {"nested more than 256", "closing bracket", "different opcodes"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        text_clear(&text);
        text_puts(&text, HEADER ".entry k() {");
        for (int repeat = 0; repeat < 20000; repeat++)
            text_printf(&text, units[i], repeat);
        assert_refused(text_span(&text), said[i]);
    }
    text_clear(&text);
    text_puts(&text, HEADER ".func f() { } .func busy() {");
    for (int call = 0; call < 20000; call++)
        text_puts(&text, "call f;");
    for (int kernel = 0; kernel < 20000; kernel++)
        text_printf(&text, "} .entry k%d() { call busy;", kernel);
    text_puts(&text, "}");
    assert_refused(text_span(&text), "steps to follow");
    text_close(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(faults_in_compiled_code, "atomic_cases.fatbin"),
        cmocka_unit_test_prestate(faults_in_compiled_code, "atomic_cases12.fatbin"),
        cmocka_unit_test(facts_of_compiled_code),
        cmocka_unit_test(any_spelling_of_an_atomic_is_one_form),
        cmocka_unit_test(directives_and_initialisers),
        cmocka_unit_test(local_addresses_are_followed),
        cmocka_unit_test(the_quick_test_passes_over_ordinary_code),
        cmocka_unit_test(malformed_text_is_explained),
        cmocka_unit_test(limits_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
