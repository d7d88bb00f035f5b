#include "policy/rules/launch.h"

int64_t extent_volume(struct extent extent)
{
    int64_t volume;
    if (__builtin_mul_overflow((uint64_t)extent.x * extent.y, extent.z, &volume))
        return INT64_MAX;
    return volume;
}
