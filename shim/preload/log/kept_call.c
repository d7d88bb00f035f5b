#include "shim/preload/log/kept_call.h"

#include <stdlib.h>

#include "shim/preload/log/pytest.h"
#include "shim/preload/log/python.h"
#include "shim/preload/log/symbols.h"

/* The program may close a library before the finding comes. */
static bool keep_object(struct kept_call *call, struct loaded_object *object)
{
    size_t at = 0;
    while (at < call->object_count && call->objects[at]->bias != object->bias)
        at++;
    if (at == call->object_count) {
        if (!(call->objects[at] = symbols_copy_object(object)))
            return false;
        call->object_count++;
    }
    *object = *call->objects[at];
    return true;
}

bool kept_call_open(struct kept_call *call)
{
    *call = (struct kept_call){.site = call_site_open(CALL_SITE_RETURNS)};
    python_keep(&call->python);
    pytest_current_test(&call->test);
    bool ok = call->site && !call->test.failed;
    for (size_t i = 0; ok && i < call->site->return_count; i++)
        ok = keep_object(call, &call->site->returns[i].object);
    return ok;
}

void kept_call_close(struct kept_call *call)
{
    for (size_t i = 0; i < call->object_count; i++)
        free(call->objects[i]);
    call_site_close(call->site);
    text_close(&call->python);
    text_close(&call->test);
}

void kept_call_enter(const struct kept_call *call)
{
    call_site_resume(call->site);
    python_resume(&call->python);
    pytest_resume(text_string(&call->test));
}

void kept_call_leave(void)
{
    call_site_resume(NULL);
    python_resume(NULL);
    pytest_resume(NULL);
}
