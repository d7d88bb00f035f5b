#include <cuda.h>

#include "policy/rules/driver_log.h"
#include "policy/rules/failure.h"
#include "tests/unit/unit.h"

/* In the form that driver 580 writes. Thread 8's line comes between two of thread 7's. */
static const char log_text[] =
    "[10:54:13.359][7][CUDA][E] An older refusal\n"
    "[10:54:13.359][7][CUDA][E] Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuLaunchKernel\n"
    "[10:54:13.373][7][CUDA][E] First\n"
    "[10:54:13.373][8][CUDA][E] Another thread's\n"
    "[10:54:13.373][7][CUDA][E] Second\n"
    "[10:54:13.373][7][CUDA][E] Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuLaunchKernel_ptsz\n"
    "[10:54:13.445][7][CUDA][E] Returning 2 (CUDA_ERROR_OUT_OF_MEMORY) from cuCtxSetLimit\n";

static void assert_explanation(const char *log, const char *api, int32_t status, const char *wanted)
{
    struct text text = {0};
    driver_log_explanation(&text, log, api, status);
    assert_string_equal(text_string(&text), wanted);
    text_close(&text);
}

static void only_the_calls_own_lines_are_quoted(void **state)
{
    (void)state;
    assert_explanation(log_text, "cuLaunchKernel", 1, "First; Second");
    assert_explanation(log_text, "cuCtxSetLimit", 2, "");
    assert_explanation(log_text, "cuLaunchKernel", 2, "");
    assert_explanation(log_text, "cuMemsetD8", 1, "");
    assert_explanation("", "cuMemsetD8", 1, "");
    assert_explanation("\n\n[[]\n[1][2", "cuMemsetD8", 1, "");
}

static enum rule_id rule_for(const char *api, int32_t status)
{
    static struct verdicts verdicts;
    const struct failure failure = {api, status, "NAME", "text"};
    verdicts.count = 0;
    if (failure_kind_of(status) == FAILURE_OTHER || failure_is_probe(&failure))
        return RULE_COUNT;
    failure_judge(&failure, 1 << 20, &verdicts);
    assert_true(verdicts.count == 1 && verdicts.items->fix[0]);
    return verdicts.items->rule;
}

static void each_kind_of_code_has_its_rule(void **state)
{
    (void)state;
    assert_int_equal(rule_for("cuCtxCreate", CUDA_ERROR_OUT_OF_MEMORY), RULE_INIT_FAILED);
    assert_int_equal(rule_for("cuModuleLoadData", CUDA_ERROR_OUT_OF_MEMORY), RULE_ALLOC_FAILED);
    assert_int_equal(rule_for("cuFuncLoad", CUDA_ERROR_NO_BINARY_FOR_GPU), RULE_NO_KERNEL_IMAGE);
    assert_int_equal(rule_for("cuIpcGetMemHandle", CUDA_ERROR_NOT_SUPPORTED),
                     RULE_UNEXPLAINED_FAILURE);
    assert_int_equal(rule_for("cuIpcGetMemHandle", CUDA_ERROR_INVALID_VALUE), RULE_COUNT);
    assert_int_equal(rule_for("cuMemAdvise", CUDA_ERROR_NOT_SUPPORTED), RULE_COUNT);
    assert_int_equal(rule_for("cuCtxEnablePeerAccess", CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED),
                     RULE_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_calls_own_lines_are_quoted),
                                       cmocka_unit_test(each_kind_of_code_has_its_rule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
