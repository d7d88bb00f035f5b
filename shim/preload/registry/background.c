#include "shim/preload/registry/background.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "shim/common/system/clock.h"
#include "shim/common/system/own_thread.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/log/log.h"
#include "shim/preload/log/pytest.h"

#define CUT_SHORT "the process ended before all its PTX was compiled, so launches went unchecked"

enum {
    /* While the program runs, a quarter of its cores is used. At its exit, all are. */
    CORES_PER_THREAD = 4,
    MOST_THREADS = 16,
    EXIT_WAIT_MS = 120000,
    /* A signal handler may call _exit() while its thread holds a lock that a task needs. */
    BRIEF_WAIT_MS = 10000
};

/* Changed under the registry lock. */
static struct {
    _Atomic pid_t process; /* in any other, the rest means nothing */
    _Atomic int64_t unfinished;
    struct task *waiting;
    int64_t threads;
} queue;

static atomic_bool exit_is_watched;

static bool is_busy(void)
{
    return queue.unfinished && queue.process == getpid();
}

/* If there is none, this thread is no longer counted. */
static struct task *take_task(void)
{
    registry_lock();
    struct task *task = queue.waiting;
    if (task)
        DL_DELETE(queue.waiting, task);
    else
        queue.threads--;
    registry_unlock();
    return task;
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "cuvet-ptx");
    for (struct task *task; (task = take_task());) {
        task->run(task);
        registry_lock();
        if (--queue.unfinished == 0)
            pytest_release();
        registry_unlock();
    }
    return unused;
}

/* The main thread's, since a launching thread may be pinned to one core. None if unknown. */
static cpu_set_t cores_of_process(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(getpid(), sizeof cores, &cores) != 0)
        CPU_ZERO(&cores);
    return cores;
}

/* Returns an error number. It gets none of the program's signals, nor a real-time priority. */
static int start_thread(const cpu_set_t *cores)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (sched_getscheduler(0) == SCHED_FIFO || sched_getscheduler(0) == SCHED_RR)
        pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    if (CPU_COUNT(cores))
        pthread_attr_setaffinity_np(&attributes, sizeof *cores, cores);
    pthread_t thread;
    const int cause = own_thread_start(&thread, &attributes, work, NULL);
    pthread_attr_destroy(&attributes);
    return cause;
}

/* Starts as many as there is work and room for. Returns an error number if none is running. */
static int add_threads(int64_t cores_per_thread)
{
    const cpu_set_t cores = cores_of_process();
    const int64_t most = min64(max64(CPU_COUNT(&cores) / cores_per_thread, 1), MOST_THREADS);
    int cause = 0;
    registry_lock();
    while (!cause && queue.waiting && queue.threads < min64(most, queue.unfinished)) {
        queue.threads++;
        registry_unlock();
        cause = start_thread(&cores);
        registry_lock();
        queue.threads -= cause != 0;
    }
    cause = queue.threads ? 0 : cause;
    registry_unlock();
    return cause;
}

void background_pause(void)
{
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 1000000}, NULL);
}

static bool wait_until_idle(int64_t most_ms)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    const int64_t end = clock_ms(CLOCK_MONOTONIC) + most_ms;
    while (is_busy() && clock_ms(CLOCK_MONOTONIC) < end)
        background_pause();
    pthread_setcancelstate(cancel_state, NULL);
    return !is_busy();
}

static void at_exit(void)
{
    exit_is_watched = false; /* a later handler of the program may launch a kernel */
    if (!is_busy())
        return;
    const bool can_finish = registry_usable() && add_threads(1) == 0;
    if (!can_finish || !wait_until_idle(EXIT_WAIT_MS))
        log_trouble(CUT_SHORT "; the next run goes on from the cache");
}

void background_wait_briefly(void)
{
    static const char message[] = "cuvet: " CUT_SHORT "\n";
    if (is_busy() && !wait_until_idle(BRIEF_WAIT_MS))
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
}

/* Under the lock. False if a thread has taken it. */
static bool remove_waiting(struct task *task)
{
    struct task *found = queue.waiting;
    while (found && found != task)
        found = found->next;
    if (found)
        DL_DELETE(queue.waiting, task);
    return found != NULL;
}

bool background_start(struct task *task)
{
    /* After the log's handler, so that it runs before that one. */
    if (!atomic_exchange(&exit_is_watched, true) && atexit(at_exit) != 0)
        log_trouble(CUT_SHORT);
    registry_lock();
    if (queue.process != getpid())
        queue = (__typeof__(queue)){.process = getpid()};
    if (queue.unfinished++ == 0)
        pytest_hold();
    DL_APPEND(queue.waiting, task);
    registry_unlock();

    const int cause = add_threads(CORES_PER_THREAD);
    if (!cause)
        return true;
    registry_lock();
    const bool is_dropped = remove_waiting(task);
    if (is_dropped && --queue.unfinished == 0)
        pytest_release();
    registry_unlock();
    if (is_dropped)
        log_trouble("PTX went unchecked: cannot start a thread (%s)", strerror(cause));
    return !is_dropped;
}

void background_hurry(struct task *task)
{
    registry_lock();
    if (is_busy() && remove_waiting(task))
        DL_PREPEND(queue.waiting, task);
    registry_unlock();
}
