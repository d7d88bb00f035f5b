/* The entry points that hide no other function. */
#include "hooks/loader/variables.h"
#include "shim/common/driver/standin.h"
#include "shim/preload/calls/bypassed.h"
#include "shim/preload/log/log.h"

/* AddressSanitizer otherwise refuses to run unless its library comes first. */
__attribute__((visibility("default"), no_sanitize("address", "thread", "undefined"))) const char *
__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

void cuvet_dry_run_trouble(const char *message)
{
    log_trouble("%s", message);
}

__attribute__((constructor)) static void on_start_of_process(void)
{
    variables_restore();
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
    bypassed_check();
}
