/*
 * Findings gathered into causes, for the formats that people read whole. A cause is one fault of a
 * run on all its devices, or all that an audit found in one library under one rule.
 */
#pragma once

#include "shim/cli/common/string_table.h"
#include "shim/cli/output/rows.h"

struct cause_on_device {
    struct finding *first;
    uint64_t count; /* of findings */
};

struct digest_cause {
    struct cause_on_device *devices; /* at least one */
    size_t count;
    size_t capacity;
};

/* Start from {0}. */
struct digest {
    struct digest_cause *causes; /* in the order in which they came */
    size_t count;
    size_t capacity;
    struct string_table keys;
    size_t by_severity[SEVERITY_ERROR + 1];
    uint64_t left_out; /* findings of causes that there was no room for */
};

/* Copies what it needs. False if memory ran out. */
bool digest_add(struct digest *digest, const struct finding *finding);
void digest_close(struct digest *digest);

static inline const struct finding *cause_example(const struct digest_cause *cause)
{
    return cause->devices[0].first;
}

/* "grid-too-large: scale(float*)". It is the same from run to run, and escaped for a terminal. */
void cause_put_title(struct text *out, const struct digest_cause *cause);

/* As the text format shows a finding, with a line for how many more there are like it. */
void cause_put_text(struct text *out, const struct digest_cause *cause);
