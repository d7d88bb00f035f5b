/*
 * A library opened with RTLD_DEEPBIND or dlmopen binds straight to the driver, past every hook.
 * If that is all that a process did, silence would read as a clean run; so it is told at exit.
 */
#pragma once

void bypassed_check(void);
