/* An audit's findings of one rule and severity in one library, as a few lines of text. */
#pragma once

#include "shim/cli/audit/collected.h"
#include "shim/cli/audit/families.h"

enum {
    CAUSE_WORDINGS = 8
};

/* Some findings: how many kernels they name on each device, and which. */
struct reach {
    bool on_device[AUDIT_DEVICES + 1]; /* the last is for findings with no device */
    uint32_t kernel_counts[AUDIT_DEVICES + 1];
    struct families kernels;
};

/* The findings that share a message, an effect and a fix. */
struct wording {
    const struct finding *first;
    struct reach reach;
};

/* Start from {.first, .object}. It borrows the findings. */
struct cause {
    const struct held_finding *first;
    const char *object;
    const char *builds[AUDIT_DEVICES + 1]; /* for each device, the one file whose findings count */
    struct reach reach;
    struct wording wordings[CAUSE_WORDINGS];
    size_t wording_count;
    bool has_more_wordings;
};

/* False if memory ran out. */
bool cause_add(struct cause *cause, const struct held_finding *held);
void cause_close(struct cause *cause);

/* Each wording with its own devices, kernels and fix. False if that leaves something out. */
bool cause_put_in_full(const struct cause *cause, struct device_list devices,
                       const struct record_style *style, struct text *out);

void cause_put_in_brief(const struct cause *cause, struct device_list devices, struct text *out);
