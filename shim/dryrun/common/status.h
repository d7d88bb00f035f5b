/* Error codes in words. The driver and the runtime give the same number to the same error. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct wording {
    int32_t status;
    const char *words;
};

/* Each stand-in defines these from its own header, in the generated statuses.c. */
extern const struct wording status_names[];
extern const size_t status_name_count;

/* As this stand-in's header spells it; NULL for a number that is no error code. */
const char *status_name(int32_t status);

/* What CUDA prints for the codes that a dry run can return, and the name for the others. */
const char *status_text(int32_t status);
