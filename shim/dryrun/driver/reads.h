/*
 * Tells libcuvet.so what the host reads from the devices. It counts what was not computed, and
 * may put recorded values in its place. Both let go of the lock meanwhile.
 */
#pragma once

#include "shim/common/driver/host_rows.h"

/* A copy has filled these rows. */
void reads_copied(struct host_rows rows, bool computed);

/* The host has waited for the device, and may now look at managed or mapped memory. */
void reads_after_wait(void);
