#include "shim/preload/results/pending.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#include "shim/preload/base/call.h"

struct pending {
    struct numbered_read read;
    uint64_t number;
    CUcontext context;
    uintptr_t stream;
    CUevent event;
    bool has_reader; /* a host function follows it, and may look at its bytes */
    bool recorded;
    uint32_t queries; /* threads that are asking the driver about its event */
    struct pending *prev, *next;
};

/* Never held during a driver call, which may be waiting for a host function that wants it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pending *copies;
static uint64_t last_number;

/* Which of the pending copies a call is about. */
struct selection {
    uintptr_t start, end;
    CUcontext context; /* NULL for any */
};

static const struct selection everything = {0, UINTPTR_MAX, NULL};

static uintptr_t stream_key(CUstream stream)
{
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)pthread_self() : (uintptr_t)stream;
}

static uintptr_t end_of(const struct host_rows *rows)
{
    return (uintptr_t)host_rows_at(rows, host_rows_count(rows) - 1) + rows->width;
}

static bool is_selected(const struct pending *copy, struct selection selection)
{
    return !copy->recorded && (uintptr_t)copy->read.rows.start < selection.end &&
           selection.start < end_of(&copy->read.rows) &&
           (!selection.context || selection.context == copy->context);
}

/* A program may have waited in a way that we do not see, and then unmapped registered memory. */
static bool is_mapped(const struct host_rows *rows)
{
    const int saved_errno = errno;
    const uintptr_t page = (uintptr_t)rows->start & -(uintptr_t)sysconf(_SC_PAGESIZE);
    const bool mapped = msync((void *)page, end_of(rows) - page, MS_ASYNC) == 0 || errno != ENOMEM;
    errno = saved_errno;
    return mapped;
}

/* Under the lock. */
static void record(struct pending *copy, enum entry_kind kind)
{
    if (copy->recorded)
        return;
    copy->recorded = true;
    const bool is_gone = kind == ENTRY_READ && !is_mapped(&copy->read.rows);
    recorder_write(&copy->read, is_gone ? ENTRY_READ_NOT_KEPT : kind);
}

/* Takes the recorded copies off the list. Under the lock. */
static struct pending *take_recorded(void)
{
    struct pending *taken = NULL, *kept = NULL;
    for (struct pending *copy = copies, *next; copy; copy = next) {
        next = copy->next;
        if (copy->recorded && !copy->queries)
            LL_PREPEND(taken, copy);
        else
            DL_APPEND(kept, copy);
    }
    copies = kept;
    return taken;
}

/* In the usual mode, a query would spoil any stream capture that is under way. */
static CUresult query(const struct driver *driver, CUevent event)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver->exchange_capture_mode(&mode);
    const CUresult status = driver->event_query(event);
    driver->exchange_capture_mode(&mode);
    return status;
}

static void collect(struct selection selection, bool closing)
{
    const struct process_state *process = recorder_process();
    if (!process)
        return;
    pthread_mutex_lock(&lock);
    for (struct pending *copy = copies; copy; copy = copy->next) {
        if (!is_selected(copy, selection))
            continue;
        copy->queries++;
        pthread_mutex_unlock(&lock);
        const CUresult status = query(&process->driver, copy->event);
        pthread_mutex_lock(&lock);
        copy->queries--;
        if (status != CUDA_ERROR_NOT_READY || closing)
            record(copy, status == CUDA_SUCCESS ? ENTRY_READ : ENTRY_READ_NOT_KEPT);
    }
    struct pending *taken = take_recorded();
    pthread_mutex_unlock(&lock);
    for (struct pending *next; taken; taken = next) {
        next = taken->next;
        process->driver.event_destroy(taken->event);
        free(taken);
    }
}

void pending_collect(void)
{
    collect(everything, false);
}

void pending_collect_within(uintptr_t start, size_t size)
{
    collect((struct selection){start, start + size, NULL}, false);
}

void pending_close_range(uintptr_t start, size_t size)
{
    collect((struct selection){start, start + size, NULL}, true);
}

void pending_close_context(CUcontext context)
{
    collect((struct selection){0, UINTPTR_MAX, context}, true);
}

static void close_all(void)
{
    const struct call call = call_enter(NULL, NULL);
    if (call.watched)
        collect(everything, true);
    call_leave(&call, CUDA_SUCCESS);
}

static void watch_exit(void)
{
    (void)atexit(close_all);
}

static bool follow_with_event(const struct process_state *process, struct pending *copy,
                              CUstream stream)
{
    const struct driver *driver = &process->driver;
    if (driver->event_create(&copy->event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return false;
    if (driver->event_record(copy->event, stream) == CUDA_SUCCESS)
        return true;
    driver->event_destroy(copy->event);
    return false;
}

void pending_add(struct host_rows rows, CUstream stream)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct process_state *process = recorder_process();
    if (!process)
        return;
    pthread_once(&once, watch_exit);
    const struct numbered_read read = recorder_number(rows);
    struct pending *added = calloc(1, sizeof *added);
    if (!added || !follow_with_event(process, added, stream)) {
        recorder_write(&read, ENTRY_READ_NOT_KEPT);
        free(added);
        return;
    }
    added->read = read;
    added->context = process_current_context(process);
    added->stream = stream_key(stream);

    pthread_mutex_lock(&lock);
    added->number = ++last_number;
    for (struct pending *copy = copies; copy; copy = copy->next)
        if (copy->stream == added->stream && !copy->has_reader &&
            memcmp(&copy->read.rows, &rows, sizeof rows) == 0)
            record(copy, ENTRY_READ_OVERWRITTEN);
    DL_APPEND(copies, added);
    pthread_mutex_unlock(&lock);
}

struct stream_mark pending_mark(CUstream stream)
{
    struct stream_mark mark = {stream_key(stream), 0};
    pthread_mutex_lock(&lock);
    for (struct pending *copy = copies; copy; copy = copy->next) {
        copy->has_reader = true; /* an event may tie another stream to this one */
        if (copy->stream == mark.stream && !copy->recorded)
            mark.copies = copy->number;
    }
    pthread_mutex_unlock(&lock);
    return mark;
}

void pending_reached(struct stream_mark mark)
{
    pthread_mutex_lock(&lock);
    for (struct pending *copy = copies; copy && copy->number <= mark.copies; copy = copy->next)
        if (copy->stream == mark.stream)
            record(copy, ENTRY_READ);
    pthread_mutex_unlock(&lock);
}
