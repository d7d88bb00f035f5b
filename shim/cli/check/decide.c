#include "shim/cli/check/decide.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "policy/base/words.h"
#include "shim/common/record/formats.h"

bool outcome_succeeded(const struct outcome *outcome)
{
    return outcome->status == 0 && !outcome->timed_out && outcome->checked &&
           !outcome->not_modelled;
}

static void put_place(struct text *reason, const struct text *place)
{
    if (place->size)
        text_printf(reason, ", at %s", place->data);
}

static bool ran_out_of_memory(const struct outcome *outcome)
{
    const char *line = text_string(&outcome->error.line);
    return outcome->out_of_memory.exists &&
           (!*line || strcasestr(line, "memory") || strcasestr(line, "alloc"));
}

/* A caching allocator asks twice. After more failures, the first one's numbers are not the last's.
 */
static void put_out_of_memory(struct text *reason, const struct outcome *outcome,
                              const struct device *device)
{
    const struct first_finding *failure = &outcome->out_of_memory;
    text_puts(reason, "out of memory");
    if (failure->count <= 2 && known(device->total_memory))
        text_printf(reason, ": %s held, %s more asked for",
                    words_size((uint64_t)max64(device->total_memory - failure->limit, 0)).text,
                    words_size((uint64_t)failure->actual).text);
    else if (outcome->peak_memory)
        text_printf(reason, ": %s held at the peak", words_size(outcome->peak_memory).text);
    put_place(reason, outcome->error.place.size ? &outcome->error.place : &failure->place);
}

/* How the program itself failed. */
static void put_failure(struct text *reason, const struct outcome *outcome,
                        const struct device *device)
{
    const struct last_error *error = &outcome->error;
    if (ran_out_of_memory(outcome)) {
        put_out_of_memory(reason, outcome, device);
        return;
    }
    if (WIFSIGNALED(outcome->status))
        text_printf(reason, "killed by a signal (%s)", strsignal(WTERMSIG(outcome->status)));
    else if (!error->place.size)
        text_printf(reason, "exit status %d", WEXITSTATUS(outcome->status));
    if (error->line.size)
        text_printf(reason, "%s%s", reason->size ? ": " : "", error->line.data);
    put_place(reason, &error->place);
}

static void put_remedy_for_reads(struct text *reason, const struct outcome *outcome,
                                 const struct options *options)
{
    if (!options->replay)
        text_puts(reason, "; to settle it, run it once on any GPU with `cuvet run --record FILE`, "
                          "and add --replay FILE here");
    else if (outcome->left_recording)
        text_puts(reason, "; it left the recording, so record the same command again, on a GPU "
                          "more like this one");
    else
        text_puts(reason, "; the recording lacks that read, so only this GPU can settle it");
}

static enum result decide_clean_exit(const struct outcome *outcome, const struct device *device,
                                     struct text *reason)
{
    if (!outcome->checked) {
        text_puts(reason, outcome->used_cuda
                              ? "nothing was checked: it started CUDA, but made no launch or "
                                "allocation; see whether it chose the CPU (--show-output)"
                              : "nothing was checked: it made no CUDA call that cuvet could see; "
                                "give it arguments with which it uses the GPU");
        return RESULT_UNKNOWN;
    }
    if (outcome->peak_memory) {
        text_printf(reason, "peak %s", words_size(outcome->peak_memory).text);
        if (known(device->total_memory))
            text_printf(reason, " of %s", words_size((uint64_t)device->total_memory).text);
    } else {
        text_puts(reason, "it ran to its end");
    }
    if (outcome->out_of_memory.exists)
        text_printf(reason, "; it went on after an allocation of %s failed",
                    words_size((uint64_t)outcome->out_of_memory.actual).text);
    if (outcome->warnings) {
        text_puts(reason, "; ");
        plain_count(reason, outcome->warnings, "warning", "warnings");
    }
    if (outcome->unchecked) {
        text_puts(reason, "; ");
        plain_count(reason, outcome->unchecked, "thing was not checked", "things were not checked");
    }
    return RESULT_OK;
}

enum result decide(const struct outcome *outcome, const struct device *device,
                   const struct options *options, bool another_succeeded, struct text *reason)
{
    /* No rule explains the error of a call that is not modelled, and a GPU would not give it. */
    const struct first_finding *failing = outcome->failing.exists || outcome->not_modelled
                                              ? &outcome->failing
                                              : &outcome->unexplained;
    if (failing->exists) {
        text_puts(reason, text_string(&failing->message));
        put_place(reason, &failing->place);
        return RESULT_FAILS;
    }
    if (outcome->timed_out) {
        text_printf(reason,
                    "it did not end within %" PRId32 " s; raise --timeout, or give it less work",
                    options->timeout);
        return RESULT_UNKNOWN;
    }
    if (outcome->stopped) {
        text_puts(reason, "it loops until a result changes, and a dry run computes none");
        put_remedy_for_reads(reason, outcome, options);
        return RESULT_UNKNOWN;
    }
    if (outcome->not_modelled) {
        text_printf(reason, "%s; to settle it, use `cuvet run --target` on any GPU",
                    text_string(&outcome->trouble));
        return RESULT_UNKNOWN;
    }
    if (outcome->status == 0)
        return decide_clean_exit(outcome, device, reason);
    put_failure(reason, outcome, device);
    if (!outcome->used_cuda)
        text_puts(reason, " (before it used CUDA)");
    if (!outcome->read_uncomputed || another_succeeded)
        return RESULT_FAILS;
    text_puts(reason, "; but by then it had read results that a dry run does not compute");
    put_remedy_for_reads(reason, outcome, options);
    return RESULT_UNKNOWN;
}
