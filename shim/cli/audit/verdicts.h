/* From what was collected to an audit's verdicts: for each input, package and library. */
#pragma once

#include "shim/cli/audit/answer.h"
#include "shim/cli/output/verdict_store.h"

struct judging {
    const struct options *options;
    struct device_list devices;
    struct collected *collected; /* its `failed` is set if memory runs out */
    const struct grouping *grouping;
};

static inline struct question judging_question(const struct judging *judging, uint32_t device)
{
    return (struct question){judging->options, judging->collected, &judging->devices.items[device],
                             device};
}

/* Makes notes of what is wrong with a build, or a file, that the device has no use for. */
void audit_excuse_alternatives(const struct judging *judging);

/* After the findings have been filtered. */
void audit_verdicts(const struct judging *judging, struct verdict_store *verdicts);
