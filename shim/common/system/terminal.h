/* What a descriptor can show. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "policy/base/base.h"

/* Only on a terminal that has colour, and never with NO_COLOR. */
static inline bool terminal_has_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return !(refusal && *refusal) && !(kind && !strcmp(kind, "dumb")) && isatty(fd);
}
