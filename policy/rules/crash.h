/* A kernel that crashed, or that has not ended. */
#pragma once

#include "policy/rules/rule.h"

/* Whether it is the error of a kernel that ran earlier, which every later call returns too. */
bool crash_is_sticky(int32_t status);

/* What is known of the launches that no wait has shown to be finished. */
struct in_flight {
    size_t count;
    const char *names;      /* of the newest few, such as "scale, gather and 3 more" */
    bool is_partial;        /* there were earlier ones, which were not kept */
    const char *cause;      /* an earlier finding that is the likely cause, as a clause; or NULL */
    bool allocation_failed; /* and was not tried again with success */
};

/* For a sticky status. */
void crash_judge(int32_t status, const char *status_name, const struct in_flight *in_flight,
                 struct verdicts *verdicts);

void crash_judge_hang(int64_t seconds, const struct in_flight *in_flight,
                      struct verdicts *verdicts);
