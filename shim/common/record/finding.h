/* A finding: one broken rule, with the device, the kernel and the call that it is about. */
#pragma once

#include "policy/rules/launch.h"

/* Why a device is being judged. */
enum device_role {
    ROLE_RUNNING,
    ROLE_SIMULATED,
    ROLE_TARGET
};

struct frame {
    const char *function;
    const char *file;
    int64_t line;
    const char *object;
    int64_t offset;
};

/* A kernel that was in flight at a crash or a hang. */
struct suspect {
    const char *kernel;   /* demangled */
    struct launch launch; /* its last; the grid is zeros if that is not known */
    const char *site;     /* "from main() at app.cu:12", or NULL */
};

enum {
    MOST_SUSPECTS = 64
};

struct suspect_list {
    const struct suspect *items; /* newest first; NULL in a finding of another kind */
    size_t count;
};

struct finding {
    enum rule_id rule;
    enum severity severity;
    const char *device;
    int64_t device_number;
    enum device_role role;
    const char *kernel; /* demangled */
    const char *symbol;
    const char *object; /* a path */
    const char *source; /* "path:line" of a kernel that was compiled at run time */
    const char *api;
    const char *test; /* pytest's node id */
    const struct launch *launch;
    int64_t actual;
    int64_t limit;
    uint64_t count;
    const char *message;
    const char *effect;
    const char *fix;
    const char *driver_log; /* what the driver itself says of the call */
    struct suspect_list suspects;
    const struct frame *stack; /* innermost first */
    size_t stack_depth;
};

/* Borrows the verdict's words. The count is 1, and all that a verdict lacks does not apply. */
struct finding finding_of(const struct verdict *verdict);

/* With all that it points to, in one block to free(); NULL if memory ran out. `bytes` may be NULL.
 */
struct finding *finding_copy(const struct finding *finding, size_t *bytes);

/* "running", "simulated" or "target". */
const char *device_role_name(enum device_role role);

/* What a reader must know before acting on a live call judged for a target; otherwise NULL. */
const char *finding_caveat(const struct finding *finding);
