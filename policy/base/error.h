/* Why a call failed, in words fit to show a user. */
#pragma once

#include "policy/base/base.h"

struct error {
    char message[512];
};

/* Both take a NULL error. */
void error_write(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For `return error_set(error, ...)`. A macro, so that static analysis sees the false. */
#define error_set(...) (error_write(__VA_ARGS__), false)
