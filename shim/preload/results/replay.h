/* --replay: answers a dry run's reads from a recording. Safe from any thread. */
#pragma once

#include "shim/common/driver/standin.h"
#include "shim/common/record/record.h"

enum replayed {
    REPLAYED_NOTHING,
    REPLAYED_VALUES, /* the rows hold what the GPU gave */
    REPLAYED_UNSURE  /* the recording has the read, but not its values, or they may be another's */
};

/* The first read that the recording should have and has not is logged, and ends the replay. */
enum replayed replay_read(const struct host_read *read);

/* Fills in `replayed_reads`, `recorded_reads` and `left_recording`. */
void replay_summarise(struct summary *summary);
