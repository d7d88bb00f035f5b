#include "shim/cli/audit/results.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/cli/common/commands.h"

static void print_error(struct results *results, const char *object, const char *words)
{
    progress_clear(&results->progress);
    command_fail("%s: %s", object, words);
}

/* The filter comes first: a baseline may be the very file that the output then replaces. */
static bool open_parts(struct results *results)
{
    const struct options *options = results->options;
    struct error error;
    results->filter = command_filter(options);
    if (!results->filter)
        return false;
    if (options->format == FORMAT_TEXT &&
        !(results->text_report = text_report_open(results->devices))) {
        command_fail("out of memory");
        return false;
    }
    results->output = output_open(options, "audit", &error);
    if (!results->output)
        command_fail("%s", error.message);
    return results->output != NULL;
}

bool results_open(struct results *results, const struct options *options,
                  struct device_list devices)
{
    /* What is written as the audit goes would tear a progress line on the same terminal. */
    const bool streams = options->kernels || options->format != FORMAT_TEXT;
    *results = (struct results){
        .options = options,
        .devices = devices,
        .progress = progress_open(!streams || options->log_file || !isatty(STDOUT_FILENO)),
        .summary = {.final = true},
    };
    for (size_t i = 0; i < devices.count; i++)
        results->device_names[i] = devices.items[i].name;
    if (open_parts(results))
        return true;
    text_report_close(results->text_report);
    filter_close(results->filter);
    return false;
}

static void take_finding(void *context, const struct library_finding *found)
{
    struct results *results = context;
    if (!filter_wants_rule(results->options, found->verdict->rule))
        return;
    struct finding finding = finding_of(found->verdict);
    struct text name = {0};
    finding.severity = found->severity;
    finding.device = found->device ? found->device->name : NULL;
    finding.role = ROLE_TARGET;
    finding.symbol = found->symbol;
    finding.kernel = record_kernel_name(&name, NULL, found->symbol);
    finding.object = results->object;
    finding.effect = found->effect;

    const enum disposition disposition = filter_judge(results->filter, &finding);
    results->summary.suppressed += disposition == FINDING_SUPPRESSED;
    if (disposition == FINDING_SHOWN) {
        results->summary.errors += finding.severity == SEVERITY_ERROR;
        results->summary.warnings += finding.severity == SEVERITY_WARNING;
        results->fails |= filter_fails(results->options, &finding);
        if (results->text_report)
            text_report_finding(results->text_report, &finding, found->device);
        else
            output_finding(results->output, &finding);
    }
    text_close(&name);
}

static void take_row(void *context, const char *symbol, const enum support *cells)
{
    struct results *results = context;
    if (results->text_report && !symbol)
        text_report_row(results->text_report, results->object, cells);
    output_support(results->output, &(struct support_row){.object = results->object,
                                                          .symbol = symbol,
                                                          .devices = results->device_names,
                                                          .cells = cells,
                                                          .count = results->devices.count});
}

void results_library(struct results *results, const char *object, struct library *library)
{
    results->object = object;
    results->libraries++;
    if (!library_conclude(library, &(struct library_listener){take_finding, take_row, results}))
        results_unread(results, object, true, "out of memory");
}

void results_unread(struct results *results, const char *object, bool named, const char *reason)
{
    if (named) {
        results->had_error = true;
        print_error(results, object, reason);
        output_trouble(results->output, object, reason);
    } else if (filter_wants_object(results->options, object)) {
        struct verdicts verdicts = {.count = 0};
        verdicts_add(&verdicts, RULE_UNCHECKED, 0, NO_NUMBER, NO_NUMBER, "%s", reason);
        results->object = object;
        take_finding(results,
                     &(struct library_finding){.verdict = &verdicts.items[0],
                                               .severity = rules[RULE_UNCHECKED].severity});
    } else {
        return;
    }
    results->unread++;
}

void results_nothing_in(struct results *results, const char *path)
{
    print_error(results, path, "no GPU code");
}

static void write_summary(struct results *results)
{
    struct summary *summary = &results->summary;
    const char *unchecked = results->unread ? "what could not be read" : "no GPU code was found";
    summary->unchecked = (struct name_list){&unchecked, results->unread || !results->libraries};
    summary->unused_suppressions = filter_unused(results->filter);
    /* In text, "0 errors" after nothing was audited would read as a pass. */
    if (results->libraries || !results->text_report)
        output_summary(results->output, summary, NULL);
    free((void *)summary->unused_suppressions.items);
    summary->unchecked = summary->unused_suppressions = (struct name_list){0};
}

int results_close(struct results *results)
{
    struct error error;
    int status = results->had_error ? EXIT_TROUBLE : results->fails ? EXIT_FINDINGS : EXIT_CLEAN;
    progress_clear(&results->progress);
    if (results->text_report) {
        struct text report = {0};
        if (results->options->kernels && results->libraries)
            text_puts(&report, "\n");
        text_report_write(results->text_report, output_style(results->output), &report);
        output_text(results->output, &report);
        text_close(&report);
    }
    write_summary(results);
    if (!output_close(results->output, &error))
        status = command_fail("%s", error.message);
    if (!results->libraries)
        status = command_fail("no GPU code was found%s, so nothing was audited",
                              results->left_out ? " in the files that --only-object matches" : "");
    text_report_close(results->text_report);
    filter_close(results->filter);
    return status;
}
