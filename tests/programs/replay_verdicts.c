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
#include "policy/rules/stack.h"
#include "policy/rules/tensor_map.h"
#include "policy/rules/texture.h"

#define ALLOCATION (UINT64_C(1) << 40)

static int64_t number(char **cursor)
{
    return (int64_t)strtoull(*cursor, cursor, 10);
}

static struct extent extent(char **cursor)
{
    struct extent result;
    result.x = (uint32_t)number(cursor);
    result.y = (uint32_t)number(cursor);
    result.z = (uint32_t)number(cursor);
    return result;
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

/* What the lines so far have said. */
struct recording {
    struct device device;
    struct kernel_facts kernels[256];
    size_t kernel_count;
    bool lost_stacks; /* a driver that fails to grow them has already freed the old ones */
};

/* Each reads a case from after its FORM up to its STATUS. */
typedef void replay(char **cursor, const char *form, struct recording *recording,
                    struct verdicts *verdicts);

static struct kernel_facts kernel_of(char **cursor, const struct recording *recording)
{
    const size_t index = (size_t)number(cursor);
    if (index >= recording->kernel_count)
        exit(2);
    return recording->kernels[index];
}

static void read_launch(char **cursor, const struct recording *recording,
                        struct kernel_facts *kernel, struct launch *launch)
{
    *kernel = kernel_of(cursor, recording);
    kernel->dynamic_shared_limit = number(cursor);
    kernel->large_clusters_allowed = number(cursor);
    launch->grid = extent(cursor);
    launch->block = extent(cursor);
    launch->cluster = extent(cursor);
    launch->cooperative = number(cursor);
    launch->shared = (uint64_t)number(cursor);
}

static void replay_launch(char **cursor, const char *form, struct recording *recording,
                          struct verdicts *verdicts)
{
    struct kernel_facts kernel;
    struct launch launch = {.graph_node = strcmp(form, "node") == 0};
    read_launch(cursor, recording, &kernel, &launch);
    launch_judge(&recording->device, &kernel, &launch, verdicts);
}

static void replay_opt_in(char **cursor, const char *form, struct recording *recording,
                          struct verdicts *verdicts)
{
    char *index = (char *)form; /* such a line has no FORM */
    const struct kernel_facts kernel = kernel_of(&index, recording);
    launch_judge_opt_in(&recording->device, &kernel, number(cursor), verdicts);
}

/* The driver's count of clusters is used only for a part of the device, whose layout varies. */
static void replay_group(char **cursor, const char *form, struct recording *recording,
                         struct verdicts *verdicts)
{
    struct kernel_facts kernel;
    struct launch launch = {.graph_node = strncmp(form, "set-", 4) == 0};
    read_launch(cursor, recording, &kernel, &launch);
    launch.preferred_cluster = extent(cursor);
    struct launch_place place =
        strcmp(form, "instantiated") == 0 ? LAUNCH_IN_GRAPH : LAUNCH_ANYWHERE;
    place.sm_count = number(cursor);
    const int64_t clusters = number(cursor);
    if (place.sm_count < recording->device.sm_count && clusters >= 0)
        place.clusters = clusters;
    launch_judge_at(&recording->device, &kernel, &launch, &place, verdicts);
}

static void replay_stack(char **cursor, const char *form, struct recording *recording,
                         struct verdicts *verdicts)
{
    const int64_t bytes = number(cursor);
    const int64_t held = stack_reservation(&recording->device, number(cursor));
    const int64_t available = number(cursor) + (recording->lost_stacks ? 0 : held);
    number(cursor);
    stack_judge(&recording->device, strcmp(form, "limit") == 0 ? STACK_LIMIT : STACK_OF_KERNEL,
                (uint64_t)bytes, available, verdicts);
    const long status = strtol(*cursor, NULL, 10);
    if (status != CUDA_ERROR_INVALID_VALUE)
        recording->lost_stacks = status == CUDA_ERROR_OUT_OF_MEMORY;
}

#define READ_ARRAY(cursor, array)                                                                  \
    for (size_t i = 0; i < COUNT_OF(array); i++)                                                   \
    (array)[i] = (__typeof__(*(array)))number(cursor)

static void replay_map(char **cursor, enum tensor_map_form form, const struct device *device,
                       struct verdicts *verdicts)
{
    cuuint64_t sizes[5], strides[4];
    cuuint32_t steps[5], box[5];
    int corners[6];
    struct tensor_map map = {.form = form,
                             .sizes = sizes,
                             .strides = strides,
                             .steps = steps,
                             .box = box,
                             .lower = corners,
                             .upper = corners + 3};
    map.type = (CUtensorMapDataType)number(cursor);
    map.rank = (uint32_t)number(cursor);
    map.address = ALLOCATION + (uint64_t)number(cursor);
    map.interleave = (CUtensorMapInterleave)number(cursor);
    map.swizzle = (CUtensorMapSwizzle)number(cursor);
    map.promotion = (CUtensorMapL2promotion)number(cursor);
    map.fill = (CUtensorMapFloatOOBfill)number(cursor);
    READ_ARRAY(cursor, sizes);
    READ_ARRAY(cursor, strides);
    READ_ARRAY(cursor, steps);
    if (form == TENSOR_MAP_TILED) {
        READ_ARRAY(cursor, box);
    } else {
        READ_ARRAY(cursor, corners);
        box[0] = (uint32_t)number(cursor);
        map.pixels = (uint32_t)number(cursor);
    }
    tensor_map_judge(device, &map, verdicts);
}

static void replay_tiled(char **cursor, const char *form, struct recording *recording,
                         struct verdicts *verdicts)
{
    (void)form;
    replay_map(cursor, TENSOR_MAP_TILED, &recording->device, verdicts);
}

static void replay_im2col(char **cursor, const char *form, struct recording *recording,
                          struct verdicts *verdicts)
{
    replay_map(cursor, strcmp(form, "wide") == 0 ? TENSOR_MAP_IM2COL_WIDE : TENSOR_MAP_IM2COL,
               &recording->device, verdicts);
}

static void replay_address(char **cursor, const char *form, struct recording *recording,
                           struct verdicts *verdicts)
{
    (void)form;
    const struct tensor_map map = {.form = TENSOR_MAP_NEW_ADDRESS,
                                   .address = ALLOCATION + (uint64_t)number(cursor)};
    tensor_map_judge(&recording->device, &map, verdicts);
}

static void replay_array(char **cursor, const char *form, struct recording *recording,
                         struct verdicts *verdicts)
{
    uint64_t n[7];
    READ_ARRAY(cursor, n);
    const CUDA_ARRAY3D_DESCRIPTOR array = {
        n[0], n[1], n[2], (CUarray_format)n[3], (uint32_t)n[4], (uint32_t)n[5]};
    texture_judge_array(&recording->device, &array, strcmp(form, "mipmap") == 0, verdicts);
}

static void replay_texture(char **cursor, const char *form, struct recording *recording,
                           struct verdicts *verdicts)
{
    uint64_t n[6];
    READ_ARRAY(cursor, n);
    const CUdeviceptr address = ALLOCATION + n[0];
    const CUarray_format format = (CUarray_format)n[1];
    const CUDA_RESOURCE_DESC linear = {CU_RESOURCE_TYPE_LINEAR,
                                       .res.linear = {address, format, (uint32_t)n[2], n[5]}};
    const CUDA_RESOURCE_DESC pitched = {
        CU_RESOURCE_TYPE_PITCH2D,
        .res.pitch2D = {address, format, (uint32_t)n[2], n[3], n[4], n[5]}};
    texture_judge_resource(&recording->device, strcmp(form, "linear") == 0 ? &linear : &pitched,
                           UNKNOWN, verdicts);
}

static replay *replay_of(const char *kind)
{
    static const struct {
        const char *kind;
        replay *function;
    } kinds[] = {
        {"launch", replay_launch},   {"optin", replay_opt_in}, {"group", replay_group},
        {"stack", replay_stack},     {"tiled", replay_tiled},  {"im2col", replay_im2col},
        {"address", replay_address}, {"array", replay_array},  {"texture", replay_texture}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kind, kinds[i].kind) == 0)
            return kinds[i].function;
    }
    exit(2);
}

static void replay_case(char *line, struct recording *recording)
{
    static struct verdicts verdicts;
    char kind[16], form[16];
    int length = 0;
    if (sscanf(line, "%15s %*s %15s%n", kind, form, &length) != 2)
        exit(2);
    char *cursor = line + length;
    verdicts.count = 0;
    replay_of(kind)(&cursor, form, recording, &verdicts);
    printf("%" PRId64 " %d ", number(&cursor), verdicts_status(&verdicts));
    /* A warning makes no claim about what the driver answers. */
    for (size_t i = 0; i < verdicts.count; i++) {
        if (rules[verdicts.items[i].rule].severity != SEVERITY_WARNING)
            printf("%s,", rules[verdicts.items[i].rule].id);
    }
    printf("- %s", line);
}

int main(void)
{
    static struct recording recording;
    char line[512];
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + strcspn(line, " ");
        if (strncmp(line, "device ", 7) == 0)
            read_device(rest, &recording.device);
        else if (strncmp(line, "kernel ", 7) != 0)
            replay_case(line, &recording);
        else if (recording.kernel_count < COUNT_OF(recording.kernels))
            read_kernel(rest, &recording.kernels[recording.kernel_count++]);
    }
    return 0;
}
