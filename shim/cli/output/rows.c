#include "shim/cli/output/rows.h"

const char *support_name(enum support support)
{
    static const char *const names[SUPPORT_COUNT] = {"native",  "jit",  "fallback", "unknown",
                                                     "partial", "stub", "missing",  "fails"};
    return names[support];
}
