#include "shim/cli/audit/results.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/cli/audit/text_report.h"
#include "shim/cli/audit/unseen.h"
#include "shim/cli/common/commands.h"

static void print_error(struct results *results, const char *object, const char *words)
{
    progress_clear(&results->progress);
    command_fail("%s: %s", object, words);
}

static bool open_parts(struct results *results)
{
    const struct options *options = results->options;
    struct error error;
    results->filter = command_filter(options);
    if (!results->filter)
        return false;
    results->output = output_open(options, "audit", &error);
    if (!results->output)
        command_fail("%s", error.message);
    return results->output != NULL;
}

bool results_open(struct results *results, const struct options *options,
                  struct device_list devices)
{
    /* What is written as the audit goes would tear a progress line on the same terminal. */
    const bool streams = options->kernels || options->format == FORMAT_HTML;
    *results = (struct results){
        .options = options,
        .devices = devices,
        .progress = progress_open(!streams || options->log_file || !isatty(STDOUT_FILENO)),
        .summary = {.final = true},
    };
    for (size_t i = 0; i < devices.count; i++) {
        results->judged[i] = devices.items[i];
        results->device_names[i] = devices.items[i].name;
    }
    if (options->reference.count)
        results->judged[devices.count] = options->reference.items[0];
    if (open_parts(results))
        return true;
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
    finding.effect = found->effect;
    const size_t device = found->device ? (size_t)(found->device - results->judged) : AUDIT_DEVICES;
    collected_add_finding(&results->collected,
                          (struct held_finding){.finding = finding,
                                                .device = (uint32_t)device,
                                                .variant = found->variant,
                                                .is_fatal = found->severity == SEVERITY_ERROR,
                                                .is_lack = found->is_lack});
    text_close(&name);
}

static void write_row(struct results *results, const char *object, const char *symbol,
                      const enum support *cells)
{
    output_support(results->output, &(struct support_row){.object = object,
                                                          .symbol = symbol,
                                                          .devices = results->device_names,
                                                          .cells = cells,
                                                          .count = results->devices.count});
}

static void take_kernel(void *context, const char *symbol, const enum support *cells)
{
    struct results *results = context;
    write_row(results, results->object, symbol, cells);
}

static void take_library(void *context, const struct library_facts *facts,
                         const enum support *cells)
{
    struct results *results = context;
    struct audited_file *file =
        collected_add_file(&results->collected, FILE_LIBRARY, results->object);
    if (!file)
        return;
    file->facts = *facts;
    file->is_bare = results->is_bare;
    for (size_t i = 0; i < results->devices.count; i++)
        file->cells[i] = (uint8_t)cells[i];
}

void results_library(struct results *results, const char *object, bool is_bare,
                     struct library *library)
{
    const struct library_listener listener = {.finding = take_finding,
                                              .library = take_library,
                                              .kernel = take_kernel,
                                              .context = results};
    results->object = object;
    results->is_bare = is_bare;
    results->libraries++;
    if (!library_conclude(library, &listener))
        results_unread(results, object, true, "out of memory");
}

void results_host_library(struct results *results, const char *object, struct library *library)
{
    struct collected *collected = &results->collected;
    const size_t at = collected->file_count;
    if (library_host_code_fails(library))
        results_library(results, object, false, library);
    else
        collected_add_file(collected, FILE_SERVED, object);
    if (at < collected->file_count) {
        collected->files[at].is_host_code = true;
        collected->files[at].facts.kernel_count = 0;
    }
}

void results_look_for_unseen(struct results *results, const char *object, struct span bytes)
{
    const uint32_t kinds = unseen_in(object, bytes);
    struct audited_file *file = kinds && filter_wants_object(results->options, object)
                                    ? collected_add_file(&results->collected, FILE_UNSEEN, object)
                                    : NULL;
    if (file)
        file->unseen = kinds;
}

