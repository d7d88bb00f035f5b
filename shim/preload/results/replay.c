#include "shim/preload/results/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/common/system/file.h"
#include "shim/common/system/origin.h"
#include "shim/preload/base/thread_local.h"
#include "shim/preload/log/findings.h"
#include "shim/preload/log/log.h"
#include "shim/preload/results/matching.h"

/* Only a process that has started CUDA takes it, and its forked children can make no read. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool opened;
    struct file file;
    struct recording recording;
    int64_t rank;
    uint64_t command;
    const struct recorded_process *process; /* NULL until a first read has matched */
    bool is_guess;
    bool *taken; /* by that process's threads */
} replay;

static _Atomic uint64_t replayed_reads, recorded_reads;
static atomic_bool has_left;

static THREAD_LOCAL struct {
    const struct recorded_thread *thread; /* NULL until its first read has matched */
    size_t next;
    bool is_guess;
} place;

static bool open_recording(const char *path)
{
    struct error error;
    replay.opened = true;
    replay.rank = origin_rank();
    replay.command = command_hash();
    if (!file_open(path, &replay.file, &error))
        log_trouble("--replay: %s", error.message);
    else if (!recording_open(replay.file.bytes, &replay.recording, &error))
        log_trouble("--replay: %s %s", path, error.message);
    else
        return true;
    return false;
}

/*
 * The processes of a run share a file that has a byte for each recorded process. With `claim`, sets
 * that byte. Without the file, as under a bare preload, every recorded process is free.
 */
static bool process_is_free(int claims, size_t index, bool claim)
{
    char taken = 0;
    if (claims < 0 || (pread(claims, &taken, 1, (off_t)index) == 1 && taken))
        return claims < 0;
    return !claim || pwrite(claims, "x", 1, (off_t)index) == 1;
}

