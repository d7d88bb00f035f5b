#include <limits.h>
#include <pthread.h>

#include "shim/common/record/escape.h"
#include "shim/common/record/identity.h"
#include "shim/common/record/record.h"
#include "tests/unit/unit.h"

static const struct record_style as_text = {.format = FORMAT_TEXT};
static const struct record_style as_json = {.format = FORMAT_JSONL};
static struct text out;

static struct finding example(void)
{
    static const struct launch launch = {
        .grid = {1, 65536, 1}, .block = {256, 1, 1}, .shared = 128};
    static const struct frame site = {"forward", "/src/ops.cu", 88, "/opt/libops.so", 4096};
    return (struct finding){.rule = RULE_GRID_TOO_LARGE,
                            .severity = SEVERITY_ERROR,
                            .device = "NVIDIA H100",
                            .symbol = "_Z8rms_normILi256EEvPKfPfi",
                            .object = "/opt/libops.so",
                            .api = "cudaLaunchKernel",
                            .launch = &launch,
                            .actual = 65536,
                            .limit = 65535,
                            .count = 1,
                            .message = "grid.y is 65536; the limit is 65535",
                            .effect = "the launch was refused and the kernel did not run",
                            .fix = "put this dimension on grid.x, which allows 2147483647",
                            .stack = &site,
                            .stack_depth = 1};
}

static const char *written(const struct record_style *style, const struct finding *finding)
{
    text_clear(&out);
    record_finding(&out, style, finding);
    return text_string(&out);
}

static void a_finding_reads_as_documented(void **state)
{
    (void)state;
    const struct finding finding = example();
    assert_string_equal(written(&as_text, &finding),
                        "cuvet: error: grid.y is 65536; the limit is 65535 [grid-too-large]\n"
                        "  kernel  rms_norm<256>(float const*, float*, int) in libops.so\n"
                        "  launch  <<<(1, 65536, 1), (256, 1, 1), 128>>> on device 0 "
                        "(NVIDIA H100), from forward() at ops.cu:88\n"
                        "  effect  the launch was refused and the kernel did not run\n"
                        "  fix     put this dimension on grid.x, which allows 2147483647\n");
}

static void a_repeat_and_a_start_take_one_line(void **state)
{
    (void)state;
    struct finding finding = example();
    finding.count = 100;
    assert_string_equal(written(&as_text, &finding),
                        "cuvet: again: 100 times now: rms_norm<256>(float const*, float*, int) "
                        "on NVIDIA H100 [grid-too-large]\n");
    const struct device devices[] = {{.name = "T4"}, {.name = "T4"}, {.name = "L4"}};
    text_clear(&out);
    record_start(&out, &as_text,
                 &(struct start_record){.devices = devices, .device_count = 3, .dry_run = true});
    assert_string_equal(
        out.data,
        "cuvet: start: dry run for 2 x T4, L4; kernels are checked, not executed, "
        "so files that the program writes will hold meaningless values. This is one machine with "
        "all these GPUs; for a verdict on each, use `cuvet check --target`\n");
}

static void only_a_live_call_for_a_target_points_to_check(void **state)
{
    (void)state;
    struct finding finding = example();
    assert_null(strstr(written(&as_json, &finding), "cuvet check"));
    finding.role = ROLE_TARGET;
    assert_contains(written(&as_text, &finding), "launch as made here; cuvet check");
    assert_contains(written(&as_json, &finding), "launch as made here; cuvet check");
    finding.launch = NULL;
    finding.api = NULL;
    assert_null(strstr(written(&as_text, &finding), "cuvet check"));
}

static void times_are_utc(void **state)
{
    (void)state;
    static const struct {
        int64_t ms;
        const char *stamp;
    } times[] = {{0, "\"1970-01-01T00:00:00.000Z\""},
                 {1709251199999, "\"2024-02-29T23:59:59.999Z\""},
                 {4107542400000, "\"2100-03-01T00:00:00.000Z\""},
                 {1798761599001, "\"2026-12-31T23:59:59.001Z\""},
                 {NO_NUMBER, "\"time\":null"}};
    const struct finding finding = example();
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        const struct origin origin = {times[i].ms, "node", 7, NO_NUMBER};
        const struct record_style style = {.format = FORMAT_JSONL, .origin = &origin};
        assert_contains(written(&style, &finding), times[i].stamp);
        assert_contains(out.data, "\"host\":\"node\",\"pid\":7,\"rank\":null");
    }
}

static void any_bytes_are_escaped(void **state)
{
    (void)state;
    /* Controls, a stray byte, an overlong /, a surrogate, C1's CSI, a line separator, then é. */
    const char *name = "\033[2J\n\"\\<\xff\xc0\xaf\xed\xa0\x80\xc2\x9b\xe2\x80\xa8\xc3\xa9\xe2";
    text_clear(&out);
    escape_terminal(&out, name);
    assert_string_equal(out.data, "\\x1b[2J\\x0a\"\\<\\xff\\xc0\\xaf\\xed\\xa0\\x80\\u009b\\u2028"
                                  "\xc3\xa9\\xe2");
    text_clear(&out);
    escape_script(&out, name);
    assert_string_equal(out.data, "\\u001b[2J\\u000a\\\"\\\\\\u003c\\\\xff\\\\xc0\\\\xaf\\\\xed"
                                  "\\\\xa0\\\\x80\\u009b\\u2028\xc3\xa9\\\\xe2");
}

