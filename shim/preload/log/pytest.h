/* What the log does for a program that runs under pytest, or is started by a test. */
#pragma once

#include "shim/common/record/record.h"

/* Whether pytest is running a test now. */
bool pytest_in_test(void);

/* That test's node id, stored in `storage`; or NULL. */
const char *pytest_current_test(struct text *storage);

/* Whether the running test is this one. `test` may be NULL, for none. */
bool pytest_is_current(const char *test);

/* Gives a failing finding to the plugin of `pytest --cuvet`, if there is one. */
void pytest_pass_on(const struct finding *finding);

/* Until it is called with NULL, this test counts as running on this thread. It may be empty. */
void pytest_resume(const char *test);

/* Between the two, that plugin waits before it reads a test's findings. One thread at a time. */
void pytest_hold(void);
void pytest_release(void);