void results_unread(struct results *results, const char *object, bool named, const char *reason)
{
    if (!named && !filter_wants_object(results->options, object))
        return;
    struct audited_file *file = collected_add_file(&results->collected, FILE_UNREAD, object);
    if (file)
        file->why_unread = collected_keep(&results->collected, reason);
    results->unread++;
    if (named) {
        results->had_error = true;
        print_error(results, object, reason);
        output_trouble(results->output, object, reason);
        return;
    }
    struct verdicts verdicts = {.count = 0};
    verdicts_add(&verdicts, RULE_UNCHECKED, 0, NO_NUMBER, NO_NUMBER, "%s", reason);
    take_finding(results, &(struct library_finding){.verdict = &verdicts.items[0],
                                                    .severity = rules[RULE_UNCHECKED].severity});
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
    if (results->libraries || results->options->format != FORMAT_TEXT)
        output_summary(results->output, summary, NULL);
    free((void *)summary->unused_suppressions.items);
    summary->unchecked = summary->unused_suppressions = (struct name_list){0};
}

static void filter_findings(struct results *results)
{
    for (size_t i = 0; i < results->collected.finding_count; i++) {
        struct held_finding *held = &results->collected.findings[i];
        struct finding *finding = &held->finding;
        held->disposition = filter_judge(results->filter, finding);
        results->summary.suppressed += held->disposition == FINDING_SUPPRESSED;
        if (held->disposition != FINDING_SHOWN)
            continue;
        held->is_fatal |= finding->severity == SEVERITY_ERROR;
        results->summary.errors += finding->severity == SEVERITY_ERROR;
        results->summary.warnings += finding->severity == SEVERITY_WARNING;
        results->fails |= filter_fails(results->options, finding);
    }
}

static void write_verdicts(struct results *results, const struct judging *judging)
{
    struct verdict_store verdicts = {0};
    audit_verdicts(judging, &verdicts);
    for (size_t i = 0; i < verdicts.count; i++) {
        const struct verdict_record *verdict = &verdicts.items[i];
        results->fails |= results->options->fail_on == FAIL_ON_UNCHECKED && verdict->unseen &&
                          verdict->result == RESULT_UNKNOWN;
    }
    if (results->options->kernels && results->libraries)
        output_text(results->output, &(struct text){.data = (char[]){"\n"}, .size = 1});
    output_verdicts(results->output, verdicts.items, verdicts.count);
    verdict_store_close(&verdicts);
}

static void write_records(struct results *results)
{
    const struct collected *collected = &results->collected;
    for (size_t i = 0; i < collected->file_count; i++) {
        const struct audited_file *file = &collected->files[i];
        enum support cells[AUDIT_DEVICES];
        for (size_t device = 0; device < results->devices.count; device++)
            cells[device] = file->cells[device];
        if (file->kind == FILE_LIBRARY && !file->is_repeat)
            write_row(results, file->object, NULL, cells);
    }
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--) {
        for (size_t i = 0; i < collected->finding_count; i++) {
            const struct held_finding *held = &collected->findings[i];
            if (held->disposition == FINDING_SHOWN && (int)held->finding.severity == severity)
                output_finding(results->output, &held->finding);
        }
    }
}

/* False if memory ran out at any point. */
static bool write_report(struct results *results)
{
    struct grouping grouping;
    const struct judging judging = {results->options, results->devices, &results->collected,
                                    &grouping};
    if (grouping_open(&grouping, &results->collected)) {
        audit_excuse_alternatives(&judging);
        filter_findings(results);
        write_verdicts(results, &judging);
        if (results->options->format == FORMAT_TEXT) {
            struct text report = {0};
            text_report_write(&judging, output_style(results->output), &report);
            output_text(results->output, &report);
            text_close(&report);
        } else {
            write_records(results);
        }
        write_summary(results);
    }
    grouping_close(&grouping);
    return !results->collected.failed;
}

int results_close(struct results *results)
{
    struct error error;
    progress_clear(&results->progress);
    int status = !write_report(results) ? command_fail("out of memory")
                 : results->had_error   ? EXIT_TROUBLE
                 : results->fails       ? EXIT_FINDINGS
                                        : EXIT_CLEAN;
    if (!output_close(results->output, &error))
        status = command_fail("%s", error.message);
    if (!results->libraries)
        status = command_fail("no GPU code %s%s, so nothing was audited",
                              results->unread ? "could be read" : "was found",
                              results->left_out ? " in the files that --only-object matches" : "");
    collected_close(&results->collected);
    filter_close(results->filter);
    return status;
}
