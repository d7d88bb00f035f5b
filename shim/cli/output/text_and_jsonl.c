/* The two formats that are a stream of records: text and jsonl. */
#include <stdlib.h>

#include "shim/cli/output/format.h"
#include "shim/cli/output/verdict_table.h"
#include "shim/common/record/alike.h"
#include "shim/common/record/escape.h"
#include "shim/common/record/fold.h"
#include "shim/common/record/unjudged.h"

enum {
    LISTED_HOSTS = 4,
    MOST_HELD = 4096
};

/* The findings of runs are held back, so that one fault on several devices is shown once. */
struct held {
    struct fold fold;
    struct alike alike;
    struct unjudged unjudged;
    struct string_list events; /* of a check: the messages that have been shown */
};

static bool text_begin(struct output *output)
{
    output->state = calloc(1, sizeof(struct held));
    return output->state != NULL;
}

static void write_fold(struct output *output)
{
    struct held *held = output->state;
    fold_write(&output->pending, &output->style, &held->fold);
    fold_close(&held->fold);
}

static void write_held(struct output *output)
{
    struct held *held = output->state;
    write_fold(output);
    alike_write(&output->pending, &output->style, &held->alike);
    unjudged_write(&output->pending, &output->style, &held->unjudged, NULL);
    alike_close(&held->alike);
    unjudged_close(&held->unjudged);
}

static void text_end(struct output *output)
{
    struct held *held = output->state;
    write_held(output);
    string_list_close(&held->events);
    free(held);
}

static void put_seen_by(struct text *out, uint64_t count, const struct seen_by *seen_by)
{
    text_puts(out, seen_by->at_least ? "  seen    at least " : "  seen    ");
    plain_count(out, count, "time in ", "times in ");
    plain_count(out, seen_by->processes, "process", "processes");
    if (seen_by->ranks) {
        text_puts(out, strpbrk(seen_by->ranks, ",-") ? ", ranks " : ", rank ");
        escape_terminal(out, seen_by->ranks);
    }
    for (size_t i = 0; i < seen_by->hosts.count && i < LISTED_HOSTS; i++) {
        text_puts(out, i ? ", " : ", on ");
        escape_terminal(out, seen_by->hosts.items[i]);
    }
    if (seen_by->hosts.count > LISTED_HOSTS)
        text_printf(out, " and %zu more", seen_by->hosts.count - LISTED_HOSTS);
    text_puts(out, "\n");
}

/* Its processes are its own runs, one for each row of its table. */
static bool is_check(const struct output *output)
{
    return !strcmp(output->command, "check");
}

static void text_verdicts(struct output *output, struct verdict_list verdicts)
{
    verdict_table_write(&output->pending, verdicts, output->style.colour);
    text_puts(&output->pending, "\n");
}

static void text_finding(struct output *output, const struct finding *finding,
                         const struct seen_by *seen_by)
{
    struct held *held = output->state;
    if (!seen_by || !seen_by->processes) {
        plain_finding(&output->pending, &output->style, finding);
        return;
    }
    if (unjudged_add(&held->unjudged, finding) || alike_add(&held->alike, finding))
        return;
    struct text seen = {0};
    if (!is_check(output) || seen_by->ranks)
        put_seen_by(&seen, finding->count, seen_by);
    output->pending.failed |= seen.failed || !fold_add(&held->fold, finding, seen.data);
    text_close(&seen);
    if (held->fold.count == MOST_HELD)
        write_fold(output);
}

static void text_event(struct output *output, const struct event *event, uint64_t count)
{
    struct held *held = output->state;
    write_fold(output);
    plain_event(&output->pending, &output->style, event);
    if (is_check(output)) {
        output->pending.failed |= event->message && !string_list_add(&held->events, event->message);
    } else if (count > 1) {
        text_puts(&output->pending, "  seen    ");
        plain_count(&output->pending, count, "time\n", "times\n");
    }
}

/* A trouble is also in the summary's list of what went unchecked. A check says it once. */
static void put_summary(struct output *output, struct summary summary)
{
    const struct held *held = output->state;
    struct string_list unsaid = {0};
    for (size_t i = 0; i < summary.unchecked.count; i++) {
        const char *what = summary.unchecked.items[i];
        output->pending.failed |=
            !string_list_has(&held->events, what) && !string_list_add(&unsaid, what);
    }
    summary.unchecked = (struct name_list){(const char *const *)unsaid.items, unsaid.count};
    plain_summary(&output->pending, &output->style, &summary);
    string_list_close(&unsaid);
}

static void text_summary(struct output *output, const struct summary *summary,
                         const struct coverage *coverage)
{
    struct text *out = &output->pending;
    write_held(output);
    put_summary(output, *summary);
    if (!coverage || !coverage->processes || is_check(output))
        return;
    text_puts(out, "  from  ");
    plain_count(out, coverage->processes, "process on ", "processes on ");
    plain_count(out, coverage->hosts, "host", "hosts");
    for (size_t i = 0; i < coverage->devices.count; i++) {
        text_puts(out, i ? ", " : ", with ");
        escape_terminal(out, coverage->devices.items[i]);
    }
    text_puts(out, "\n");
}

