#include "shim/preload/base/call.h"

THREAD_LOCAL struct calls_in_progress calls_in_progress;
failure_observer *_Atomic call_on_failure;
_Atomic bool call_needs_detail;
