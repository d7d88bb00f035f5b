/*
 * The preload's two locks, and what a fork does to them. A fork does not wait for either, because
 * the program's own fork handlers may be waiting for a thread that holds one.
 */
#pragma once

#include "policy/base/base.h"

/* Guards the registries. Its holder may allocate, but must not call the driver, loader or log. */
void registry_lock(void);
void registry_unlock(void);

/*
 * False if the registries may be half changed and nothing will release their lock: in a child that
 * was forked while another thread held it, and in a signal handler that interrupted the holder.
 * Calls are then only forwarded.
 */
bool registry_usable(void);

/*
 * Guards the log. False if this thread holds it already. A forked child gets a new lock, and must
 * not touch what the old one guarded.
 */
bool log_lock(void);
void log_unlock(void);

/*
 * 1 in the process that first took a lock, and one more in each forked child. State that a child
 * must not inherit keeps this number beside it.
 */
uint32_t fork_generation(void);

static inline bool is_forked_child(void)
{
    return fork_generation() > 1;
}
