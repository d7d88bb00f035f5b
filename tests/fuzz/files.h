/* Reads a file for the fuzzing tools, or exits. */
#pragma once

#include "policy/base/text.h"
#include "tests/fuzz/fuzz.h"

static inline struct text read_whole(const char *path)
{
    struct text bytes = {0};
    char chunk[4096];
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(2);
    }
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file));)
        text_append(&bytes, chunk, size);
    REQUIRE(!bytes.failed && fclose(file) == 0);
    return bytes;
}
