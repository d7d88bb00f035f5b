/*
 * _exit() runs no exit handlers, and Python's forked workers end that way. Launches that still wait
 * for a PTX compiler would go unjudged, and pass.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hooks/loader/targets.h"
#include "shim/preload/registry/background.h"

static void (*next_exit)(int status);

/* Now, since _exit() may be called from a signal handler or after vfork(). */
__attribute__((constructor)) static void find_next_exit(void)
{
    next_exit = (void (*)(int))hook_libc_dlsym(RTLD_NEXT, "_exit");
}

__attribute__((visibility("default"))) void _exit(int status)
{
    background_wait_briefly();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((visibility("default"), alias("_exit"), leaf, nothrow)) void _Exit(int status);
