/* Telling the user what a dry run cannot do. */
#pragma once

#include <stdatomic.h>

#include "policy/base/base.h"

/* CUDA_ERROR_NOT_SUPPORTED and cudaErrorNotSupported. */
enum {
    STATUS_NOT_SUPPORTED = 801
};

/* Writes the message unless `said` is set, and sets it. Keeps errno. */
void trouble_once(atomic_bool *said, const char *format, ...) PRINTF_LIKE(2, 3);

/* Names a call, or a use of one, and the way out. Returns STATUS_NOT_SUPPORTED. */
int32_t trouble_unmodelled(atomic_bool *said, const char *what);

/* The answer of an export with no model. The driver and the runtime each define it. */
int32_t answer_unmodelled(atomic_bool *said, const char *call);

/* Reads no argument, so it suits every signature. */
#define UNMODELLED(name)                                                                           \
    __attribute__((weak, visibility("default"))) int32_t name(void)                                \
    {                                                                                              \
        static atomic_bool said;                                                                   \
        return answer_unmodelled(&said, #name);                                                    \
    }
