/*
 * An input that is too large to copy. If another process cuts it short, the missing part reads as
 * zeros instead of raising SIGBUS, and the command reports it. For one file at a time.
 */
#pragma once

#include "shim/common/system/file.h"

#define MAPPING_CHANGED "the file shrank or changed while it was being read"

/* Maps a regular file, and reads anything else as file_open() does. */
bool mapping_open(const char *path, struct file *file, struct error *error);
void mapping_close(struct file *file);

/* Whether what has been read from the open file is not to be trusted. */
bool mapping_has_changed(void);
