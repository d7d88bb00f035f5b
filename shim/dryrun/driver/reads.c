#include "shim/dryrun/driver/reads.h"

#include "shim/common/driver/standin.h"
#include "shim/dryrun/driver/contents.h"
#include "shim/dryrun/driver/memory.h"

#pragma weak cuvet_dry_run_read

static _Thread_local const char *library;

static void tell(struct host_read read)
{
    if (!cuvet_dry_run_read)
        return;
    read.library = library;
    read.uploaded = contents_uploaded();
    driver_unlock(NULL);
    cuvet_dry_run_read(&read);
    driver_lock();
}

void reads_copied(struct host_rows rows, bool computed)
{
    tell((struct host_read){.kind = HOST_READ_COPY, .rows = rows, .computed = computed});
    if (computed)
        reads_after_wait(); /* a copy may be the only wait that the program makes */
}

void reads_after_wait(void)
{
    if (contents_take_direct_write())
        tell((struct host_read){.kind = HOST_READ_DIRECT});
}

void cuvet_dry_run_written(const void *address)
{
    SCOPED_LOCK guard = driver_lock();
    contents_expose((uintptr_t)address);
    contents_kernel_ran();
    if (address && !allocation_at((uintptr_t)address))
        tell((struct host_read){.kind = HOST_READ_RESULT});
}

bool cuvet_dry_run_copy(void *to, const void *from, size_t size)
{
    SCOPED_LOCK guard = driver_lock();
    return contents_copy((uintptr_t)to, (uintptr_t)from, size);
}

void cuvet_dry_run_in_library(const char *soname)
{
    library = soname;
}
