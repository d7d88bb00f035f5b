#include "shim/cli/check/outcome.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/words.h"
#include "shim/cli/report/scan.h"
#include "shim/cli/run/run.h"
#include "shim/common/record/formats.h"
#include "shim/common/record/frames.h"
#include "shim/common/system/path.h"

enum {
    TAIL_BYTES = 256 << 10
};

struct reading {
    struct outcome *outcome;
    struct merge *merge;
};

static void keep_first(struct first_finding *first, const struct finding *finding)
{
    first->count = finding->count > first->count ? finding->count : first->count + 1;
    if (first->exists)
        return;
    first->exists = true;
    first->actual = finding->actual;
    first->limit = finding->limit;
    text_printf(&first->message, "%s [%s]", finding->message ?: rules[finding->rule].summary,
                rules[finding->rule].id);
    const struct frame *frame = finding_site(finding);
    if (frame && frame->file && frame->line > 0)
        text_printf(&first->place, "%s:%" PRId64, path_base(frame->file), frame->line);
}

static void take_finding(struct outcome *outcome, const struct options *options,
                         const struct finding *finding)
{
    const bool is_out_of_memory = finding->rule == RULE_ALLOC_FAILED && finding->limit != NO_NUMBER;
    if (is_out_of_memory)
        keep_first(&outcome->out_of_memory, finding);
    /* That a result was not computed says nothing about the device, whatever --fail-on is. */
    if (filter_fails(options, finding) && finding->rule != RULE_UNCOMPUTED_RESULT)
        keep_first(finding->rule == RULE_UNEXPLAINED_FAILURE ? &outcome->unexplained
                                                             : &outcome->failing,
                   finding);
    else if (finding->count == 1 && finding->severity == SEVERITY_WARNING && !is_out_of_memory)
        outcome->warnings++;
    else if (finding->count == 1 && finding->rule == RULE_UNCHECKED)
        outcome->unchecked++;
}

static void take_summary(struct outcome *outcome, const struct summary *summary)
{
    outcome->uncomputed_reads += summary->final ? summary->uncomputed_reads : 0;
    outcome->stopped |= summary->stopped;
    outcome->left_recording |= summary->left_recording;
    if (summary->estimated_memory > outcome->peak_memory)
        outcome->peak_memory = summary->estimated_memory;
}

/* Its advice is left to the report. What a stand-in could not do comes before any other trouble. */
static void take_trouble(struct outcome *outcome, const char *message)
{
    if (strstr(text_string(&outcome->trouble), " dry"))
        return;
    const char *advice = strstr(message, ". ");
    text_clear(&outcome->trouble);
    text_append(&outcome->trouble, message, advice ? (size_t)(advice - message) : strlen(message));
}

static bool take_record(void *context, const struct log_record *record, struct error *error)
{
    const struct reading *reading = context;
    struct outcome *outcome = reading->outcome;
    if (record->type == LOG_START) {
        outcome->used_cuda = true;
    } else if (record->type == LOG_FINDING) {
        take_finding(outcome, reading->merge->options, &record->finding);
    } else if (record->type == LOG_SUMMARY) {
        take_summary(outcome, &record->summary);
    } else if (record->type == LOG_EVENT && record->event.action && record->event.message &&
               strcmp(record->event.action, "trouble") == 0) {
        take_trouble(outcome, record->event.message);
    }
    return merge_take(reading->merge, record, error);
}

/* Empty if the file cannot be read. `buffer` has TAIL_BYTES. */
static struct span read_tail(const char *path, char *buffer)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return span_of(buffer, 0);
    const ssize_t size =
        pread(fd, buffer, TAIL_BYTES, max64(lseek(fd, 0, SEEK_END) - TAIL_BYTES, 0));
    close(fd);
    return span_of(buffer, (size_t)max64(size, 0));
}

bool outcome_read(struct outcome *outcome, const struct target_run *run, struct merge *merge,
                  struct decoder *decoder, struct error *error)
{
    *outcome =
        (struct outcome){.status = run->status,
                         .timed_out = run->timed_out,
                         .checked = tally_file_is_marked(&run->tallies[TALLY_CHECKED]),
                         .read_uncomputed = tally_file_is_marked(&run->tallies[TALLY_UNCOMPUTED]),
                         .not_modelled = tally_file_is_marked(&run->tallies[TALLY_NOT_MODELLED])};
    char *tails = malloc((size_t)2 * TAIL_BYTES);
    if (!tails)
        return error_set(error, "out of memory");
    const struct span errors = read_tail(run->paths[RUN_STDERR].data, tails);
    if (run->status)
        last_error_find(&outcome->error, errors,
                        read_tail(run->paths[RUN_STDOUT].data, tails + TAIL_BYTES));
    const bool cuvet_refused = run_status_is_cuvets(run->status) && span_starts(errors, "cuvet: ");
    free(tails);

    struct reading reading = {outcome, merge};
    struct scan scan = {.decoder = decoder, .take = take_record, .context = &reading};
    const bool ok = scan_file(&scan, run->paths[RUN_LOG].data, error);
    outcome->could_not_start = cuvet_refused && !scan.records;
    scan_close(&scan);
    /* The log can lack a finding, as when the disk is full. The tally cannot. */
    if (tally_file_is_marked(&run->tallies[TALLY_FAILING]) &&
        merge->options->fail_on == FAIL_ON_ERROR && !outcome->stopped && !outcome->failing.exists &&
        !outcome->unexplained.exists) {
        outcome->failing = (struct first_finding){.exists = true, .count = 1};
        text_puts(&outcome->failing.message, "an error that could not be written to the log");
    }
    return ok;
}

static void first_finding_close(struct first_finding *first)
{
    text_close(&first->message);
    text_close(&first->place);
}

void outcome_close(struct outcome *outcome)
{
    first_finding_close(&outcome->failing);
    first_finding_close(&outcome->unexplained);
    first_finding_close(&outcome->out_of_memory);
    text_close(&outcome->trouble);
    last_error_close(&outcome->error);
}
