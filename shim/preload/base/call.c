#include "shim/preload/base/call.h"

THREAD_LOCAL struct calls_in_progress calls_in_progress;
