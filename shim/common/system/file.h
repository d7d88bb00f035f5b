/*
 * Whole files. Each error names the file. Nothing here maps one: if another process cuts a mapped
 * file short, the next read of it raises SIGBUS, and inside a user's program we cannot catch that.
 */
#pragma once

#include <sys/stat.h>

#include "policy/base/error.h"
#include "policy/base/text.h"

struct file {
    struct span bytes;
    bool mapped; /* by the command; if not, the bytes are on the heap */
};

/* Reads a regular file, which must not change meanwhile, or up to 1 GiB of a pipe or device. */
bool file_open(const char *path, struct file *file, struct error *error);

/* The same from a descriptor, which stays open. */
bool file_take(int fd, const char *path, struct file *file, struct error *error);

/* Safe on a file that is zeroed, closed, or failed to open. */
void file_close(struct file *file);

/* Appends a copy of the file, which then ends in NUL. Fails on one of more than `limit` bytes. */
bool file_read(const char *path, size_t limit, struct text *out, struct error *error);

/* How many bytes were read, which is fewer than `size` only at the file's end; or -1. */
int64_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Sets errno if it fails. */
bool file_write_all(int fd, struct span bytes);

bool file_is_same(const struct stat *a, const struct stat *b);

/* Whether it has been written to, or cut short, since fstat() gave `before`. */
bool file_has_changed(int fd, const struct stat *before);
