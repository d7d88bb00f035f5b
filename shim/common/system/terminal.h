/* What a descriptor can show. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "policy/base/base.h"

static inline bool terminal_takes_escapes(int fd)
{
    const char *kind = getenv("TERM");
    return !(kind && !strcmp(kind, "dumb")) && isatty(fd);
}

static inline bool terminal_has_colour(int fd)
{
    const char *no_color = getenv("NO_COLOR");
    return !(no_color && *no_color) && terminal_takes_escapes(fd);
}
