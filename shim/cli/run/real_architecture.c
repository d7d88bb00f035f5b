#include "shim/cli/run/real_architecture.h"

#include <sys/wait.h>
#include <unistd.h>

#include "shim/common/driver/driver.h"

static int32_t lower(int32_t lowest, const struct device *device)
{
    return !lowest || device->arch < lowest ? device->arch : lowest;
}

static int32_t ask_driver(void)
{
    struct driver driver;
    struct device device;
    int count = 0;
    int32_t lowest = 0;
    if (!driver_open(&driver, true) || driver.init(0) || driver.device_count(&count))
        return 0;
    for (int32_t i = 0; i < count && driver_describe(&driver, i, &device); i++)
        lowest = lower(lowest, &device);
    return lowest;
}

int32_t real_architecture(const struct options *options)
{
    int32_t lowest = 0;
    for (size_t i = 0; i < options->dry_run.count; i++)
        lowest = lower(lowest, &options->dry_run.items[i]);
    if (lowest)
        return lowest;
    /* In a child, since the driver starts threads and opens files that the program would inherit.
     */
    const pid_t child = fork();
    if (child == 0)
        _exit(ask_driver());
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status)
               ? WEXITSTATUS(status)
               : 0;
}
