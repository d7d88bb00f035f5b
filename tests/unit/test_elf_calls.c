/* Both programs hold a static runtime's cudaGetDeviceProperties. One of them calls it. */
#include <stdio.h>
#include <stdlib.h>

#include "shim/common/binary/elf_calls.h"
#include "tests/unit/unit.h"

static bool calls(const char *program, const char *function)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("CUVET_PROGRAMS") ?: "build/programs", program);
    struct elf_copy copy = {0};
    assert_true(elf_copy_open(path, &copy, NULL));
    const bool found = elf_calls_function(&copy, function);
    elf_copy_close(&copy);
    return found;
}

static void only_a_function_that_is_called_counts(void **state)
{
    (void)state;
    assert_true(calls("adapting_static_asking", "cudaGetDeviceProperties"));
    assert_false(calls("adapting_static", "cudaGetDeviceProperties"));
    assert_true(calls("adapting_static", "cudaMemGetInfo"));
    assert_false(calls("adapting_shared", "cudaGetDeviceProperties"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_function_that_is_called_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
