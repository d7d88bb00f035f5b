/* Where a real driver differs from cuda.h's description, this follows the driver. */
#include "policy/rules/tensor_map.h"

#include <inttypes.h>

#define TYPE(name) CU_TENSOR_MAP_DATA_TYPE_##name

enum {
    MOST_RANK = 5,
    MOST_BOX = 256,
    MOST_STEP = 8,
    MOST_PIXELS = 1024,
    PADDED_GROUP = 128, /* the elements in a row of a box of a padded type */
    NO_INDEX = -1
};

/* Of an element in shared memory. */
static const uint8_t type_bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 8, 8};

/* An argument, under the name that cuda.h gives it. */
struct argument {
    const char *name;
    int64_t index;
    uint64_t value;
};

static struct verdict *add(struct verdicts *verdicts, struct argument argument, int64_t limit)
{
    struct verdict *verdict =
        verdicts_add(verdicts, RULE_TENSOR_MAP, CUDA_ERROR_INVALID_VALUE, (int64_t)argument.value,
                     limit, "the tensor map's %s", argument.name);
    if (argument.index != NO_INDEX)
        verdict_say(verdict, "[%" PRId64 "]", argument.index);
    verdict_say(verdict, " is %" PRId64, (int64_t)argument.value);
    return verdict;
}

/* Each of these returns false if it added a verdict. */
static bool within(struct argument argument, int64_t least, int64_t most, const char *fix,
                   struct verdicts *verdicts)
{
    const int64_t value = (int64_t)argument.value;
    if (value >= least && value <= most)
        return true;
    struct verdict *verdict = add(verdicts, argument, value < least ? least : most);
    verdict_say(verdict, "; it must be from %" PRId64 " to %" PRId64, least, most);
    verdict_fix(verdict, "%s", fix);
    return false;
}

static bool multiple_of(struct argument argument, int64_t unit, const char *fix,
                        struct verdicts *verdicts)
{
    if (argument.value % (uint64_t)unit == 0)
        return true;
    struct verdict *verdict = add(verdicts, argument, unit);
    verdict_say(verdict, "; it must be a multiple of %" PRId64, unit);
    verdict_fix(verdict, "%s", fix);
    return false;
}

static bool refuse(struct argument argument, const char *why, const char *fix,
                   struct verdicts *verdicts)
{
    struct verdict *verdict = add(verdicts, argument, NO_NUMBER);
    verdict_say(verdict, ", %s", why);
    verdict_fix(verdict, "%s", fix);
    return false;
}

static struct argument scalar(const char *name, uint64_t value)
{
    return (struct argument){name, NO_INDEX, value};
}

static bool is_padded(const struct tensor_map *map)
{
    return map->type == TYPE(16U4_ALIGN16B) || map->type == TYPE(16U6_ALIGN16B);
}

static int64_t alignment_of(const struct tensor_map *map)
{
    return map->interleave == CU_TENSOR_MAP_INTERLEAVE_32B || is_padded(map) ? 32 : 16;
}

