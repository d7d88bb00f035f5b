/* What does not change once CUDA has started: the options, the driver and its devices. */
#pragma once

#include "shim/common/driver/driver.h"
#include "shim/common/record/record.h"

struct gpu {
    struct device real;
    struct device posed; /* with --simulate */
};

struct world {
    const struct options *options;
    struct driver driver;
    bool simulating;
    bool advising; /* some Advice rule would be shown */
    int32_t gpu_count;
    _Atomic(CUcontext) *primaries; /* each GPU's primary context, once it has been seen */
    struct gpu gpus[];
};

/*
 * NULL until the driver has started. The first call that succeeds, in each process, writes the
 * start record. Call it from inside a watched call only.
 */
const struct world *world_get(void);

/* Writes the start record for a process in which CUDA failed to start. */
void world_announce_failure(const struct driver *driver);

/* Whether this process, or one that it was forked from, wrote a start record. */
bool world_was_announced(void);

/* The current context's device, or failing that the stream's. DEVICE_UNSURE if there is neither. */
int32_t world_current_device(const struct world *world, CUstream stream);
CUcontext world_current_context(const struct world *world);

/* A device that a call is judged for. */
struct judged {
    const struct device *device;
    int64_t number;
    enum device_role role;
};

/* For a finding that concerns no device in particular. */
#define JUDGED_NOBODY ((struct judged){NULL, NO_NUMBER, ROLE_RUNNING})

/*
 * For a call on this GPU: first the GPU itself, then the simulated device if any, then each target.
 * NVIDIA's own libraries are held to the first alone.
 */
size_t world_judged_count(const struct world *world, bool vendor);
struct judged world_judged(const struct world *world, int32_t gpu, size_t index);

enum {
    JUDGED_RUNNING = 0,
    JUDGED_SIMULATED = 1
};

/* Says once that memory ran out and something went unchecked. */
void world_out_of_memory(void);
