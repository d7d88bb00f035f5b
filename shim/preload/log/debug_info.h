/*
 * libbacktrace, held to one file and a budget. Left alone it reads every loaded library at its
 * first call, sees none that is loaded later, and never frees. So the build renames three of its
 * imports to the functions below. One thread at a time.
 */
#pragma once

#include <link.h>
#include <sys/types.h>

#include "shim/preload/log/place.h"

/* Appends what the debug information of the file, or its separate debug file, says of `address`. */
void debug_info_at(const char *path, uintptr_t address, struct places *places);

/* Frees all that was read. */
void debug_info_close(void);
void debug_info_after_fork(void);

void *debug_info_mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset);
int debug_info_munmap(void *address, size_t size);
int debug_info_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);
