/* Whole files, in and out. Each error names the file. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/text.h"

struct file {
    struct span bytes;
    bool mapped; /* if not, the bytes are on the heap */
};

/* Maps a regular file, and reads anything else (a pipe, a device) up to 1 GiB. */
bool file_open(const char *path, struct file *file, struct error *error);

/* Safe on a file that is zeroed, closed, or failed to open. */
void file_close(struct file *file);

/* Appends a copy of the file, which then ends in NUL. Fails on one of more than `limit` bytes. */
bool file_read(const char *path, size_t limit, struct text *out, struct error *error);

/* Creates or replaces the file. */
bool file_write(const char *path, struct span bytes, struct error *error);
