/* What a descriptor can show. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "policy/base/base.h"

/* Only on a terminal that has colour, and never with NO_COLOR. */
static inline bool terminal_has_colour(int fd)
{
    const char *no_color = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return !(no_color && *no_color) && !(kind && !strcmp(kind, "dumb")) && isatty(fd);
}
