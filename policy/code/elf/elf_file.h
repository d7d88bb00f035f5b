/* The sections of a 64-bit little-endian ELF file, host or cubin. It borrows the file's bytes. */
#pragma once

#include <elf.h>

#include "policy/base/error.h"
#include "policy/base/span.h"

enum {
    ELF_MACHINE_CUDA = 190
};

/* A string table that ends in NUL, so that any offset inside it starts a string. */
struct elf_strings {
    struct span bytes;
};

struct elf_file {
    struct span bytes;
    Elf64_Ehdr header;
    struct span section_table;
    uint32_t section_count;
    struct elf_strings section_names;
};

bool elf_has_magic(struct span bytes);

/* e_machine, whatever the rest of the file holds; 0 if it is not little-endian ELF. */
uint16_t elf_machine(struct span bytes);

/* There is nothing to close. */
bool elf_open(struct span bytes, struct elf_file *elf, struct error *error);

/* All zeros for an index out of range. */
Elf64_Shdr elf_section(const struct elf_file *elf, uint32_t index);

/* False if the section's bytes are not in the file, as with .bss. */
bool elf_section_bytes(const struct elf_file *elf, const Elf64_Shdr *section, struct span *bytes);

/* The table in that section; an empty one if there is none. */
struct elf_strings elf_strings_in(const struct elf_file *elf, uint32_t index);

/* "" for an offset out of range. */
static inline const char *elf_string(struct elf_strings strings, uint64_t offset)
{
    return offset < strings.bytes.size ? (const char *)strings.bytes.data + offset : "";
}

static inline const char *elf_section_name(const struct elf_file *elf, const Elf64_Shdr *section)
{
    return elf_string(elf->section_names, section->sh_name);
}
