#include "shim/preload/cache/kernel_table.h"
#include "tests/unit/unit.h"

enum {
    KERNELS = 3000,
    DEVICES = 2
};

static size_t released;

/* Some pairs of handles share their low half. */
static const void *handle_of(size_t kernel)
{
    return (const void *)(UINT64_C(0x550000000000) + (kernel % 2 << 32) + kernel / 2 * 0x8610);
}

static uint32_t mark_of(size_t kernel, int32_t device)
{
    return (uint32_t)(kernel * DEVICES + (size_t)device + 1);
}

static void add(struct kernel_table *table, size_t kernel, int32_t device)
{
    const uint32_t mark = mark_of(kernel, device);
    assert_null(kernel_table_find(table, handle_of(kernel), device)->state);
    assert_true(
        kernel_table_add(table, handle_of(kernel), device, (struct kernel_state *)(uintptr_t)mark));
    kernel_table_set_envelope(table, handle_of(kernel), device,
                              (struct envelope){.max_shared = mark});
}

static void release(struct kernel_state *state)
{
    assert_non_null(state);
    released++;
}

static void any_order_of_launches_finds_the_right_slot(void **state)
{
    (void)state;
    struct kernel_table table;
    assert_true(kernel_table_open(&table));
    uint64_t seed = 1;
    for (size_t life = 1; life <= 2; life++) {
        for (size_t i = 0; i < (size_t)KERNELS * DEVICES; i++)
            add(&table, i % KERNELS, (int32_t)(i / KERNELS));
        size_t kernel = 0;
        for (size_t i = 0; i < 200000; i++) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            const size_t dice = seed >> 33;
            const int32_t device = dice % 7 == 0;
            kernel = (dice % 4 ? kernel + 1 : dice / 4) % KERNELS;
            const struct kernel_slot *slot =
                kernel_table_find_launched(&table, handle_of(kernel), device);
            assert_int_equal((uintptr_t)slot->state, mark_of(kernel, device));
            assert_int_equal(slot->envelope.max_shared, mark_of(kernel, device));
            if (dice % 11 == 0)
                assert_null(kernel_table_find_launched(&table, dice % 2 ? NULL : &table, 0)->state);
        }
        kernel_table_clear(&table, release);
        assert_int_equal(released, life * KERNELS * DEVICES);
        for (size_t i = 0; i <= table.mask; i++)
            assert_true(!table.hashed[i].state && !table.in_order[i / 2].state);
    }
    kernel_table_close(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_of_launches_finds_the_right_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
