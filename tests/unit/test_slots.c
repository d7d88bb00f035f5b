#include "shim/preload/calls/slots.h"
#include "tests/unit/unit.h"

enum {
    KERNELS = 3000,
    DEVICES = 2
};

/* Some pairs of handles share their low half, and so their tag. */
static const void *handle_of(size_t kernel)
{
    return (const void *)(UINT64_C(0x550000000000) + (kernel % 2 << 32) + kernel / 2 * 0x8610);
}

static uint32_t mark_of(size_t kernel, int32_t device)
{
    return (uint32_t)(kernel * DEVICES + (size_t)device + 1);
}

static void add(struct slots *slots, size_t kernel, int32_t device)
{
    const uint32_t mark = mark_of(kernel, device);
    assert_null(slots_find(slots, handle_of(kernel), device)->sight);
    assert_true(slots_add(slots, handle_of(kernel), device, (struct sight *)(uintptr_t)mark));
    slots_set_bounds(slots, handle_of(kernel), device, (struct bounds){.max_shared = mark});
}

/* Whether it was found on the trail. */
static bool follow(struct slots *slots, size_t kernel, int32_t device)
{
    const struct slot *slot = slots_follow(slots, handle_of(kernel), device);
    assert_int_equal((uintptr_t)slot->sight, mark_of(kernel, device));
    assert_int_equal(slot->bounds.max_shared, mark_of(kernel, device));
    return slot >= slots->trail;
}

static void any_order_of_launches_finds_the_right_slot(void **state)
{
    (void)state;
    struct slots slots;
    assert_true(slots_open(&slots));
    uint64_t seed = 1;
    for (size_t life = 0; life < 2; life++) {
        for (size_t i = 0; i < (size_t)KERNELS * DEVICES; i++)
            add(&slots, i % KERNELS, (int32_t)(i / KERNELS));
        size_t kernel = 0;
        for (size_t i = 0; i < 200000; i++) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            const size_t dice = seed >> 33;
            kernel = (dice % 4 ? kernel + 1 : dice / 4) % KERNELS;
            follow(&slots, kernel, dice % 7 == 0);
            if (dice % 11 == 0)
                assert_null(slots_follow(&slots, dice % 2 ? NULL : &slots, 0)->sight);
        }
        slots_clear(&slots);
        for (const struct slot *slot = slots.table; slot < slots.trail + KERNELS; slot++)
            assert_null(slot->sight);
    }
    slots_close(&slots);
}

static void a_repeated_step_stays_on_the_trail(void **state)
{
    (void)state;
    struct slots slots;
    assert_true(slots_open(&slots));
    for (size_t kernel = 0; kernel < KERNELS; kernel++)
        add(&slots, kernel, 0);
    size_t misses = 0;
    for (size_t kernel = 1; kernel < KERNELS; kernel++) {
        misses += !follow(&slots, kernel, 0);
        if (kernel % 3 == 0)
            follow(&slots, 0, 0);
    }
    assert_in_range(misses, 1, 2);
    /* A null handle matches the empty slot at the trail's end, and must not walk past it. */
    for (size_t i = 0; i < (size_t)KERNELS * 4; i++) {
        assert_null(slots_follow(&slots, NULL, 0)->sight);
        assert_true(slots.expected <= slots.trail + KERNELS);
    }
    slots_close(&slots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_of_launches_finds_the_right_slot),
        cmocka_unit_test(a_repeated_step_stays_on_the_trail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
