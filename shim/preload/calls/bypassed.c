#include "shim/preload/calls/bypassed.h"

#include <link.h>

#include "shim/common/system/file.h"
#include "shim/preload/calls/judging.h"
#include "shim/preload/calls/start_record.h"

static bool driver_was_started(void)
{
    /* The driver may have shut down by now, so it is not called. Its mappings are still there. */
    struct text maps = {0};
    const bool started = file_read("/proc/self/maps", 64 << 20, &maps, NULL) &&
                         strstr(text_string(&maps), "/dev/nvidia-uvm");
    text_close(&maps);
    return started;
}

/*
 * This runs in every process, so it must not take the lock on the loader's list. If another thread
 * held that lock at a fork, nothing in the child releases it. The loader pins every object before
 * it runs destructors.
 */
static bool driver_is_loaded(void)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        if (strstr(object->l_name, "libcuda.so"))
            return true;
    }
    return false;
}

void bypassed_check(void)
{
    if (start_record_exists() || !driver_is_loaded())
        return;
    calls_in_progress.in_hook = true;
    if (driver_was_started()) {
        start_record_without_gpus(NULL);
        judging_log_unchecked(NULL,
                              "the process used CUDA by a way that no preload can see, such as a "
                              "library opened with RTLD_DEEPBIND; nothing was checked");
    }
    calls_in_progress.in_hook = false;
}