static bool judge_modes(const struct device *device, const struct tensor_map *map,
                        struct verdicts *verdicts)
{
    static const char fix[] =
        "pass one of cuda.h's constants, and check the order of the arguments";
    static const char newer[] = "which needs compute capability 10.0";
    static const char choose[] = "choose the type and the swizzle by the compute capability";
    const struct argument type = scalar("tensorDataType", map->type);
    const struct argument swizzle = scalar("swizzle", map->swizzle);
    const struct argument fill = scalar("oobFill", map->fill);
    if (!within(type, 0, TYPE(16U6_ALIGN16B), fix, verdicts) ||
        !within(swizzle, 0, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B, fix, verdicts) ||
        !within(scalar("interleave", map->interleave), 0, CU_TENSOR_MAP_INTERLEAVE_32B, fix,
                verdicts) ||
        !within(scalar("l2Promotion", map->promotion), 0, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, fix,
                verdicts) ||
        !within(fill, 0, 1, fix, verdicts))
        return false;
    const bool is_packed = map->type >= TYPE(16U4_ALIGN8B);
    if (device->arch < 100 && is_packed)
        return refuse(type, newer, choose, verdicts);
    if (device->arch < 100 && map->swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
        return refuse(swizzle, newer, choose, verdicts);
    return !map->fill || (map->type >= TYPE(FLOAT16) && !is_packed) ||
           refuse(fill, "which fills with NaN, and the data type has no NaN",
                  "pass CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, which fills with zeros", verdicts);
}

static bool judge_arrays(const struct tensor_map *map, struct verdicts *verdicts)
{
    const bool is_tiled = map->form == TENSOR_MAP_TILED;
    const char *missing = !map->sizes                ? "globalDim"
                          : !map->strides            ? "globalStrides"
                          : !map->steps              ? "elementStrides"
                          : !map->box                ? "boxDim"
                          : !is_tiled && !map->lower ? "pixelBoxLowerCorner"
                          : !is_tiled && !map->upper ? "pixelBoxUpperCorner"
                                                     : NULL;
    if (missing)
        return refuse(scalar(missing, 0), "a null pointer",
                      "pass an array, even where the rank leaves nothing to put in it", verdicts);
    return within(scalar("tensorRank", map->rank), is_tiled && !map->interleave ? 1 : 3, MOST_RANK,
                  "merge dimensions that are contiguous, or add dimensions of size 1", verdicts);
}

/* The message leaves the address out, so that it is the same in every run. */
static bool judge_address(const struct tensor_map *map, struct verdicts *verdicts)
{
    if (map->address >> 57 || (!map->address && map->form == TENSOR_MAP_NEW_ADDRESS))
        return refuse(scalar("globalAddress", map->address), "which is no device address",
                      "pass the address of the tensor in device memory", verdicts);
    const int64_t alignment = alignment_of(map);
    const int64_t excess = (int64_t)(map->address % (uint64_t)alignment);
    if (excess)
        verdict_fix(verdicts_add(verdicts, RULE_TENSOR_MAP, CUDA_ERROR_INVALID_VALUE, excess,
                                 alignment,
                                 "the tensor map's globalAddress must be a multiple of %" PRId64
                                 " bytes; it is %" PRId64 " past one",
                                 alignment, excess),
                    "map the whole allocation and add the offset to the kernel's coordinates, or "
                    "copy the slice");
    return !excess;
}

static bool judge_tensor(const struct tensor_map *map, struct verdicts *verdicts)
{
    static const char pad[] = "pad each row of the tensor; strides are in bytes, and the first is "
                              "that of dimension 1";
    for (uint32_t i = 0; i < map->rank; i++) {
        if (!within((struct argument){"globalDim", i, map->sizes[i]}, 1, INT64_C(1) << 32,
                    "skip an empty tensor, and split a longer dimension in two", verdicts) ||
            !within((struct argument){"elementStrides", i, map->steps[i]}, 1, MOST_STEP,
                    "give 1 to copy every element; these are not the tensor's strides", verdicts))
            return false;
    }
    for (uint32_t i = 0; i + 1 < map->rank; i++) {
        const struct argument stride = {"globalStrides", i, map->strides[i]};
        if (!within(stride, 0, (INT64_C(1) << 40) - 1,
                    "look for a negative or unset stride; give 0 for a dimension of size 1",
                    verdicts) ||
            !multiple_of(stride, alignment_of(map), pad, verdicts))
            return false;
    }
    const int64_t group = is_padded(map) ? PADDED_GROUP : map->type == TYPE(16U4_ALIGN8B) ? 2 : 1;
    return multiple_of((struct argument){"globalDim", 0, map->sizes[0]}, group,
                       "pad each row of the tensor", verdicts);
}

static bool judge_row(const struct tensor_map *map, struct verdicts *verdicts)
{
    const struct argument row = map->form == TENSOR_MAP_TILED
                                    ? (struct argument){"boxDim", 0, map->box[0]}
                                    : scalar("channelsPerPixel", map->box[0]);
    const int64_t bits = type_bits[map->type];
    if (!within(row, is_padded(map) ? PADDED_GROUP : 1, is_padded(map) ? PADDED_GROUP : MOST_BOX,
                "copy the tile as several boxes", verdicts) ||
        !multiple_of(row, INT64_C(16) * 8 / bits, "make a row of the box a multiple of 16 bytes",
                     verdicts))
        return false;
    const int64_t bytes = (int64_t)row.value * bits / 8;
    const int64_t span = 16 << min64(map->swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
    if (!map->swizzle || map->interleave || bytes <= span)
        return true;
    struct verdict *verdict = add(verdicts, row, span * 8 / bits);
    verdict_say(verdict, ", or %" PRId64 " bytes; with this swizzle the limit is %" PRId64 " bytes",
                bytes, span);
    verdict_fix(verdict, "copy the tile as several boxes of at most %" PRId64 " elements a row",
                span * 8 / bits);
    return false;
}

static bool judge_volume(const struct device *device, const struct tensor_map *map,
                         int64_t elements, struct verdicts *verdicts)
{
    const int64_t bytes = elements * type_bits[map->type] / 8;
    if (!known(device->shared_per_sm) || bytes <= device->shared_per_sm)
        return true;
    verdict_fix(verdicts_add(verdicts, RULE_TENSOR_MAP, CUDA_ERROR_INVALID_VALUE, bytes,
                             device->shared_per_sm,
                             "the tensor map's box takes %" PRId64
                             " bytes; a multiprocessor has %" PRId64 " of shared memory",
                             bytes, device->shared_per_sm),
                "use a smaller box");
    return false;
}

static bool judge_box(const struct device *device, const struct tensor_map *map,
                      struct verdicts *verdicts)
{
    int64_t elements = 1;
    for (uint32_t i = 0; i < map->rank; i++) {
        if (!within((struct argument){"boxDim", i, map->box[i]}, 1, MOST_BOX,
                    "copy the tile as several boxes", verdicts))
            return false;
        elements *= map->box[i] / map->steps[i];
    }
    return judge_volume(device, map, elements, verdicts);
}

static bool judge_pixels(const struct device *device, const struct tensor_map *map,
                         struct verdicts *verdicts)
{
    static const char fix[] = "use less padding or dilation, or pad the tensor itself";
    const int64_t half = map->rank == 3 ? 32768 : map->rank == 4 ? 128 : 16;
    const uint32_t corners = map->form == TENSOR_MAP_IM2COL_WIDE ? 1 : map->rank - 2;
    for (uint32_t i = 0; i < corners; i++) {
        const struct argument lower = {"pixelBoxLowerCorner", i, (uint64_t)map->lower[i]};
        const struct argument upper = {"pixelBoxUpperCorner", i, (uint64_t)map->upper[i]};
        if (!within(lower, -half, half - 1, fix, verdicts) ||
            !within(upper, -half, half - 1, fix, verdicts))
            return false;
        /* Channels come first unless they are interleaved. The driver adds in 32 bits. */
        const int64_t end = (int32_t)(map->sizes[i + !map->interleave] + upper.value);
        const uint64_t extent = (uint64_t)(end - map->lower[i]);
        if (!within((struct argument){"extent between its corners", i, extent}, 1, UINT32_MAX,
                    "check the corners: the filter may be larger than the padded image", verdicts))
            return false;
    }
    return within(scalar("pixelsPerColumn", map->pixels), 1, MOST_PIXELS,
                  "copy the tile as several columns", verdicts) &&
           judge_volume(device, map, (int64_t)map->pixels * map->box[0], verdicts);
}

void tensor_map_judge(const struct device *device, const struct tensor_map *map,
                      struct verdicts *verdicts)
{
    if (device->arch < 90)
        verdict_fix(verdicts_add(verdicts, RULE_TENSOR_MAP, CUDA_ERROR_NOT_SUPPORTED, NO_NUMBER,
                                 NO_NUMBER, "this device has no tensor maps"),
                    "test the compute capability, and keep a path without them below 9.0");
    else if (map->form == TENSOR_MAP_NEW_ADDRESS)
        judge_address(map, verdicts);
    else if (judge_modes(device, map, verdicts) && judge_arrays(map, verdicts) &&
             judge_address(map, verdicts) && judge_tensor(map, verdicts) &&
             judge_row(map, verdicts))
        (map->form == TENSOR_MAP_TILED ? judge_box : judge_pixels)(device, map, verdicts);
}
