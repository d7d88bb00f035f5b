#include "shim/preload/calls/startup.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "policy/base/vendor.h"
#include "policy/rules/code.h"
#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/object_names.h"
#include "shim/preload/calls/report.h"
#include "shim/preload/calls/static_runtime.h"

/* What this thread has asked the driver for since it last asked for its version. */
static THREAD_LOCAL struct {
    bool private_table; /* only a runtime, or a binding of the whole API, wants that */
    int32_t newest;
} lookups;

static _Atomic uint32_t explained; /* one more than the fork count of who gave the reason */

void startup_saw_lookup(const char *name, int32_t version)
{
    /* On a driver too old for its resolver, a runtime falls back to dlsym and exported names. */
    if (strcmp(name, "cuGetProcAddress_v2") == 0)
        version = 12000;
    else if (strcmp(name, "cuCtxGetDevice_v2") == 0)
        version = 13000;
    else if (strcmp(name, "cuGetExportTable") == 0)
        lookups.private_table = true;
    if (version > lookups.newest)
        lookups.newest = version;
}

static void report_once(const char *api, const struct driver *driver,
                        const struct verdicts *verdicts)
{
    const uint32_t process = live_forks() + 1;
    if (!verdicts->count || atomic_exchange(&explained, process) == process)
        return;
    world_announce_failure(driver);
    const struct device *device = driver ? driver_profile(driver, 0) : NULL;
    const struct subject subject = {.api = api, .too_late = true};
    report_verdicts(&subject, (struct judged){device, device ? 0 : NO_NUMBER, ROLE_RUNNING},
                    verdicts);
}

void startup_report_failure(const char *api, int32_t status)
{
    struct driver driver;
    struct verdicts verdicts = {.count = 0};
    code_judge_init(status, live_forks() > 0, getenv("CUDA_VISIBLE_DEVICES"), &verdicts);
    report_once(api, driver_open(&driver, false) ? &driver : NULL, &verdicts);
}

static void judge_driver(const char *api, const struct driver *driver, int64_t version,
                         int32_t runtime)
{
    const struct device device = {.cuda_version = version};
    struct verdicts verdicts = {.count = 0};
    code_judge_toolkit(&device, runtime, &verdicts);
    report_once(api, driver, &verdicts);
}

void startup_report_runtime_failure(const char *api, int32_t major)
{
    struct driver driver;
    if (atomic_load(&explained) == live_forks() + 1)
        return;
    if (driver_open(&driver, false))
        judge_driver(api, &driver, driver_version(&driver), major * 1000);
    else
        startup_report_failure(api, INIT_NO_DRIVER);
}

CUresult startup_after_version(struct call *call, CUresult status, const int *version)
{
    if (!call->watched || !lookups.private_table || status != CUDA_SUCCESS)
        return call_leave(call, status);
    const int32_t runtime = lookups.newest;
    lookups.private_table = false;
    lookups.newest = 0;
    struct driver driver;
    const char *object = object_name_at(call->caller);
    if (runtime / 1000 > *version / 1000) {
        if (driver_open(&driver, false))
            judge_driver(call_api(call), &driver, *version, runtime);
    } else if (!vendor_library(object) && !options_of_process()->dry_run.count) {
        static_runtime_found(runtime / 1000);
    }
    return call_leave(call, status);
}

CUresult startup_after_init(struct call *call, CUresult status)
{
    if (call->watched && status == CUDA_SUCCESS)
        world_get();
    else if (call->watched && status != CUDA_ERROR_DEINITIALIZED)
        startup_report_failure(call_api(call), (int32_t)status);
    return call_leave(call, status);
}
