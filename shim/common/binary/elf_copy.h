/*
 * Reads parts of a program or library from inside a user's process. A library can have a gigabyte,
 * and a mapping of it would raise SIGBUS if the file were cut short. So the parts that are needed
 * are copied into address space of the file's size, each at its own offset. The rest reads as
 * zeros and costs no memory, and the readers in policy/code work on it as on the whole file.
 */
#pragma once

#include <sys/stat.h>

#include "policy/code/host_file.h"

struct elf_copy {
    struct elf_file elf; /* its header, its tables of segments and sections, and their names */
    int fd;
    struct stat status;
    struct span bytes;
    struct span window; /* of elf_copy_next(): what it has read, and not yet dropped */
};

/* Close it even if this fails. */
bool elf_copy_open(const char *path, struct elf_copy *copy, struct error *error);

/* Safe on a copy that is zeroed. */
void elf_copy_close(struct elf_copy *copy);

/* Brings in a part of `copy->bytes`. False if the file no longer holds it. */
bool elf_copy_fill(struct elf_copy *copy, struct span part);

/* Brings in a section's bytes. False if they are not in the file. */
bool elf_copy_section(struct elf_copy *copy, uint32_t index, struct span *bytes);

/* Reads from the file into the caller's memory, for a table that is too large to keep. */
bool elf_copy_read(const struct elf_copy *copy, uint64_t offset, void *out, size_t size);

/* If so, what was read may be a mix of two files. */
bool elf_copy_has_changed(const struct elf_copy *copy);

/* host_open() and host_next(). A module's bytes last only until the next step. */
bool elf_copy_walk(struct elf_copy *copy, struct host_file *walk, struct error *error);
enum host_step elf_copy_next(struct elf_copy *copy, struct host_file *walk, struct host_find *find);
