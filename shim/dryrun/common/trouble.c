#include "shim/dryrun/common/trouble.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "shim/common/driver/standin.h"

#pragma weak cuvet_dry_run_trouble

void trouble_once(atomic_bool *said, const char *format, ...)
{
    if (atomic_exchange(said, true))
        return;
    const int saved = errno;
    char message[768];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (cuvet_dry_run_trouble)
        cuvet_dry_run_trouble(message);
    else
        dprintf(STDERR_FILENO, "cuvet: %s\n", message);
    errno = saved;
}

int32_t trouble_unmodelled(atomic_bool *said, const char *what)
{
    trouble_once(said,
                 "%s is not modelled in a dry run, and fails with error 801 (not supported). Run "
                 "on any GPU with --target DEVICE, or check the kernels alone with cuvet audit",
                 what);
    return STATUS_NOT_SUPPORTED;
}
