#include "shim/dryrun/libraries/report.h"

#include <string.h>

#include "shim/common/driver/standin.h"

#pragma weak cuvet_dry_run_verdicts
#pragma weak cuvet_dry_run_type
#pragma weak cuvet_dry_run_unjudged

void report_verdicts(const struct call *call, CUdevice device, const struct verdicts *verdicts)
{
    if (verdicts->count && cuvet_dry_run_verdicts)
        cuvet_dry_run_verdicts(call->export->name, call->export->library->path, device, verdicts);
}

void report_type(const struct call *call, enum type_family family)
{
    const struct export *export = call->export;
    /* To ask for an algorithm is to ask whether the type is supported. */
    if (cuvet_dry_run_type && !strstr(export->name, "Heuristic"))
        cuvet_dry_run_type(export->name, export->library->path, library_name(export->library->id),
                           family);
}

void report_launches(const struct call *call)
{
    static atomic_bool said[LIBRARY_COUNT];
    const enum library_id id = call->export->library->id;
    if (cuvet_dry_run_unjudged && !atomic_exchange(&said[id], true))
        cuvet_dry_run_unjudged(library_name(id));
}
