#include "shim/preload/results/recorder.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/base/vendor.h"
#include "shim/common/recording/writer.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/tally.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/base/thread_local.h"
#include "shim/preload/log/call_site.h"
#include "shim/preload/log/log.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct recording_writer writer; /* under the lock */
static _Atomic(const struct process_state *) recording_process;
static uint32_t started_in; /* a fork_generation() */
static _Atomic uint64_t count;

static void give_up(const struct error *error)
{
    if (atomic_exchange(&recording_process, NULL))
        log_trouble("--record: %s. The recording ends here", error->message);
}

static void start(void)
{
    const struct process_state *process = process_get();
    const struct options *options = process->options;
    const int saved_errno = errno;
    const char *run = getenv(RECORDING_RUN_VARIABLE);
    struct error error = {"it needs the `cuvet run` command"};
    char *rest = NULL;
    const uint64_t number = run ? strtoull(run, &rest, 10) : 0;
    /* A copy, because the program may change its environment. */
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", rest && *rest ? rest : options->record);
    writer = (struct recording_writer){
        .path = path, .run = number, .limit = options_record_limit(options)};
    started_in = fork_generation();
    if (run && recording_add_process(&writer, origin_rank(), command_hash(),
                                     process->gpus[0].real.name, &error)) {
        recording_process = process;
    } else {
        tally_mark(TALLY_RECORDING_CUT, NULL);
        log_trouble("--record: %s. This process is not recorded", error.message);
    }
    errno = saved_errno;
}

void recorder_start(const struct process_state *process)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (process->options->record)
        pthread_once(&once, start);
}

const struct process_state *recorder_process(void)
{
    const struct process_state *process = recording_process;
    return process && started_in == fork_generation() ? process : NULL;
}

struct numbered_read recorder_number(struct host_rows rows)
{
    static THREAD_LOCAL uint32_t sequence;
    struct call_site *site = call_site_open(1);
    const char *object = site && site->return_count ? site->returns[0].object.name : NULL;
    const struct numbered_read read = {rows, read_name_here(vendor_library(object) ? object : NULL),
                                       is_main_thread() ? 0 : thread_id(), sequence++};
    call_site_close(site);
    return read;
}

/* The rows without their padding, in memory to free(). */
static uint8_t *gather(const struct host_rows *rows)
{
    uint8_t *bytes = malloc(host_rows_size(rows));
    for (size_t i = 0; bytes && i < host_rows_count(rows); i++)
        memcpy(bytes + i * rows->width, host_rows_at(rows, i), rows->width);
    return bytes;
}

void recorder_write(const struct numbered_read *read, enum entry_kind kind)
{
    if (!recorder_process())
        return;
    const int saved_errno = errno;
    const bool has_rows = kind == ENTRY_READ && host_rows_count(&read->rows) > 1;
    uint8_t *gathered = has_rows ? gather(&read->rows) : NULL;
    if (has_rows && !gathered)
        kind = ENTRY_READ_NOT_KEPT;
    struct entry_header entry = {.kind = (uint8_t)kind,
                                 .by_library = read->name.by_library,
                                 .read = {.size = host_rows_size(&read->rows),
                                          .thread = read->thread,
                                          .sequence = read->sequence}};
    struct error error;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    const bool ok =
        recording_add_read(&writer, &entry, read->name.text, gathered ?: read->rows.start, &error);
    if (!ok && !writer.is_full)
        tally_mark(TALLY_RECORDING_CUT, NULL);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    free(gathered);

    count += ok;
    if (!ok)
        give_up(&error);
    else if (entry.kind != kind)
        log_trouble("--record: large reads are left out, to keep the file under %s; "
                    "--record-limit raises that",
                    words_size(writer.limit).text);
    errno = saved_errno;
}

uint64_t recorder_count(void)
{
    return started_in == fork_generation() ? count : 0;
}
