/*
 * What a stream or a graph can be given to do, in the form in which a graph node holds it. One
 * check and one run serve both.
 */
#pragma once

#include "shim/dryrun/driver/object.h"

/* For every kind but a kernel, which launch.h judges. */
CUresult work_check(const CUgraphNodeParams *work);

/* Checks and runs. Lets go of the lock while a host function runs, and after a copy to the host. */
CUresult work_run(const CUgraphNodeParams *work);
