/*
 * The one lock over the shim's registries. It is a leaf: whoever holds it may allocate, but calls
 * neither the driver, the loader nor the journal. A fork waits for it.
 */
#pragma once

#include "policy/base/base.h"

void live_lock(void);
void live_unlock(void);

/* How many forks lie between this process and the one that first took the lock. */
uint32_t live_forks(void);