/* The free one that fits best, or NULL. It is claimed only if the read matches. */
static const struct recorded_process *choose_process(const struct live_read *live)
{
    const char *path = getenv(REPLAY_CLAIMS_VARIABLE);
    const int claims = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (claims >= 0)
        TEMP_FAILURE_RETRY(fcntl(claims, F_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    size_t best = 0;
    int32_t best_fit = 0;
    for (size_t i = 0; i < replay.recording.process_count; i++) {
        const int32_t fit = process_fit(&replay.recording.processes[i], live);
        if (fit > best_fit && process_is_free(claims, i, false)) {
            best = i;
            best_fit = fit;
        }
    }
    const struct recorded_process *process = best_fit ? &replay.recording.processes[best] : NULL;
    if (best_fit >= FIT_MATCHES && (replay.taken = calloc(process->thread_count, sizeof(bool)))) {
        process_is_free(claims, best, true);
        replay.process = process;
        replay.is_guess = process_has_rival(&replay.recording, process, live);
        if (process->command != live->command)
            log_unchecked("the recording was made with other arguments, so its values may not be "
                          "this run's");
        for (size_t i = 0; i < process->thread_count; i++)
            for (size_t k = 0; k < process->threads[i].count; k++)
                recorded_reads += !process->threads[i].reads[k].by_library;
    }
    if (claims >= 0)
        close(claims);
    return process;
}

/* The same for the threads of the process that fits best. */
static const struct recorded_thread *choose_thread(const struct live_read *live)
{
    const struct recorded_process *process = replay.process ?: choose_process(live);
    const struct recorded_thread *best = NULL;
    for (size_t i = 0; process && i < process->thread_count; i++) {
        const struct recorded_thread *thread = &process->threads[i];
        if (!(replay.process && replay.taken[i]) &&
            (!best || thread_fit(thread, live) > thread_fit(best, live)))
            best = thread;
    }
    if (best && replay.process && thread_fit(best, live) >= FIT_MATCHES) {
        replay.taken[best - process->threads] = true;
        place.thread = best;
        place.is_guess = replay.is_guess || thread_has_rival(process, best, live);
    }
    return best;
}

/* A library's read is looked for only among those that come before the program's next. */
static const struct recorded_read *take_match(const struct live_read *live)
{
    for (size_t i = place.next; place.thread && i < place.thread->count; i++) {
        const struct recorded_read *recorded = &place.thread->reads[i];
        if (read_matches(recorded, live)) {
            place.next = i + 1;
            return recorded;
        }
        if (!recorded->by_library)
            break;
    }
    return NULL;
}

static void put_read(struct text *out, uint64_t size, struct span name)
{
    text_puts(out, words_size(size).text);
    if (name.size)
        text_printf(out, " in %.*s()", (int)name.size, (const char *)name.data);
}

static void log_departure(const struct recorded_thread *thread, const struct live_read *live)
{
    struct text message = {0};
    text_printf(&message, "the program left the recording after %" PRIu64 " %s: it reads ",
                (uint64_t)replayed_reads, replayed_reads == 1 ? "read" : "reads");
    put_read(&message, live->size, span_of(live->name.text, strlen(live->name.text)));
    size_t next = place.next;
    const struct recorded_read *expected = thread ? next_program_read(thread, &next) : NULL;
    if (expected) {
        text_puts(&message, ", where the recorded run read ");
        put_read(&message, expected->size, expected->name);
    } else {
        text_printf(&message, ", and the recording has %s",
                    thread           ? "no more reads"
                    : replay.process ? "no reads for this thread"
                                     : "no reads for this process");
    }
    const struct verdict verdict = {
        .rule = RULE_UNCHECKED, .actual = NO_NUMBER, .limit = NO_NUMBER};
    struct finding finding = finding_of(&verdict);
    finding.message = text_string(&message);
    finding.effect = "from here on, the program's reads are not computed";
    finding.fix =
        "record again with the same program, arguments and seed; if it takes another path "
        "on this device, record on a GPU that is more like it";
    log_finding(&finding);
    text_close(&message);
}

static bool fill_rows(const struct recorded_read *recorded, const struct host_rows *rows)
{
    if (host_rows_count(rows) == 1)
        return recorded_read_unpack(recorded, rows->start);
    uint8_t *bytes = malloc(host_rows_size(rows));
    const bool ok = bytes && recorded_read_unpack(recorded, bytes);
    for (size_t i = 0; ok && i < host_rows_count(rows); i++)
        memcpy(host_rows_at(rows, i), bytes + i * rows->width, rows->width);
    free(bytes);
    return ok;
}

static enum replayed give_values(const struct recorded_read *recorded, const struct host_read *read)
{
    replayed_reads++;
    recorded_reads += recorded->by_library; /* the program's own were counted at the start */
    if (recorded->kind == ENTRY_READ_OVERWRITTEN || (place.is_guess && read->computed))
        return REPLAYED_VALUES;
    if (recorded->kind == ENTRY_READ_NOT_KEPT)
        return REPLAYED_UNSURE;
    if (!fill_rows(recorded, &read->rows)) {
        log_trouble("--replay: a read in the recording could not be decompressed");
        return REPLAYED_UNSURE;
    }
    if (!place.is_guess)
        return REPLAYED_VALUES;
    log_trouble("--replay: several threads or processes start with the same read, so one may get "
                "another's values. Their reads count as uncomputed");
    return REPLAYED_UNSURE;
}

enum replayed replay_read(const struct host_read *read)
{
    const char *path = options_of_process()->replay;
    if (!path || has_left || !host_rows_size(&read->rows))
        return REPLAYED_NOTHING;
    struct live_read live = {.size = host_rows_size(&read->rows),
                             .name = read_name_here(read->library)};
    const struct recorded_thread *thread = place.thread;
    if (!thread) {
        pthread_mutex_lock(&lock);
        if (!replay.opened && !open_recording(path))
            has_left = true;
        live.rank = replay.rank;
        live.command = replay.command;
        live.on_main_thread = is_main_thread();
        thread = choose_thread(&live);
        pthread_mutex_unlock(&lock);
    }
    const struct recorded_read *recorded = take_match(&live);
    if (recorded)
        return give_values(recorded, read);
    /* The program loses nothing by a read whose values the dry run has itself. */
    if (!read->computed && !read->library && !atomic_exchange(&has_left, true))
        log_departure(thread, &live);
    return REPLAYED_NOTHING;
}

void replay_summarise(struct summary *summary)
{
    summary->replayed_reads = replayed_reads;
    summary->recorded_reads = recorded_reads;
    summary->left_recording = has_left;
}
