/* `cuvet check`: runs the program dry once for each target, and gives a verdict for each. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim/cli/check/decide.h"
#include "shim/cli/check/schedule.h"
#include "shim/cli/run/run.h"
#include "shim/common/options/table.h"
#include "shim/common/record/escape.h"

struct check {
    const struct options *options;
    struct target_run *runs;
    struct outcome *outcomes; /* one for each run */
    size_t count;
    struct scratch scratch;
    struct merge merge;
    struct decoder *decoder;
    struct output *output; /* opened first, so that a bad path is refused before the runs */
    struct error error;
};

/* Two profiles may share a name, and differ all the same. */
static bool is_same_target(const struct target_run *a, const struct target_run *b)
{
    if (option_device_is_file(a->argument) || option_device_is_file(b->argument))
        return !strcmp(a->argument, b->argument);
    return !strcmp(a->device.id, b->device.id) && !strcmp(a->device.name, b->device.name);
}

/* In the order given, and each once. */
static bool list_targets(struct check *check)
{
    const struct string_list *given = &check->options->given[OPTION_TARGET];
    check->runs = calloc(given->count, sizeof *check->runs);
    check->outcomes = calloc(given->count, sizeof *check->outcomes);
    if (!check->runs || !check->outcomes)
        return error_set(&check->error, "out of memory");
    for (size_t i = 0; i < given->count; i++) {
        struct target_run *run = &check->runs[check->count];
        run->argument = given->items[i];
        if (!options_find_device(run->argument, &run->device, &check->error))
            return false;
        size_t first = 0;
        while (!is_same_target(&check->runs[first], run))
            first++;
        check->count += first == check->count;
    }
    return true;
}

static void copy_to_stderr(const char *path)
{
    FILE *file = fopen(path, "re");
    char buffer[1 << 16];
    for (size_t size; file && (size = fread(buffer, 1, sizeof buffer, file)) > 0;)
        fwrite(buffer, 1, size, stderr);
    if (file)
        fclose(file);
}

/* On stderr, since stdout may hold a report that a program will read. */
static void show_output(const struct target_run *run)
{
    command_fail("the program's output for %s:", run->device.name);
    copy_to_stderr(run->paths[RUN_STDOUT].data);
    copy_to_stderr(run->paths[RUN_STDERR].data);
}

static int64_t exit_status_of(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool add_verdict(struct check *check, size_t index)
{
    const struct outcome *outcome = &check->outcomes[index];
    const struct device *device = &check->runs[index].device;
    bool another_succeeded = false;
    for (size_t i = 0; i < check->count; i++)
        another_succeeded |= i != index && outcome_succeeded(&check->outcomes[i]);
    struct text reason = {0};
    const enum result result = decide(outcome, device, check->options, another_succeeded, &reason);
    struct verdict_record verdict = verdict_record_of(device->name, result, text_string(&reason));
    verdict.exit_status = outcome->timed_out ? NO_NUMBER : exit_status_of(outcome->status);
    verdict.peak_memory = outcome->peak_memory ? (int64_t)outcome->peak_memory : NO_NUMBER;
    verdict.capacity = known(device->total_memory) ? device->total_memory : NO_NUMBER;
    verdict.uncomputed_reads = max64((int64_t)outcome->uncomputed_reads, outcome->read_uncomputed);
    const bool ok = !reason.failed && verdict_store_add(&check->merge.verdicts, &verdict);
    text_close(&reason);
    return ok || error_set(&check->error, "out of memory");
}

static int exit_code_of(const struct verdict_store *verdicts)
{
    int code = EXIT_CLEAN;
    for (size_t i = 0; i < verdicts->count; i++) {
        if (verdicts->items[i].result == RESULT_FAILS)
            return EXIT_FINDINGS;
        if (verdicts->items[i].result == RESULT_UNKNOWN)
            code = EXIT_UNKNOWN;
    }
    return code;
}

static bool read_outcomes(struct check *check)
{
    for (size_t i = 0; i < check->count; i++) {
        if (!outcome_read(&check->outcomes[i], &check->runs[i], &check->merge, check->decoder,
                          &check->error))
            return false;
    }
    return true;
}

static bool add_verdicts(struct check *check)
{
    for (size_t i = 0; i < check->count; i++) {
        if (!add_verdict(check, i))
            return false;
    }
    return true;
}

static bool write_report(struct check *check)
{
    struct output *output = check->output;
    check->output = NULL;
    /* Each verdict has its own peak. The largest of them all would say nothing. */
    struct summary *totals = &check->merge.totals;
    totals->estimated_memory = totals->estimated_overhead = totals->capacity = 0;
    bool failing;
    const bool written =
        merge_write(&check->merge, check->decoder, output, &failing, &check->error);
    return output_close(output, written ? &check->error : NULL) && written;
}

/* Someone who asks why a row is not `ok` should not have to run the program again. */
static void keep_output(struct check *check)
{
    fflush(stdout);
    command_fail("the program's output for each target is in %s", check->scratch.folder.data);
    for (size_t i = 0; i < check->count; i++) {
        for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
            unlink(check->runs[i].tallies[tally].path.data);
    }
    string_list_close(&check->scratch.files);
}

static int run_check(struct check *check, char *const *program, int *signal)
{
    if (!check->decoder)
        return command_fail("out of memory");
    check->output = output_open(check->options, "check", &check->error);
    if (!check->output || !list_targets(check) ||
        !schedule_runs(check->runs, check->count, check->options, program, &check->scratch, signal,
                       &check->error))
        return command_fail("%s", check->error.message);
    if (*signal)
        return EXIT_TROUBLE;
    if (!read_outcomes(check))
        return command_fail("%s", check->error.message);
    if (check->outcomes->could_not_start) {
        copy_to_stderr(check->runs->paths[RUN_STDERR].data);
        return EXIT_TROUBLE;
    }
    for (size_t i = 0; check->options->show_output && i < check->count; i++)
        show_output(&check->runs[i]);
    if (!add_verdicts(check) || !write_report(check))
        return command_fail("%s", check->error.message);
    const int code = exit_code_of(&check->merge.verdicts);
    if (code != EXIT_CLEAN && !check->options->show_output)
        keep_output(check);
    return code;
}

int command_check(const struct options *options, size_t count, char *const *arguments)
{
    if (!count || !options->targets.count)
        return command_fail(
            "name %s: cuvet check --target DEVICE,... [options] -- PROGRAM [ARG...]",
            count ? "the GPUs to check for" : "a program");
    if (options->given[OPTION_JOBS].count && options->jobs == 0)
        return command_fail("--jobs must be at least 1");
    struct filter *filter = command_filter(options);
    if (!filter)
        return EXIT_TROUBLE;
    struct check check = {.options = options,
                          .merge = {.options = options, .filter = filter},
                          .decoder = decoder_open()};
    int signal = 0;
    const int code = run_check(&check, arguments, &signal);
    for (size_t i = 0; i < check.count; i++) {
        target_run_close(&check.runs[i]);
        outcome_close(&check.outcomes[i]);
    }
    free(check.runs);
    free(check.outcomes);
    output_discard(check.output);
    scratch_remove(&check.scratch);
    merge_close(&check.merge);
    decoder_close(check.decoder);
    filter_close(filter);
    return signal ? run_end_like(W_EXITCODE(0, signal)) : code;
}
