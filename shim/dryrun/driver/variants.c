#include "shim/dryrun/driver/object.h"

#define VARIANT(name, parameters, call)                                                            \
    CUresult name parameters                                                                       \
    {                                                                                              \
        return call;                                                                               \
    }
#include "shim/dryrun/driver/variants.def"
