/* Finds the fat binaries in an executable, a shared library or an object file: ELF or PE. */
#pragma once

#include "policy/code/common/module.h"
#include "policy/code/elf/elf_file.h"
#include "policy/code/pe/pe_file.h"

enum module_place {
    PLACE_REGISTERED, /* the runtime loads it with the file */
    PLACE_LINKED,     /* the same, and it is the result of a device link (-rdc) */
    PLACE_LINK_INPUT, /* an input of that link; relinked if the result does not fit the GPU */
    PLACE_DATA        /* among other data: the program loads it itself, if it chooses to */
};

/* A walk through one file, whose bytes it borrows. There is nothing to close. */
struct host_file {
    struct elf_file elf; /* one of the two is all zeros */
    struct pe_file pe;
    uint32_t section_count; /* with the empty section 0 */
    uint32_t next_section;
    struct span rest; /* of the current section */
    uint64_t address; /* of `rest`, once the file is loaded */
    enum module_place place;
    uint64_t allowance;  /* bytes left to walk; only overlapping sections can use them up */
    uint64_t linked[64]; /* the addresses of device-linked modules */
    size_t linked_count;
    size_t false_starts;
    uint32_t link_inputs; /* their section, which is walked first; or 0 */
};

enum host_step {
    HOST_MODULE,  /* which the caller closes */
    HOST_NOTHING, /* in the few megabytes that were searched */
    HOST_DAMAGED, /* the error says how; the walk can go on */
    HOST_END
};

struct host_find {
    struct code_module module;
    enum module_place place;
    struct span walked; /* the bytes that this step passed */
};

/* Fails on a file that is truncated, or whose tables have been overwritten with zeros. */
bool host_open(struct span bytes, struct host_file *file, struct error *error);

/* Walks fat binaries that lie back to back with nothing around them, as in a .fatbin file. */
void host_open_packed(struct span bytes, struct host_file *file);

enum host_step host_next(struct host_file *file, struct host_find *find, struct error *error);

/*
 * For a caller that has only parts of the file in memory. Besides the ELF tables, host_open() reads
 * the sections for which the first is true, and the next step reads the bytes that the second
 * gives.
 */
bool host_open_reads(const struct elf_file *elf, uint32_t index);
struct span host_next_reads(const struct host_file *file);
