#include <inttypes.h>

#include "policy/base/array.h"
#include "shim/cli/report/merge.h"

struct writer {
    struct merge *merge;
    struct decoder *decoder;
    struct output *output;
    struct error *error;
    struct log_record record; /* the one fetched last */
    struct summary summary;
    bool failing;
    bool trouble;
};

static bool fetch(struct writer *writer, struct spooled place)
{
    struct json_line line = {0};
    return spool_get(&writer->merge->spool, place, &line.rest, writer->error) &&
           (decode_next(writer->decoder, &line, &writer->record) == DECODE_RECORD ||
            error_set(writer->error, "out of memory"));
}

/* A program can fail a check with no finding. An audit fails by its findings alone. */
static void write_verdicts(struct writer *writer)
{
    const struct verdict_store *verdicts = &writer->merge->verdicts;
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict_record *verdict = &verdicts->items[i];
        writer->failing |= !verdict->input && verdict->result == RESULT_FAILS;
        writer->trouble |= !verdict_is_part(verdict) && verdict->result == RESULT_UNKNOWN;
    }
    output_verdicts(writer->output, verdicts->items, verdicts->count);
}

static bool write_inventory(struct writer *writer)
{
    const struct saved_records *inventory = &writer->merge->inventory;
    for (size_t i = 0; i < inventory->count; i++) {
        if (!fetch(writer, inventory->items[i].record))
            return false;
        if (writer->record.type == LOG_KERNEL)
            output_kernel_row(writer->output, &writer->record.kernel);
        else
            output_support(writer->output, &writer->record.support);
    }
    return true;
}

static bool write_memories(struct writer *writer)
{
    const struct saved_records *memories = &writer->merge->memories;
    for (size_t i = 0; i < memories->count; i++) {
        if (!fetch(writer, memories->items[i].record))
            return false;
        output_memory(writer->output, writer->record.memory);
    }
    return true;
}

