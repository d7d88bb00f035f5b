#include "policy/code/elf/elf_file.h"

#include <inttypes.h>

#include "policy/code/common/limits.h"

bool elf_has_magic(struct span bytes)
{
    return span_has(bytes, 0, SELFMAG) && memcmp(bytes.data, ELFMAG, SELFMAG) == 0;
}

uint16_t elf_machine(struct span bytes)
{
    if (!elf_has_magic(bytes) || span_u8(bytes, EI_DATA) != ELFDATA2LSB)
        return 0;
    return span_u16(bytes, offsetof(Elf64_Ehdr, e_machine));
}

static bool open_sections(struct elf_file *elf, struct error *error)
{
    const Elf64_Ehdr *header = &elf->header;
    Elf64_Shdr first = {0};
    if (header->e_shentsize != sizeof first)
        return error_set(error, "the ELF header is damaged: its section size is wrong");
    /* Numbers too large for the header stand in section 0. */
    const bool has_first = span_read(elf->bytes, header->e_shoff, &first, sizeof first);
    const uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    if (count > LIMIT_ELF_SECTIONS)
        return error_set(error, "the ELF file has %" PRIu64 " sections; the limit is %u", count,
                         LIMIT_ELF_SECTIONS);
    if (!has_first ||
        !span_slice(elf->bytes, header->e_shoff, count * sizeof first, &elf->section_table))
        return error_set(error,
                         "the ELF file is truncated: it has %zu bytes, and its section table "
                         "starts at byte %" PRIu64,
                         elf->bytes.size, header->e_shoff);
    elf->section_count = (uint32_t)count;
    elf->section_names =
        elf_strings_in(elf, header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx);
    return true;
}

bool elf_open(struct span bytes, struct elf_file *elf, struct error *error)
{
    *elf = (struct elf_file){.bytes = bytes};
    if (!elf_has_magic(bytes))
        return error_set(error, "not an ELF file");
    if (!span_read(bytes, 0, &elf->header, sizeof elf->header))
        return error_set(error, "the ELF file is truncated inside its header");
    if (elf->header.e_ident[EI_CLASS] != ELFCLASS64 || elf->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error_set(error, "the ELF file is not 64-bit little-endian");
    return !elf->header.e_shoff || open_sections(elf, error);
}

Elf64_Shdr elf_section(const struct elf_file *elf, uint32_t index)
{
    Elf64_Shdr section = {0};
    span_read(elf->section_table, (uint64_t)index * sizeof section, &section, sizeof section);
    return section;
}

bool elf_section_bytes(const struct elf_file *elf, const Elf64_Shdr *section, struct span *bytes)
{
    return section->sh_type != SHT_NOBITS &&
           span_slice(elf->bytes, section->sh_offset, section->sh_size, bytes);
}

struct elf_strings elf_strings_in(const struct elf_file *elf, uint32_t index)
{
    const Elf64_Shdr section = elf_section(elf, index);
    struct span bytes = span_of("", 0);
    elf_section_bytes(elf, &section, &bytes);
    while (bytes.size && span_u8(bytes, bytes.size - 1))
        bytes.size--;
    return (struct elf_strings){bytes};
}
