#include "shim/record/record.h"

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
