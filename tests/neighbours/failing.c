/*
 * Linked into a variant of the preload. FAIL_ALLOCATION=N makes the Nth allocation of cuvet's own
 * fail, and FAIL_QUERY=N its Nth call to the driver. Each says on stderr that it did.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/common/driver/driver.h"

static bool is_due(const char *variable, _Atomic long *made)
{
    static const char said[] = "failure injected\n";
    const char *due = getenv(variable);
    return due && ++*made == strtol(due, NULL, 10) && write(2, said, strlen(said)) > 0;
}

static _Atomic long allocations, queries;

#define FAILING(name, parameters, ...)                                                             \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return is_due("FAIL_ALLOCATION", &allocations) ? NULL : __real_##name(__VA_ARGS__);        \
    }
FAILING(malloc, (size_t size), size)
FAILING(calloc, (size_t count, size_t size), count, size)
FAILING(realloc, (void *old, size_t size), old, size)
FAILING(aligned_alloc, (size_t alignment, size_t size), alignment, size)
FAILING(strdup, (const char *string), string)
FAILING(tsearch, (const void *key, void **tree, void *compare), key, tree, compare)

/* Every call that cuvet makes takes at most eight integers or pointers. */
typedef CUresult any_call(long, long, long, long, long, long, long, long);
static struct driver real;

#define CALL(member, symbol, type)                                                                 \
    static CUresult failing_##member(long a, long b, long c, long d, long e, long f, long g,       \
                                     long h)                                                       \
    {                                                                                              \
        return is_due("FAIL_QUERY", &queries)                                                      \
                   ? CUDA_ERROR_UNKNOWN                                                            \
                   : ((any_call *)(void *)real.member)(a, b, c, d, e, f, g, h);                    \
    }
#include "shim/common/driver/driver_calls.def"
#undef CALL

bool __real_driver_open(struct driver *driver, bool load);

bool __wrap_driver_open(struct driver *driver, bool load)
{
    if (!__real_driver_open(&real, load))
        return false;
#define CALL(member, symbol, type) driver->member = (type)(void *)failing_##member;
#include "shim/common/driver/driver_calls.def"
#undef CALL
    driver->dry_run_device = real.dry_run_device;
    return true;
}
