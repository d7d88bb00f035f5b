/* The rules on the shape of the grid and the block. */
#include "policy/device/occupancy.h"
#include "policy/rules/launch_parts.h"
#include "policy/rules/overflow.h"

static bool check_filled(const char *name, struct extent extent, struct verdicts *verdicts)
{
    for (size_t axis = 0; axis < 3; axis++) {
        if (extent_axis(extent, axis) != 0)
            continue;
        struct verdict *verdict =
            verdicts_add(verdicts, RULE_EMPTY_LAUNCH, CUDA_ERROR_INVALID_VALUE, 0, 1,
                         "%s.%c is 0; unless this launch is checked, its error stays pending and "
                         "will surface at a later call",
                         name, "xyz"[axis]);
        verdict_fix(verdict,
                    "skip the launch when the input is empty; without the source, do not "
                    "pass this program an empty input. If the input is not empty, the size "
                    "overflowed to 0 in 32 bits, or a division rounded it down");
        return false;
    }
    return true;
}

bool rule_empty_block(const struct launch_case *at, struct verdicts *verdicts)
{
    return check_filled("block", at->launch->block, verdicts);
}

bool rule_empty_grid(const struct launch_case *at, struct verdicts *verdicts)
{
    return check_filled("grid", at->launch->grid, verdicts);
}

/* Adds a verdict for the first axis that is over its limit, and says which that was. */
static struct verdict *check_axes(enum rule_id rule, const char *name, struct extent extent,
                                  const int64_t limits[3], size_t *axis, struct verdicts *verdicts)
{
    for (*axis = 0; *axis < 3; ++*axis) {
        const int64_t value = extent_axis(extent, *axis);
        if (known(limits[*axis]) && value > limits[*axis])
            return verdicts_add(verdicts, rule, CUDA_ERROR_INVALID_VALUE, value, limits[*axis],
                                "%s.%c is %" PRId64 "; the limit is %" PRId64, name, "xyz"[*axis],
                                value, limits[*axis]);
    }
    if (!known(limits[0]) || !known(limits[1]) || !known(limits[2]))
        verdicts_add_unknown(verdicts, rule, "the device's limit");
    return NULL;
}

bool rule_grid_too_large(const struct launch_case *at, struct verdicts *verdicts)
{
    const struct device *device = at->device;
    const int64_t limits[] = {device->max_grid_x, device->max_grid_y, device->max_grid_z};
    size_t axis;
    struct verdict *verdict =
        check_axes(RULE_GRID_TOO_LARGE, "grid", at->launch->grid, limits, &axis, verdicts);
    if (!verdict)
        return true;
    if (verdict->actual > INT32_MAX)
        verdict_fix(verdict,
                    "as an int this is %" PRId64 ": look for an overflow; if the size is meant, "
                    "launch fewer blocks and loop inside the kernel",
                    verdict->actual - (INT64_C(1) << 32));
    else if (axis > 0)
        verdict_fix(verdict,
                    "put this dimension on grid.x, which allows %" PRId64 "; without the source, "
                    "split the input, since every GPU has this limit",
                    device->max_grid_x);
    else
        verdict_fix(verdict, "launch fewer blocks and loop inside the kernel");
    return false;
}

bool rule_block_too_large(const struct launch_case *at, struct verdicts *verdicts)
{
    const struct device *device = at->device;
    const int64_t limits[] = {device->max_block_x, device->max_block_y, device->max_block_z};
    const int64_t threads = extent_volume(at->launch->block);
    size_t axis;
    struct verdict *verdict =
        check_axes(RULE_BLOCK_TOO_LARGE, "block", at->launch->block, limits, &axis, verdicts);
    if (!verdict && !known(device->threads_per_block))
        verdicts_add_unknown(verdicts, RULE_BLOCK_TOO_LARGE, "the device's limit");
    else if (!verdict && threads > device->threads_per_block)
        verdict = verdicts_add(verdicts, RULE_BLOCK_TOO_LARGE, CUDA_ERROR_INVALID_VALUE, threads,
                               device->threads_per_block,
                               "the block has %" PRId64 " threads; the limit is %" PRId64, threads,
                               device->threads_per_block);
    if (!verdict)
        return true;
    overflow_note(verdict, (uint64_t)verdict->actual);
    if (threads <= device->threads_per_block)
        verdict_fix(verdict, "put this dimension on block.x, which allows %" PRId64, limits[0]);
    else
        verdict_fix(verdict,
                    "launch more blocks of at most %" PRId64 " threads; no GPU takes larger ones",
                    launch_thread_limit(device, at->kernel));
    return false;
}

