/* The names that findings show, and what a library kernel's name tells. */
#include "policy/rules/library_types.h"
#include "shim/common/record/short_name.h"
#include "tests/unit/unit.h"

static void a_name_loses_only_what_it_must(void **state)
{
    (void)state;
    static const char name[] = "ns::(anonymous namespace)::fill<4, ns::Op<c10::Half>, "
                               "std::array<char*, 1ul> >(int, ns::Op<c10::Half>)";
    static const struct {
        const char *name;
        size_t width;
        const char *wanted;
    } cases[] = {
        {name, 200, name},
        {name, 70, "ns::fill<4, ns::Op<c10::Half>, std::array<char*, 1ul>>(...)"},
        {name, 50, "ns::fill<4, Op<Half>, array<char*, 1ul>>(...)"},
        {name, 42, "ns::fill<4, Op<...>, array<...>>(...)"},
        {name, 20, "ns::fill<...>(...)"},
        {name, 1, "fill<...>(...)"},
        {"a::operator<(a const&, a const&)", 20, "a::operator<(...)"},
        {"open<never closed", 5, "open<...>"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text out = {0};
        short_name(&out, cases[i].name, cases[i].width);
        assert_string_equal(text_string(&out), cases[i].wanted);
        text_close(&out);
    }
}

static void only_a_product_in_fp8_needs_fp8(void **state)
{
    (void)state;
    assert_int_equal(library_kernel_type("nvjet_sm90_qqhsh_64x8_128x16_4x1_v_bz_TNT"), TYPE_FP8);
    assert_int_equal(library_kernel_type("nvjet_qrtst_128x128_128x6_h_bz_TNT"), TYPE_FP8);
    assert_int_equal(library_kernel_type("sm90_xmma_gemm_e4m3f16_e4m3f32_f32_tn_n"), TYPE_FP8);
    assert_int_equal(library_kernel_type("nvjet_sm90_hsh_64x8_64x16_4x1_v_bz_TNT"), TYPE_ORDINARY);
    assert_int_equal(library_kernel_type("nvjet_"), TYPE_ORDINARY);
    assert_int_equal(library_kernel_type("_ZN2at6native4copyIN3c1013Float8_e4m3fnEEEvv"),
                     TYPE_ORDINARY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_name_loses_only_what_it_must),
                                       cmocka_unit_test(only_a_product_in_fp8_needs_fp8)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
