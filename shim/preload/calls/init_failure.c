#include "shim/preload/calls/init_failure.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "policy/rules/code.h"
#include "shim/preload/calls/judging.h"
#include "shim/preload/calls/start_record.h"

static _Atomic uint32_t logged_in; /* a fork_generation(), or 0 */

static void log_once(const char *api, const struct driver *driver, const struct verdicts *verdicts)
{
    const uint32_t now = fork_generation();
    if (!verdicts->count || atomic_exchange(&logged_in, now) == now)
        return;
    start_record_without_gpus(driver);
    const struct device *device = driver ? driver_profile(driver, 0) : NULL;
    const struct judged_device judged = {device, device ? 0 : NO_NUMBER, ROLE_RUNNING};
    judging_log_all(&(struct subject){.api = api, .too_late = true}, judged, verdicts);
}

void init_failure_log(const char *api, int32_t status)
{
    struct driver driver;
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return;
    code_judge_init(status, is_forked_child(), getenv("CUDA_VISIBLE_DEVICES"), verdicts);
    log_once(api, driver_open(&driver, false) ? &driver : NULL, verdicts);
    free(verdicts);
}

void init_failure_log_for_runtime(const char *api, int32_t runtime_version)
{
    struct driver driver;
    if (atomic_load(&logged_in) == fork_generation())
        return;
    if (!driver_open(&driver, false)) {
        init_failure_log(api, INIT_NO_DRIVER);
        return;
    }
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return;
    const struct device device = {.cuda_version = driver_version(&driver)};
    code_judge_toolkit(&device, runtime_version, verdicts);
    log_once(api, &driver, verdicts);
    free(verdicts);
}
