#include "shim/live/lock.h"

#include <pthread.h>

#include "shim/live/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static uint32_t forks; /* written only while the child has one thread */

static void take(void)
{
    pthread_mutex_lock(&lock);
}

static void enter_child(void)
{
    forks++;
    threads_enter_child();
    live_unlock();
}

static void watch_forks(void)
{
    pthread_atfork(take, live_unlock, enter_child);
}

void live_lock(void)
{
    pthread_once(&once, watch_forks);
    take();
}

void live_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

uint32_t live_forks(void)
{
    return forks;
}
