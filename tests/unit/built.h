/* The files that nvcc built for the tests. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "policy/base/text.h"
#include "tests/unit/unit.h"

/* Skips the test if the file needs the optional nvcc 12 and is not there. */
static inline struct text built_file(const char *name)
{
    const char *folder = getenv("CUVET_PROGRAMS");
    char path[4096], chunk[4096];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "build/programs", name);
    FILE *file = fopen(path, "rb");
    struct text bytes = {0};
    if (!file && strstr(name, "12"))
        skip();
    if (!file) {
        fail_msg("%s is missing: run scripts/build all", path);
        return bytes;
    }
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file));)
        text_append(&bytes, chunk, size);
    fclose(file);
    return bytes;
}
