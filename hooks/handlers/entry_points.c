/* The entry points that hide no other function. */
#include "hooks/loader/variables.h"
#include "shim/common/driver/standin.h"
#include "shim/preload/calls/bypassed.h"
#include "shim/preload/log/log.h"
#include "shim/preload/results/dry_run.h"

/* AddressSanitizer otherwise refuses to run unless its library comes first. */
__attribute__((visibility("default"), no_sanitize("address", "thread", "undefined"))) const char *
__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

void cuvet_dry_run_trouble(const char *message)
{
    log_mark(TALLY_NOT_MODELLED);
    log_trouble("%s", message);
}

void cuvet_dry_run_read(const struct host_read *read)
{
    dry_run_read(read);
}

void cuvet_dry_run_peak(uint64_t used, uint64_t overhead, int64_t capacity)
{
    dry_run_peak(used, overhead, capacity);
}

__attribute__((constructor)) static void on_start_of_process(void)
{
    variables_restore();
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
    bypassed_check();
}
