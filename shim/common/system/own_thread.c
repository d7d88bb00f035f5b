#include "shim/common/system/own_thread.h"

#include <signal.h>

int own_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                     void *context)
{
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const int cause = pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return cause;
}
