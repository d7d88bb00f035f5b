/*
 * Judges each case of a recording from tests/gpu/record_verdicts.py, read from stdin. Prints
 * "DRIVER-STATUS OUR-STATUS RULE,RULE... LINE" for each; the test compares.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy/rules/launch.h"
#include "policy/rules/launch_judge.h"

static int64_t number(char **cursor)
{
    return strtoll(*cursor, cursor, 10);
}

static struct extent extent(char **cursor)
{
    struct extent result;
    result.x = (uint32_t)number(cursor);
    result.y = (uint32_t)number(cursor);
    result.z = (uint32_t)number(cursor);
    return result;
}

static bool skip_word(char **cursor, const char *wanted)
{
    *cursor += strspn(*cursor, " ");
    const bool matches = wanted && strncmp(*cursor, wanted, strlen(wanted)) == 0;
    if (matches || !wanted)
        *cursor += strcspn(*cursor, " ");
    return matches;
}

static void read_device(char *cursor, struct device *device)
{
    device_for_arch((int32_t)number(&cursor), device);
    device->sm_count = number(&cursor);
    device->total_memory = number(&cursor);
    device->cooperative_launch = 1;
}

static void read_kernel(char *cursor, struct kernel_facts *kernel)
{
    *kernel = kernel_facts_unknown();
    kernel->registers = number(&cursor);
    kernel->static_shared = number(&cursor);
    kernel->local_bytes = number(&cursor);
    kernel->max_threads = number(&cursor);
    kernel->max_cluster = number(&cursor);
    kernel->required_block = extent(&cursor);
    kernel->required_cluster = extent(&cursor);
    kernel->needs_cluster = number(&cursor);
    kernel->blocks_are_clusters = number(&cursor);
}

static void judge_launch(char **cursor, const struct device *device, struct kernel_facts kernel,
                         bool graph_node, struct verdicts *verdicts)
{
    struct launch launch = {.graph_node = graph_node};
    kernel.dynamic_shared_limit = number(cursor);
    kernel.large_clusters_allowed = number(cursor);
    launch.grid = extent(cursor);
    launch.block = extent(cursor);
    launch.cluster = extent(cursor);
    launch.cooperative = number(cursor);
    launch.shared = (uint64_t)number(cursor);
    launch_judge(device, &kernel, &launch, verdicts);
}

int main(void)
{
    static struct kernel_facts kernels[256];
    size_t kernel_count = 0;
    struct device device = {0};
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        char *cursor = line;
        if (skip_word(&cursor, "device")) {
            read_device(cursor, &device);
            continue;
        }
        if (skip_word(&cursor, "kernel") && kernel_count < COUNT_OF(kernels)) {
            read_kernel(cursor, &kernels[kernel_count++]);
            continue;
        }
        const bool opt_in = strncmp(cursor, "optin", 5) == 0;
        skip_word(&cursor, NULL);
        skip_word(&cursor, NULL);
        const bool graph_node = skip_word(&cursor, "node");
        if (!opt_in && !graph_node)
            skip_word(&cursor, NULL);
        const size_t index = (size_t)number(&cursor);
        if (index >= kernel_count)
            return 2;
        struct verdicts verdicts = {0};
        if (opt_in)
            launch_judge_opt_in(&device, &kernels[index], number(&cursor), &verdicts);
        else
            judge_launch(&cursor, &device, kernels[index], graph_node, &verdicts);
        printf("%" PRId64 " %d ", number(&cursor), verdicts_status(&verdicts));
        /* A warning makes no claim about what the driver answers. */
        for (size_t i = 0; i < verdicts.count; i++) {
            if (rules[verdicts.items[i].rule].severity != SEVERITY_WARNING)
                printf("%s,", rules[verdicts.items[i].rule].id);
        }
        printf("- %s", line);
    }
    return 0;
}
