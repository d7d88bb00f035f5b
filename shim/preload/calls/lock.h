/*
 * The one lock over the shim's registries. It is a leaf: whoever holds it may allocate, but calls
 * neither the driver, the loader nor the journal. A fork does not wait for it, since the program's
 * own fork handlers may be waiting for a thread that wants it.
 */
#pragma once

#include "policy/base/base.h"

void live_lock(void);
void live_unlock(void);

/*
 * False while the registries may be half changed, and the lock will never come free: in a child
 * forked while it was held, and in a signal handler that interrupted its holder. Calls are then
 * only forwarded.
 */
bool live_usable(void);

/* How many forks lie between this process and the one that first took the lock. */
uint32_t live_forks(void);
