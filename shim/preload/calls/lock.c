#include "shim/preload/calls/lock.h"

#include <pthread.h>

#include "shim/preload/calls/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static THREAD_LOCAL volatile bool held;

/* Written only while the child has one thread. */
static uint32_t forks;
static bool abandoned;

static void enter_child(void)
{
    forks++;
    abandoned = abandoned || pthread_mutex_trylock(&lock) != 0;
    if (abandoned) {
        thread_disown();
    } else {
        threads_enter_child();
        pthread_mutex_unlock(&lock);
    }
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}

void live_lock(void)
{
    pthread_once(&once, watch_forks);
    held = true;
    pthread_mutex_lock(&lock);
}

void live_unlock(void)
{
    pthread_mutex_unlock(&lock);
    held = false;
}

bool live_usable(void)
{
    return !abandoned && !held;
}

uint32_t live_forks(void)
{
    return forks;
}
