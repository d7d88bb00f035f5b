#include "shim/preload/results/python_loop.h"
#include "tests/unit/unit.h"

/* The line that is asked for holds "read()". */
static enum loop_kind kind_at_read(const char *source)
{
    int32_t line = 1;
    for (const char *at = source; at < strstr(source, "read()"); at++)
        line += *at == '\n';
    return python_loop_at(source, line);
}

static void test_kinds(void **state)
{
    (void)state;
    static const struct {
        enum loop_kind kind;
        const char *source;
    } cases[] = {
        {LOOP_NONE, "read()"},
        {LOOP_NONE, "while a:\n    b()\nread()\n"},
        {LOOP_NONE, "while a:\n    def f():\n        read()\n"},
        {LOOP_NONE, "if a:\n    while b:\n        c()\nelse:\n    read()\n"},
        {LOOP_NONE, "while_loading = f(\n    read())\n"},
        {LOOP_BOUNDED, "for i in range(9):\r\n\r\n# while x:\r\n\tif i:\r\n\t\tread()\r\n"},
        {LOOP_BOUNDED, "def f():\n    for i in range(9): read()\n"},
        {LOOP_OPEN, "for i in itertools.count():\n    read()\n"},
        {LOOP_OPEN, "while True:  # ever\n    for x in y:\n        read()\n"},
        {LOOP_OPEN, "while (\n    a\n):\n    read()\n"},
        {LOOP_OPEN, "while a:\n    s = \"\"\"\ntext\n\"\"\"\n    read()\n"},
        {LOOP_CONDITION, "while not read():\n    pass\n"},
        {LOOP_CONDITION, "for i in x:\n    while (\n        a and\n        read()\n    ):\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (kind_at_read(cases[i].source) != cases[i].kind)
            fail_msg("wrong kind for: %s", cases[i].source);
}

static void test_a_line_that_the_file_lacks(void **state)
{
    (void)state;
    assert_int_equal(python_loop_at("for i in x:\n", 9), LOOP_OPEN);
    assert_int_equal(python_loop_at("", 0), LOOP_OPEN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_kinds),
                                       cmocka_unit_test(test_a_line_that_the_file_lacks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
