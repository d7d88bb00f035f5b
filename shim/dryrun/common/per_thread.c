#include "shim/dryrun/common/per_thread.h"

_Thread_local bool per_thread_stream;
