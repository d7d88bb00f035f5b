/*
 * What a stream or a graph can be given to do, in the form in which a graph node holds it. One
 * check and one run serve both.
 */
#pragma once

#include "shim/dryrun/driver/stream.h"

/* Checks the work, and then captures or runs it. An allocation gets its address. */
CUresult work_submit(CUstream stream, CUgraphNodeParams *work);

/* For every kind but a kernel, which launch.h judges. */
CUresult work_check(const CUgraphNodeParams *work);

/* Checks and runs. Lets go of the lock while a host function runs. */
CUresult work_run(const CUgraphNodeParams *work);
