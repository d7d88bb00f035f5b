/* One JSON object of a log, as the record that was written. */
#pragma once

#include "shim/cli/output/output.h"
#include "shim/cli/report/json_reader.h"

/* Far above what cuvet writes, and low enough that no line can exhaust memory. */
enum {
    LOG_MAX_LINE_BYTES = 32 << 20,
    LOG_MAX_FRAMES = 64
};

enum log_type {
    LOG_START,
    LOG_FINDING,
    LOG_SUMMARY,
    LOG_EVENT,
    LOG_KERNEL,
    LOG_SUPPORT,
    LOG_VERDICT,
    LOG_PART,
    LOG_MEMORY
};

/* It borrows from its decoder until the next call. Only the members of its type are set. */
struct log_record {
    enum log_type type;
    struct span json;
    bool from_process; /* if not, it is from an audit or a report, and has no origin */
    struct origin origin;
    struct finding finding;
    struct seen_by seen_by;   /* of a finding that a report has merged already */
    struct summary summary;   /* of a start record too, for `dry_run` */
    struct coverage coverage; /* of a report's summary; `devices` also of a start record */
    struct event event;
    uint64_t event_count;
    struct kernel_record kernel;
    struct support_row support;
    struct verdict_record verdict;
    const struct memory_record *memory;
};

enum decode_outcome {
    DECODE_RECORD,
    DECODE_FOREIGN, /* JSON, but no record that this version knows */
    DECODE_NEWER,   /* a record of a later schema */
    DECODE_END,     /* the line has no more objects */
    DECODE_NO_MEMORY
};

struct decoder;

/* NULL if memory ran out. Closing NULL is safe. */
struct decoder *decoder_open(void);
void decoder_close(struct decoder *decoder);

/* Reads the line's next object. */
enum decode_outcome decode_next(struct decoder *decoder, struct json_line *line,
                                struct log_record *record);