static void any_kernel(struct output *output, const struct kernel_record *row)
{
    record_kernel_row(&output->pending, &output->style, row);
}

const struct output_format output_as_text = {.begin = text_begin,
                                             .verdicts = text_verdicts,
                                             .finding = text_finding,
                                             .kernel = any_kernel,
                                             .event = text_event,
                                             .summary = text_summary,
                                             .end = text_end};

void output_verdict_fields(struct json_writer *json, const struct verdict_record *verdict)
{
    jw_string(json, "device", verdict->device);
    jw_string(json, "result", result_name(verdict->result));
    jw_string(json, "reason", verdict->reason);
    jw_number(json, "exit_status", verdict->exit_status);
    jw_number(json, "peak_memory", verdict->peak_memory);
    jw_number(json, "capacity", verdict->capacity);
    jw_number(json, "uncomputed_reads", verdict->uncomputed_reads);
    jw_string(json, "input", verdict->input);
    jw_string(json, "unseen", verdict->unseen);
    jw_flag(json, "caveat", verdict->caveat);
    jw_flag(json, "accepted", verdict->accepted);
    if (verdict_is_part(verdict)) {
        jw_string(json, "package", verdict->package);
        jw_string(json, "library", verdict->library);
    }
}

void output_finding_fields(struct json_writer *json, const struct finding *finding,
                           const struct seen_by *seen_by)
{
    jsonl_finding(json, finding);
    if (!seen_by)
        return;
    jw_flag(json, "at_least", seen_by->at_least);
    jw_count(json, "processes", seen_by->processes);
    jw_string(json, "ranks", seen_by->ranks);
    jw_names(json, "hosts", seen_by->hosts);
    jw_time(json, "first_time", seen_by->first_ms);
    jw_time(json, "last_time", seen_by->last_ms);
}

void output_summary_fields(struct json_writer *json, const struct summary *summary,
                           const struct coverage *coverage)
{
    jsonl_summary(json, summary);
    if (!coverage)
        return;
    jw_count(json, "processes", coverage->processes);
    jw_count(json, "unfinished", coverage->unfinished);
    jw_count(json, "host_count", coverage->hosts);
    jw_names(json, "device_names", coverage->devices);
}

static void line_verdicts(struct output *output, struct verdict_list verdicts)
{
    for (size_t i = 0; i < verdicts.count; i++) {
        const char *type = verdict_is_part(&verdicts.items[i]) ? "part" : "verdict";
        struct json_writer json = jsonl_begin(&output->pending, NULL, type);
        output_verdict_fields(&json, &verdicts.items[i]);
        jsonl_end(&json);
    }
}

static void line_finding(struct output *output, const struct finding *finding,
                         const struct seen_by *seen_by)
{
    struct json_writer json = jsonl_begin(&output->pending, NULL, "finding");
    output_finding_fields(&json, finding, seen_by);
    jsonl_end(&json);
}

static void line_support(struct output *output, const struct support_row *row)
{
    struct json_writer json = jsonl_begin(&output->pending, NULL, "support");
    jw_string(&json, "kernel", row->kernel);
    jw_string(&json, "symbol", row->symbol);
    jw_string(&json, "object", row->object);
    jw_open(&json, "devices", '[');
    for (size_t i = 0; i < row->count; i++) {
        jw_open(&json, NULL, '{');
        jw_string(&json, "name", row->devices[i]);
        jw_string(&json, "status", support_name(row->cells[i]));
        jw_close(&json, '}');
    }
    jw_close(&json, ']');
    jsonl_end(&json);
}

static void line_event(struct output *output, const struct event *event, uint64_t count)
{
    struct json_writer json = jsonl_begin(&output->pending, NULL, "event");
    jsonl_event(&json, event);
    jw_count(&json, "count", count);
    jsonl_end(&json);
}

static void line_memory(struct output *output, const struct memory_record *memory)
{
    struct json_writer json = jsonl_begin(&output->pending, NULL, "memory");
    jsonl_memory(&json, memory);
    jsonl_end(&json);
}

static void line_summary(struct output *output, const struct summary *summary,
                         const struct coverage *coverage)
{
    struct json_writer json = jsonl_begin(&output->pending, NULL, "summary");
    output_summary_fields(&json, summary, coverage);
    jsonl_end(&json);
}

const struct output_format output_as_jsonl = {.verdicts = line_verdicts,
                                              .finding = line_finding,
                                              .kernel = any_kernel,
                                              .support = line_support,
                                              .event = line_event,
                                              .memory = line_memory,
                                              .summary = line_summary};
