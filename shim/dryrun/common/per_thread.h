/* The _ptsz and _ptds form of a call, in which stream 0 is the thread's own. */
#pragma once

#include <stdbool.h>

/* True while this thread is inside such a form. */
extern _Thread_local bool per_thread_stream;

#define PER_THREAD_TWIN(type, name, parameters, plain_call)                                        \
    __attribute__((visibility("default"))) type name parameters                                    \
    {                                                                                              \
        const bool outer = per_thread_stream;                                                      \
        per_thread_stream = true;                                                                  \
        const type status = plain_call;                                                            \
        per_thread_stream = outer;                                                                 \
        return status;                                                                             \
    }