static const char *demangled(const char *symbol)
{
    text_clear(&out);
    record_demangle(&out, symbol);
    return text_string(&out);
}

static void *demangle_in_thread(void *symbol)
{
    demangled(symbol);
    return NULL;
}

static void long_names_demangle_on_the_smallest_stack(void **state)
{
    (void)state;
    struct text symbol = {0};
    text_puts(&symbol, "_Z1kI");
    for (size_t i = 0; i < 200; i++)
        text_puts(&symbol, "20a_rather_long_name_xI");
    text_puts(&symbol, "i");
    for (size_t i = 0; i < 200; i++)
        text_puts(&symbol, "E");
    text_puts(&symbol, "Evv");
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN), 0);
    assert_int_equal(pthread_create(&thread, &attributes, demangle_in_thread, symbol.data), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_contains(out.data, "k<a_rather_long_name_x<a_rather_long_name_x<");
    text_close(&symbol);
}

static void what_cannot_be_demangled_stays_as_it_is(void **state)
{
    (void)state;
    assert_string_equal(demangled("triton_poi_0"), "triton_poi_0");
    assert_string_equal(demangled("_Z9cut"), "_Z9cut");
    assert_string_equal(demangled("__nv_static_25__1a2b3c4d_4_a_cu_5e6f7a8b__Z1kPf"), "k(float*)");

    /* Each parameter holds the one before it twice. */
    struct text symbol = {0};
    text_puts(&symbol, "_Z1f1aIiiE");
    for (const char *at = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *at; at++)
        text_printf(&symbol, "S_IS%c_S%c_E", *at, *at);
    assert_string_equal(demangled(symbol.data), symbol.data);

    for (size_t length = 2000; length < 100000; length += length / 4) {
        text_clear(&symbol);
        text_puts(&symbol, "_Z1f");
        for (size_t i = 0; i < length; i++)
            text_puts(&symbol, "P");
        text_puts(&symbol, "i");
        assert_string_equal(demangled(symbol.data), symbol.data);
    }
    text_close(&symbol);
}

static uint64_t identity(const char *kernel, const char *object)
{
    struct finding finding = example();
    finding.kernel = kernel;
    finding.object = object;
    return identity_of(&finding);
}

static void an_identity_survives_rebuilds_and_moves(void **state)
{
    (void)state;
    static const char *const same[][4] = {
        {"k()", "/a/libops.so.1.2", "k()", "b/libops.so"},
        {"k()", "libops-0123abcd.so.12", "k()", "libops-89ef4567.so.13"},
        {"k()", "_C.cpython-311-x86_64-linux-gnu.so", "k()", "_C.abi3.so"},
        {"_INTERNAL_1a2b3c4d_4_a_cu_5e6f7a8b::k()", "app", "_INTERNAL_99_4_a_cu_77::k()", "app"},
        {"cub::CUB_200800_SM_750::k()", "app", "cub::CUB_200802_SM_750_900::k()", "app"},
        {"k\xff", "app", "k\\xff", "app"},
        {NULL, "app", "rms_norm<256>(float const*, float*, int)", "app"}};
    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_int_equal(identity(same[i][0], same[i][1]), identity(same[i][2], same[i][3]));
    assert_int_not_equal(identity("k<1>()", "app"), identity("k<2>()", "app"));
    assert_int_not_equal(identity("k()", "liba.so"), identity("k()", "libb.so"));
    assert_int_not_equal(identity("k()", "k.sm_80.cubin"), identity("k()", "k.sm_90.cubin"));

    struct finding a = example();
    struct finding b = example();
    b.actual = 70000;
    b.message = "another size";
    b.device_number = 3;
    b.stack_depth = 0;
    assert_int_equal(identity_of(&a), identity_of(&b));
    a.rule = b.rule = RULE_UNCHECKED;
    assert_int_not_equal(identity_of(&a), identity_of(&b));
    a.message = "cannot read /opt/a/libx.so today";
    b.message = "cannot read lib/libx.so today";
    assert_int_equal(identity_of(&a), identity_of(&b));
    b.device = "T4";
    assert_int_not_equal(identity_of(&a), identity_of(&b));
}

static void a_log_line_gives_its_identity(void **state)
{
    (void)state;
    const struct finding finding = example();
    uint64_t found = 0;
    const char *id = strstr(written(&as_json, &finding), "\"id\":\"");
    assert_true(identity_parse(id + 6, &found));
    assert_int_equal(found, identity_of(&finding));
    assert_false(identity_parse("01234", &found));
    assert_false(identity_parse("0123456789abcdef0", &found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_reads_as_documented),
        cmocka_unit_test(a_repeat_and_a_start_take_one_line),
        cmocka_unit_test(only_a_live_call_for_a_target_points_to_check),
        cmocka_unit_test(times_are_utc),
        cmocka_unit_test(any_bytes_are_escaped),
        cmocka_unit_test(long_names_demangle_on_the_smallest_stack),
        cmocka_unit_test(what_cannot_be_demangled_stays_as_it_is),
        cmocka_unit_test(an_identity_survives_rebuilds_and_moves),
        cmocka_unit_test(a_log_line_gives_its_identity),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    text_close(&out);
    return failures;
}
