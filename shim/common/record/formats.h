/* Each record as JSON Lines and as text, for code that adds to a record. Others use record.h. */
#pragma once

#include "shim/common/record/json_writer.h"

/* Opens a record with `schema`, `type` and, if there is one, the origin; and closes its line. */
struct json_writer jsonl_begin(struct text *out, const struct origin *origin, const char *type);
void jsonl_end(struct json_writer *json);

/* Each writes the fields of its record into an open object. */
void jsonl_finding(struct json_writer *json, const struct finding *finding);
void jsonl_start(struct json_writer *json, const struct start_record *start);
void jsonl_summary(struct json_writer *json, const struct summary *summary);
void jsonl_event(struct json_writer *json, const struct event *event);
void jsonl_kernel(struct json_writer *json, const struct kernel_record *row);

/* The one field `stack`. */
void jsonl_stack(struct json_writer *json, const struct frame *stack, size_t depth);

void plain_finding(struct text *out, const struct record_style *style,
                   const struct finding *finding);

/* One fault on several devices, as fold.h gathers them. Each device keeps its own numbers. */
struct finding_group {
    const struct finding *const *items;
    size_t count; /* at least 1 */
};

void plain_findings(struct text *out, const struct record_style *style, struct finding_group group);

void plain_start(struct text *out, const struct record_style *style,
                 const struct start_record *start);
void plain_summary(struct text *out, const struct record_style *style,
                   const struct summary *summary);
void plain_event(struct text *out, const struct record_style *style, const struct event *event);
void plain_kernel(struct text *out, const struct kernel_record *row);

/* One more line under a record in text: "  label   value". Nothing if `value` is NULL. */
void plain_line(struct text *out, const char *label, const char *value);

/* "1 launch", "2 launches". */
void plain_count(struct text *out, uint64_t count, const char *one, const char *many);

/* "forward() at ops.cu:88", or as much of that as is known. */
void plain_frame(struct text *out, const struct frame *frame);
