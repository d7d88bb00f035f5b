#include "shim/preload/remedies/context_work.h"

#include "shim/common/system/own_thread.h"
#include "shim/preload/base/call.h"

enum {
    STACK_FOR_COMPILER = 1 << 20
};

struct job {
    const struct driver *driver;
    CUcontext context;
    bool (*work)(void *argument);
    void *argument;
    struct error *why;
    bool worked;
};

/* A NULL stream may mean the thread's own, and a capture forbids calls on the legacy one. */
CUcontext context_of_stream(const struct driver *driver, CUstream stream)
{
    CUcontext context;
    const CUresult status =
        stream ? driver->stream_context(stream, &context) : driver->context_current(&context);
    return status == CUDA_SUCCESS ? context : NULL;
}

bool context_work_answered(const struct driver *driver, CUresult status, const char *what,
                           struct error *why)
{
    return status == CUDA_SUCCESS || error_set(why, "the driver answered %s when %s",
                                               driver_error_name(driver, (int32_t)status), what);
}

static void *run_job(void *argument)
{
    struct job *job = argument;
    const struct driver *driver = job->driver;
    calls_in_progress.in_hook = true; /* this may be a thread of ours */
    if (!context_work_answered(driver, driver->context_push(job->context),
                               "given the stream's context", job->why))
        return NULL;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUcontext popped;
    driver->exchange_capture_mode(&mode);
    job->worked = job->work(job->argument);
    driver->exchange_capture_mode(&mode);
    driver->context_pop(&popped);
    return NULL;
}

/* Not always on a thread of ours: the compiler needs the loader's lock, which a constructor has. */
bool context_work(const struct driver *driver, CUcontext context, bool (*work)(void *argument),
                  void *argument, struct error *why)
{
    struct job job = {driver, context, work, argument, why, false};
    pthread_t thread;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (stack_has_room(STACK_FOR_COMPILER))
        run_job(&job);
    else if (own_thread_start(&thread, NULL, run_job, &job) == 0)
        pthread_join(thread, NULL);
    else
        error_write(why, "no thread could be started for the driver's compiler");
    pthread_setcancelstate(cancel_state, NULL);
    return job.worked;
}
