#include "policy/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_write(struct error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
}

void error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return;
    const struct error cause = *error;
    char prefix[sizeof error->message];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    error_write(error, "%s: %s", prefix, cause.message);
}
