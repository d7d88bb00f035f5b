#include "shim/dryrun/libraries/report.h"

#include "shim/dryrun/common/trouble.h"

void report_verdicts(const struct call *call, CUdevice device, const struct verdicts *verdicts)
{
    (void)device;
    if (verdicts_status(verdicts))
        trouble_once(&call->signature->said, "%s: %s", call->export->name,
                     verdicts->items[0].message);
}

void report_launches(const struct call *call)
{
    (void)call;
}
