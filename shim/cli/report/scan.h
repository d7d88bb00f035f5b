/*
 * Reads a log file: decompresses it, splits it into lines, passes each record on, and counts the
 * lines that could not be used.
 */
#pragma once

#include "shim/cli/report/decode.h"

/* How many lines had some fault, and the first of them. */
struct skipped_lines {
    uint64_t count;
    uint64_t line;
};

/* Start from {.decoder, .take, .context}. `take` returns false to give up. */
struct scan {
    struct decoder *decoder;
    bool (*take)(void *context, const struct log_record *record, struct error *error);
    void *context;

    uint64_t records;
    uint64_t lines;
    struct skipped_lines broken; /* records that are cut off, damaged or past a limit */
    struct skipped_lines too_long;
    struct skipped_lines newer;   /* records of a later schema */
    struct skipped_lines as_text; /* records written with --format text */

    struct text partial; /* the start of a line whose end has not come */
    bool overflowed;
};

/* Bytes may be cut into pieces anywhere. Both are false once `take` is, or if memory ran out. */
bool scan_feed(struct scan *scan, struct span bytes, struct error *error);
bool scan_finish(struct scan *scan, struct error *error);

/* Feeds and finishes a file, or stdin for "-", unpacking gzip, zstd, xz and bzip2. */
bool scan_file(struct scan *scan, const char *path, struct error *error);

/* Frees the memory and keeps the counts. */
void scan_close(struct scan *scan);
