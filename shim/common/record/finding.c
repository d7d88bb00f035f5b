#include "shim/common/record/finding.h"

#include <string.h>

struct finding finding_of(const struct verdict *verdict)
{
    return (struct finding){
        .rule = verdict->rule,
        .severity = rules[verdict->rule].severity,
        .device_number = NO_NUMBER,
        .actual = verdict->actual,
        .limit = verdict->limit,
        .count = 1,
        .message = verdict->message,
        .fix = verdict->fix[0] ? verdict->fix : NULL,
    };
}

const char *device_role_name(enum device_role role)
{
    static const char *const names[] = {"running", "simulated", "target"};
    return names[role];
}

const char *finding_caveat(const struct finding *finding)
{
    /* A finding that was read back from a log has the caveat in its fix already. */
    if (finding->role != ROLE_TARGET || (finding->fix && strstr(finding->fix, "as made here")))
        return NULL;
    if (finding->launch)
        return "this holds for the launch as made here; --simulate shows whether the program "
               "adapts to that device";
    if (finding->api)
        return "this holds for the call as made here; --simulate shows whether the program "
               "adapts to that device";
    return NULL;
}
