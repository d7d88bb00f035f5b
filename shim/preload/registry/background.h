/*
 * Work that must not hold up a call of the program. Threads start when there is some, and end when
 * there is none. exit() waits for it, before the final summary. A forked child gets none of it.
 */
#pragma once

#include "policy/base/base.h"

struct task {
    void (*run)(struct task *task); /* may free it */
    struct task *prev, *next;
};

/* False, with the cause logged, if the task will never run. */
bool background_start(struct task *task);

/* Makes it the next to run, if it is still waiting. */
void background_hurry(struct task *task);

/* For a loop that waits for a task. */
void background_pause(void);

/* For _exit(), and so safe in a signal handler and after vfork(). */
void background_wait_briefly(void);
