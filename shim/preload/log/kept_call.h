/* Where a call was made and in which test, for findings about it that come later. */
#pragma once

#include "shim/preload/log/call_site.h"

struct kept_call {
    struct call_site *site; /* its objects are the copies below */
    struct loaded_object *objects[CALL_SITE_RETURNS];
    size_t object_count;
    struct text python;
    struct text test;
};

/* For the call that this thread is in. It reads no file. False if memory ran out; close it even so.
 */
bool kept_call_open(struct kept_call *call);
void kept_call_close(struct kept_call *call);

/* Between the two, what this thread logs is logged as if from that call. */
void kept_call_enter(const struct kept_call *call);
void kept_call_leave(void);