static bool write_events(struct writer *writer)
{
    const struct saved_records *events = &writer->merge->events;
    for (size_t i = 0; i < events->count; i++) {
        if (!fetch(writer, events->items[i].record))
            return false;
        writer->trouble |= !strcmp(writer->record.event.action, "trouble");
        output_event(writer->output, &writer->record.event, events->items[i].number);
    }
    return true;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The most severe first; then the earliest, which is the likeliest cause of the others. */
static int fault_order(const void *left, const void *right)
{
    const struct fault *a = left;
    const struct fault *b = right;
    if (a->severity != b->severity)
        return COMPARE(b->severity, a->severity);
    if (a->first_ms != b->first_ms)
        return COMPARE(a->first_ms, b->first_ms);
    return COMPARE(a->example.offset, b->example.offset);
}

static int name_order(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* `hosts` is large enough for every host. */
static bool write_fault(struct writer *writer, const struct fault *fault, const char **hosts)
{
    if (!fetch(writer, fault->example))
        return false;
    struct finding *finding = &writer->record.finding;
    finding->severity = fault->severity;
    finding->count = fault->count;
    writer->failing |= filter_fails(writer->merge->options, finding);
    writer->summary.errors += finding->severity == SEVERITY_ERROR;
    writer->summary.warnings += finding->severity == SEVERITY_WARNING;
    if (!fault->processes) {
        output_finding(writer->output, finding);
        return true;
    }
    count_up(&writer->summary.repeats, fault->count - 1);

    size_t host_count = 0;
    for (size_t i = 0; i < fault->hosts.count; i++) {
        const struct range run = ranges_items(&fault->hosts)[i];
        for (size_t number = run.first; number <= run.last; number++)
            hosts[host_count++] = writer->merge->hosts.items[number];
    }
    qsort(hosts, host_count, sizeof *hosts, name_order);
    struct text ranks = {0};
    ranges_print(&ranks, &fault->ranks);
    const struct seen_by seen_by = {fault->processes,    fault->ranks.count ? ranks.data : NULL,
                                    {hosts, host_count}, fault->first_ms,
                                    fault->last_ms,      writer->merge->counts_are_lower_bounds};
    output_merged_finding(writer->output, finding, &seen_by);
    const bool ok = !ranks.failed || error_set(writer->error, "out of memory");
    text_close(&ranks);
    return ok;
}

static bool write_faults(struct writer *writer)
{
    struct merge *merge = writer->merge;
    const char **hosts = calloc(merge->hosts.count + 1, sizeof *hosts);
    bool ok = hosts || error_set(writer->error, "out of memory");
    bool all_shown = true;
    if (merge->fault_count)
        qsort(merge->faults, merge->fault_count, sizeof *merge->faults, fault_order);
    for (size_t i = 0; ok && i < merge->fault_count; i++) {
        const struct fault *fault = &merge->faults[i];
        count_up(&writer->summary.suppressed, fault->disposition == FINDING_SUPPRESSED);
        ok = fault->disposition != FINDING_SHOWN || write_fault(writer, fault, hosts);
        all_shown &= fault->disposition == FINDING_SHOWN;
    }
    if (all_shown && merge->repeats_reported > merge->repeats_seen)
        count_up(&writer->summary.repeats, merge->repeats_reported - merge->repeats_seen);
    free(hosts);
    return ok;
}

/* Names, each with the number of summaries that list it. */
struct name_votes {
    struct string_table names;
    struct counters counts;
    const char **agreed;
};

static bool name_votes_add(struct name_votes *votes, struct name_list names, uint64_t weight)
{
    for (size_t i = 0, number; i < names.count; i++) {
        if (!string_table_add(&votes->names, names.items[i], &number))
            return false;
        const uint64_t key = key_number(0, number);
        counters_set(&votes->counts, key, counters_get(&votes->counts, key) + weight);
    }
    return !votes->counts.failed;
}

static bool name_votes_result(struct name_votes *votes, uint64_t quorum, struct name_list *result)
{
    votes->agreed = calloc(votes->names.count + 1, sizeof *votes->agreed);
    *result = (struct name_list){votes->agreed, 0};
    for (size_t i = 0; votes->agreed && i < votes->names.count; i++) {
        if (counters_get(&votes->counts, key_number(0, i)) >= quorum)
            votes->agreed[result->count++] = votes->names.items[i];
    }
    return votes->agreed;
}

static void name_votes_close(struct name_votes *votes)
{
    string_table_close(&votes->names);
    counters_close(&votes->counts);
    free(votes->agreed);
}

/*
 * A kernel that never ran on one rank is a fault. One that a rank never launched is idle, and a
 * suppression is unused, only if the other ranks agree.
 */
static bool gather_lists(struct writer *writer, struct name_votes votes[3])
{
    const struct merge *merge = writer->merge;
    const struct summary *reported = &writer->record.summary;
    struct summary *summary = &writer->summary;
    bool ok = true;
    for (size_t i = 0; ok && i < merge->summaries.count; i++) {
        if (!fetch(writer, merge->summaries.items[i].record))
            return false;
        ok = name_votes_add(&votes[0], reported->never_ran, 1) &&
             name_votes_add(&votes[1], reported->never_launched, 1) &&
             name_votes_add(&votes[2], reported->unused_suppressions, 1);
    }
    const struct name_list unused_here = filter_unused(merge->filter);
    ok = ok && name_votes_add(&votes[2], unused_here, merge->summarised) &&
         name_votes_result(&votes[0], 1, &summary->never_ran) &&
         name_votes_result(&votes[1], merge->active, &summary->never_launched) &&
         name_votes_result(&votes[2], merge->summarised, &summary->unused_suppressions);
    free((void *)unused_here.items);
    return ok || error_set(writer->error, "out of memory");
}

/* What the logs show to be missing from them. */
static bool note_gaps(struct writer *writer, uint64_t unfinished)
{
    struct merge *merge = writer->merge;
    const uint64_t lost = merge->errors_reported - merge->errors_seen;
    if (unfinished)
        merge_unchecked(merge,
                        "%" PRIu64 " %s no final summary (still running, killed or cut off), so "
                        "counts may be too low",
                        unfinished, unfinished == 1 ? "process has" : "processes have");
    if (lost)
        merge_unchecked(merge,
                        "the summaries count %" PRIu64 " %s that these logs do not hold; give the "
                        "earlier part of the logs too",
                        lost, lost == 1 ? "error" : "errors");
    count_up(&writer->summary.errors, lost);
    const uint64_t *not_logged = merge->totals.not_logged;
    count_up(&writer->summary.errors, not_logged[SEVERITY_ERROR]);
    count_up(&writer->summary.warnings, not_logged[SEVERITY_WARNING]);
    writer->failing |= lost || not_logged[SEVERITY_ERROR] ||
                       (not_logged[SEVERITY_WARNING] && merge->options->fail_on >= FAIL_ON_WARNING);
    return !merge->failed || error_set(writer->error, "out of memory");
}

static bool write_summary(struct writer *writer)
{
    struct merge *merge = writer->merge;
    const uint64_t unfinished = merge->processes - merge->finished;
    struct name_votes votes[3] = {0};
    const bool ok = gather_lists(writer, votes) && note_gaps(writer, unfinished);
    if (ok) {
        struct coverage coverage = merge->coverage;
        count_up(&coverage.processes, merge->processes);
        count_up(&coverage.unfinished, unfinished);
        /* An earlier report names only the hosts that had findings. */
        if (coverage.hosts < merge->hosts.count)
            coverage.hosts = merge->hosts.count;
        coverage.devices = string_table_names(&merge->devices);
        writer->summary.unchecked = string_table_names(&merge->unchecked);
        output_summary(writer->output, &writer->summary, &coverage);
    }
    for (size_t i = 0; i < COUNT_OF(votes); i++)
        name_votes_close(&votes[i]);
    return ok;
}

bool merge_write(struct merge *merge, struct decoder *decoder, struct output *output, bool *failing,
                 struct error *error)
{
    struct writer writer = {merge, decoder, output, error, .summary = merge->totals};
    writer.summary.final = true;
    merge->counts_are_lower_bounds |=
        merge->repeats_reported > merge->repeats_seen || merge->processes > merge->finished;
    counters_close(&merge->counters);
    write_verdicts(&writer);
    const bool ok = write_inventory(&writer) && write_faults(&writer) && write_events(&writer) &&
                    write_memories(&writer) && write_summary(&writer);
    *failing = writer.failing || (merge->options->fail_on == FAIL_ON_UNCHECKED &&
                                  (merge->unchecked.count || writer.trouble));
    return ok;
}
