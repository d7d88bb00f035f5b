#include "shim/preload/base/locks.h"

#include <pthread.h>

#include "shim/preload/base/generation.h"
#include "shim/preload/base/thread_local.h"

static pthread_mutex_t registry_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t log_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static THREAD_LOCAL volatile bool holds_registry;

/* Written only while the child has one thread. */
static _Atomic uint32_t generation = 1;
static bool registry_is_lost;

/* ThreadSanitizer does not know yet, here, that the other threads are gone. */
__attribute__((no_sanitize("thread"))) static void renew_log_lock(void)
{
    log_mutex = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
}

static void enter_child(void)
{
    generation++;
    caches_invalidate();
    renew_log_lock();
    registry_is_lost = registry_is_lost || pthread_mutex_trylock(&registry_mutex) != 0;
    if (!registry_is_lost)
        pthread_mutex_unlock(&registry_mutex);
}

static void add_fork_handler(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}

static void watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_fork_handler);
}

void registry_lock(void)
{
    watch_forks();
    holds_registry = true;
    pthread_mutex_lock(&registry_mutex);
}

void registry_unlock(void)
{
    pthread_mutex_unlock(&registry_mutex);
    holds_registry = false;
}

bool registry_usable(void)
{
    return !registry_is_lost && !holds_registry;
}

bool log_lock(void)
{
    watch_forks();
    return pthread_mutex_lock(&log_mutex) == 0;
}

void log_unlock(void)
{
    pthread_mutex_unlock(&log_mutex);
}

uint32_t fork_generation(void)
{
    return atomic_load_explicit(&generation, memory_order_relaxed);
}
