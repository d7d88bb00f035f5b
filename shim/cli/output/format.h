/* What a format implements. output.c calls it, and writes `pending` out as that fills. */
#pragma once

#include <stdio.h>

#include "shim/cli/output/rows.h"
#include "shim/common/record/formats.h"

struct output {
    const struct output_format *format;
    const struct options *options;
    const char *command;
    struct record_style style;
    bool inventory;             /* --kernels */
    struct device_list targets; /* borrowed from the options */
    FILE *file;
    struct text path;
    int write_error; /* the first errno, or 0 */
    struct text pending;
    struct json_writer json; /* writes to `pending` */
    void *state;             /* the format's own */
};

/* Any may be NULL. Findings and rows come with `kernel` filled in; `spread` may be NULL. */
struct output_format {
    bool (*begin)(struct output *output); /* false if memory ran out; `end` is then not called */
    void (*verdicts)(struct output *output, struct verdict_list verdicts);
    void (*finding)(struct output *output, const struct finding *finding,
                    const struct seen_by *seen_by);
    void (*kernel)(struct output *output, const struct kernel_record *row);
    void (*support)(struct output *output, const struct support_row *row);
    void (*event)(struct output *output, const struct event *event, uint64_t count);
    void (*memory)(struct output *output, const struct memory_record *memory);
    void (*summary)(struct output *output, const struct summary *summary,
                    const struct coverage *coverage);
    void (*end)(struct output *output);
};

extern const struct output_format output_as_text, output_as_jsonl, output_as_sarif, output_as_html,
    output_as_markdown, output_as_junit;

/* The fields of a record as jsonl has them, into an open object. SARIF and HTML carry them too. */
void output_verdict_fields(struct json_writer *json, const struct verdict_record *verdict);
void output_finding_fields(struct json_writer *json, const struct finding *finding,
                           const struct seen_by *seen_by);
void output_summary_fields(struct json_writer *json, const struct summary *summary,
                           const struct coverage *coverage);
