/*
 * A library opened with RTLD_DEEPBIND or dlmopen binds straight to the driver, past every hook.
 * If that is all that a process did, silence would look like a clean run. So a note is logged at
 * exit.
 */
#pragma once

void bypassed_check(void);
