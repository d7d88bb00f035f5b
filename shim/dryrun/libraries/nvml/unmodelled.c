/* A weak export for every call, which a model in nvml.c overrides. */
#include "shim/dryrun/common/trouble.h"
#include "shim/dryrun/libraries/nvml/layouts.h"

int32_t answer_unmodelled(atomic_bool *said, const char *call)
{
    trouble_once(said, "%s is not modelled in a dry run, and fails as not supported", call);
    return NVML_ERROR_NOT_SUPPORTED;
}

#include "shim/dryrun/libraries/nvml/calls.def"
