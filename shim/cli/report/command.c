/* `cuvet report`: reads the logs of many processes, and writes each fault once. */
#include <inttypes.h>

#include "shim/cli/common/commands.h"
#include "shim/cli/report/merge.h"
#include "shim/cli/report/scan.h"

struct report {
    struct merge merge;
    struct decoder *decoder;
    uint64_t records;
    bool trouble;
};

static const char *name_of(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
}

/* A log that was named and could not be used. The others are still reported on. */
static void refuse(struct report *report, const char *name, const char *why)
{
    command_fail("%s: %s", name, why);
    report->trouble = true;
    if (!report->merge.failed)
        merge_unchecked(&report->merge, "%s: %s", name, why);
}

static void note_skipped(struct report *report, const char *name, struct skipped_lines skipped,
                         const char *what)
{
    if (skipped.count == 1)
        merge_unchecked(&report->merge, "%s: skipped line %" PRIu64 ", with %s", name, skipped.line,
                        what);
    else if (skipped.count)
        merge_unchecked(&report->merge,
                        "%s: skipped %" PRIu64 " lines, from line %" PRIu64 " on, each with %s",
                        name, skipped.count, skipped.line, what);
}

static void read_log(struct report *report, const char *path)
{
    const char *name = name_of(path);
    struct scan scan = {.decoder = report->decoder, .take = merge_take, .context = &report->merge};
    struct error error;
    if (!scan_file(&scan, path, &error))
        refuse(report, name, error.message);
    scan_close(&scan);
    report->records += scan.records;
    if (scan.as_text.count) {
        error_write(&error,
                    "line %" PRIu64 " is a record in the text format, which cannot be read back; "
                    "run with --format jsonl",
                    scan.as_text.line);
        refuse(report, name, error.message);
    }
    if (scan.newer.count) {
        error_write(&error,
                    "line %" PRIu64 " has a schema after %d, the last that cuvet " CUVET_VERSION
                    " reads; use the cuvet that wrote it",
                    scan.newer.line, RECORD_SCHEMA);
        refuse(report, name, error.message);
    }
    note_skipped(report, name, scan.broken, "a record that is cut off, damaged or too large");
    note_skipped(report, name, scan.too_long, "more than 32 MiB");
}

static int write_report(struct report *report, const struct options *options)
{
    /* Whatever inventory the logs hold was asked for when they were written. */
    struct options shown = *options;
    shown.kernels = true;
    struct error error;
    struct output *output = output_open(&shown, "report", &error);
    if (!output)
        return command_fail("%s", error.message);
    bool failing = false;
    const bool merged = merge_write(&report->merge, report->decoder, output, &failing, &error);
    if (!output_close(output, merged ? &error : NULL) || !merged)
        return command_fail("%s", error.message);
    return report->trouble ? EXIT_TROUBLE : failing ? EXIT_FINDINGS : EXIT_CLEAN;
}

static int report_on(struct report *report, size_t count, char *const *paths)
{
    for (size_t i = 0; i < count && !report->merge.failed; i++)
        read_log(report, paths[i]);
    if (report->merge.failed)
        return command_fail("no report was written");
    if (report->records)
        return write_report(report, report->merge.options);
    if (report->trouble)
        return EXIT_TROUBLE;
    refuse(report, count > 1 ? "the logs" : name_of(paths[0]),
           "no whole record: nothing was checked, or the run lacked --format jsonl");
    return EXIT_TROUBLE;
}

int command_report(const struct options *options, size_t count, char *const *arguments)
{
    if (!count)
        return command_fail("name the logs to report on, or - for standard input");
    struct filter *filter = command_filter(options);
    if (!filter)
        return EXIT_TROUBLE;
    struct report report = {.merge = {.options = options, .filter = filter},
                            .decoder = decoder_open()};
    const int status =
        report.decoder ? report_on(&report, count, arguments) : command_fail("out of memory");
    decoder_close(report.decoder);
    filter_close(filter);
    merge_close(&report.merge);
    return status;
}
