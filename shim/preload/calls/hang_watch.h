/* --hang-timeout: a thread of our own reports a wait that lasts too long, while it still lasts. */
#pragma once

#include "shim/preload/base/call.h"

/* Around a watched call that may block. Without the option they do nothing. */
void hang_watch_begin(const struct call *call);
void hang_watch_end(void);
