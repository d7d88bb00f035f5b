/* Giving work to a stream. */
#pragma once

#include "shim/dryrun/driver/object.h"

/* Checks the work, and then captures or runs it. An allocation gets its address. */
CUresult work_submit(CUstream stream, CUgraphNodeParams *work);
