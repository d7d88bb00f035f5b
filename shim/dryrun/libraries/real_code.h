/* Whether NVIDIA's library, as it lies on disk, has code that a device can load. */
#pragma once

#include "shim/dryrun/libraries/call.h"

/* Reports what it finds. The file is read once for each device. */
enum outcome real_code_judge(const struct call *call, CUdevice device);