bool rule_launch_bounds(const struct launch_case *at, struct verdicts *verdicts)
{
    const struct kernel_facts *kernel = at->kernel;
    const struct extent block = at->launch->block;
    const int64_t threads = extent_volume(block);
    /* A block of one thread asks for the shape that the kernel requires. */
    if (extent_given(kernel->required_block) && threads != 1 &&
        !extent_equal(block, kernel->required_block)) {
        struct verdict *verdict = verdicts_add(
            verdicts, RULE_LAUNCH_BOUNDS, CUDA_ERROR_INVALID_VALUE, threads,
            extent_volume(kernel->required_block),
            "the block is " EXTENT_FORMAT "; the kernel was compiled for exactly " EXTENT_FORMAT,
            EXTENT_VALUES(block), EXTENT_VALUES(kernel->required_block));
        verdict_fix(verdict, "launch it with the block " EXTENT_FORMAT,
                    EXTENT_VALUES(kernel->required_block));
        return false;
    }
    if (kernel->max_threads <= 0 || threads <= kernel->max_threads)
        return true;
    struct verdict *verdict = verdicts_add(
        verdicts, RULE_LAUNCH_BOUNDS, CUDA_ERROR_INVALID_VALUE, threads, kernel->max_threads,
        "the block has %" PRId64 " threads; the kernel's __launch_bounds__ allow %" PRId64, threads,
        kernel->max_threads);
    verdict_fix(verdict, "launch at most %" PRId64 " threads a block, or raise the bound",
                kernel->max_threads);
    return false;
}

bool rule_registers(const struct launch_case *at, struct verdicts *verdicts)
{
    const struct device *device = at->device;
    const int64_t registers = at->kernel->registers;
    const int64_t threads = launch_threads(at->kernel, at->launch);
    const int64_t largest =
        occupancy_largest_block(device, known(registers) ? registers : REGISTERS_PER_THREAD);
    if (threads <= largest)
        return true;
    if (!known(largest) || !known(registers)) {
        /* The compiler keeps the registers within what the kernel's own bounds need. */
        if (at->kernel->max_threads <= 0 && !extent_given(at->kernel->required_block))
            verdicts_add_unknown(verdicts, RULE_REGISTERS,
                                 known(registers) ? "the device's register file"
                                                  : "the kernel's register count on this device");
        return true;
    }
    const int64_t needed = occupancy_block_registers(device, threads, registers);
    struct verdict *verdict = verdicts_add(
        verdicts, RULE_REGISTERS, at->launch->graph_node ? 0 : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        needed, device->registers_per_block,
        "%" PRId64 " threads of %" PRId64 " registers take %" PRId64 " once rounded up; the limit "
        "is %" PRId64 " a block (memory is not the cause)",
        threads, registers, needed, device->registers_per_block);
    if (at->kernel->is_estimate)
        verdict_say(verdict,
                    "; the count is an estimate, since the driver compiles this PTX itself");
    verdict_fix(verdict,
                "launch at most %" PRId64 " threads a block, or mark the kernel "
                "__launch_bounds__(%" PRId64 ") so that it is compiled to fit",
                largest, threads);
    return false;
}

int64_t launch_threads(const struct kernel_facts *kernel, const struct launch *launch)
{
    const int64_t threads = extent_volume(launch->block);
    return threads == 1 && extent_given(kernel->required_block)
               ? extent_volume(kernel->required_block)
               : threads;
}

int64_t launch_thread_limit(const struct device *device, const struct kernel_facts *kernel)
{
    int64_t limit = known(device->threads_per_block) ? device->threads_per_block : 1024;
    const int64_t by_registers = occupancy_largest_block(device, kernel->registers);
    if (known(by_registers))
        limit = min64(limit, by_registers);
    return kernel->max_threads > 0 ? min64(limit, kernel->max_threads) : limit;
}
