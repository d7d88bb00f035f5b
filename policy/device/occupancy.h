/* How many blocks fit on a multiprocessor, by the arithmetic that the driver uses. */
#pragma once

#include "policy/device/device.h"

enum occupancy_limit {
    LIMITED_BY_THREADS,
    LIMITED_BY_BLOCKS,
    LIMITED_BY_REGISTERS,
    LIMITED_BY_SHARED_MEMORY
};

struct occupancy {
    int64_t blocks; /* per SM; UNKNOWN if any input is unknown */
    enum occupancy_limit limit;
};

/* `registers` is per thread; `shared` is per block, static plus dynamic. */
struct occupancy occupancy_of(const struct device *device, int64_t threads, int64_t registers,
                              int64_t shared);

/* The registers that a block takes once rounded up, and the most threads whose registers fit. */
int64_t occupancy_block_registers(const struct device *device, int64_t threads, int64_t registers);
int64_t occupancy_largest_block(const struct device *device, int64_t registers);

/* Whether the next function is exact for clusters of this size, and not only an upper bound. */
bool occupancy_knows_clusters(const struct device *device, int64_t sm_count, int64_t size);

/* How many clusters of `size` blocks are resident on `sm_count` SMs that hold `each` blocks. */
int64_t occupancy_clusters(const struct device *device, int64_t sm_count, int64_t each,
                           int64_t size);
