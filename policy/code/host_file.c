#include "policy/code/host_file.h"

#include "policy/base/words.h"
#include "policy/code/common/limits.h"
#include "policy/code/fatbin/fatbin.h"

enum {
    ALIGNMENT = 8,
    SEARCH_STRETCH = 4 << 20,
    LARGEST_PADDING = 4096, /* between two fat binaries; nvcc aligns them to 8 bytes */
    WRAPPER_SIZE = 24,
    WRAPPER_POINTER = 8,
    WRAPPER_LINKED = 2
};

/* The magic number, version 1 and a header of 16 bytes. */
#define FATBIN_START (UINT64_C(0x00100001) << 32 | FATBIN_MAGIC)

#define WIPED_CODE "the file is damaged: it has zeros in place of some of its GPU code"

/* A section of either format. */
struct host_section {
    char name[65];
    uint64_t address;
    struct span bytes;
    bool is_data;
    bool is_truncated;
};

static bool is_pe(const struct host_file *file)
{
    return file->pe.bytes.size;
}

static struct host_section section_at(const struct host_file *file, uint32_t index)
{
    struct host_section section = {.bytes = span_of("", 0)};
    if (is_pe(file)) {
        const struct pe_section pe = pe_section(&file->pe, index);
        memcpy(section.name, pe.name, sizeof pe.name);
        section.address = pe.address;
        section.bytes = pe.bytes;
        section.is_data = !pe.is_code;
        return section;
    }
    const Elf64_Shdr elf = elf_section(&file->elf, index);
    const char *name = elf_section_name(&file->elf, &elf);
    memcpy(section.name, name, strnlen(name, sizeof section.name - 1));
    section.address = elf.sh_addr;
    section.is_truncated = !elf_section_bytes(&file->elf, &elf, &section.bytes);
    section.is_data = elf.sh_type == SHT_PROGBITS && !(elf.sh_flags & SHF_EXECINSTR);
    return section;
}

static bool is_named(const struct host_file *file, const struct host_section *section,
                     const char *name)
{
    return strncmp(section->name, name, is_pe(file) ? PE_NAME_LENGTH : sizeof section->name) == 0;
}

static uint32_t section_named(const struct host_file *file, const char *name)
{
    for (uint32_t i = 1; i < file->section_count; i++) {
        const struct host_section section = section_at(file, i);
        if (is_named(file, &section, name))
            return i;
    }
    return 0;
}

static struct span bytes_of(const struct elf_file *elf, const Elf64_Shdr *section)
{
    struct span bytes = span_of("", 0);
    elf_section_bytes(elf, section, &bytes);
    return bytes;
}

/* Some linkers leave a pointer 0 in the file, and give its value only in a relocation. */
static uint64_t relocated_value(const struct host_file *file, uint64_t address)
{
    const struct span table = section_at(file, section_named(file, ".rela.dyn")).bytes;
    Elf64_Rela relocation;
    for (size_t at = 0; span_read(table, at, &relocation, sizeof relocation);
         at += sizeof relocation)
        if (relocation.r_offset == address)
            return (uint64_t)relocation.r_addend;
    return 0;
}

static void find_linked(struct host_file *file)
{
    const struct host_section section = section_at(file, section_named(file, ".nvFatBinSegment"));
    const struct span wrappers = section.bytes;
    for (size_t at = 0;
         span_has(wrappers, at, WRAPPER_SIZE) && file->linked_count < COUNT_OF(file->linked);
         at += ALIGNMENT) {
        if (span_u32(wrappers, at) != FATBIN_WRAPPER_MAGIC ||
            span_u32(wrappers, at + sizeof(uint32_t)) != WRAPPER_LINKED)
            continue;
        const uint64_t pointer = span_u64(wrappers, at + WRAPPER_POINTER);
        file->linked[file->linked_count++] =
            pointer ? pointer : relocated_value(file, section.address + at + WRAPPER_POINTER);
    }
    if (file->linked_count && file->elf.header.e_type != ET_REL && !file->pe.is_object)
        file->link_inputs = section_named(file, "__nv_relfatbin");
}

bool host_open_reads(const struct elf_file *elf, uint32_t index)
{
    const Elf64_Shdr section = elf_section(elf, index);
    const char *name = elf_section_name(elf, &section);
    return section.sh_type == SHT_DYNAMIC || !strcmp(name, ".nvFatBinSegment") ||
           !strcmp(name, ".rela.dyn");
}

/* A copy or download that stopped leaves zeros, which would read as a file with no GPU code. */
static bool check_sections(const struct elf_file *elf, struct error *error)
{
    for (uint32_t i = 1; i < elf->section_count; i++) {
        const Elf64_Shdr section = elf_section(elf, i);
        const struct span bytes = bytes_of(elf, &section);
        const bool is_last = i + 1 == elf->section_count;
        if (section.sh_type == SHT_NULL && (is_last || i == elf->header.e_shstrndx))
            return error_set(error, "the ELF file is damaged: its section table is blank");
        if (section.sh_type == SHT_DYNAMIC && span_is_zeros(bytes))
            return error_set(error, "the ELF file is damaged: its dynamic section is blank");
    }
    const struct span names = elf->section_names.bytes;
    if (elf->header.e_shstrndx != SHN_UNDEF && (!names.size || span_is_zeros(names)))
        return error_set(error, "the ELF file is damaged: the names of its sections are missing");
    return true;
}

/* Without sections, only the segments say how much of the file there should be. */
static bool check_segments(const struct elf_file *elf, struct error *error)
{
    const Elf64_Ehdr *header = &elf->header;
    if (header->e_shoff || !header->e_phnum)
        return error_set(error, "the ELF file is damaged: it lists no sections%s",
                         header->e_shoff ? "" : " and no segments");
    for (uint64_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        if (!span_read(elf->bytes, header->e_phoff + i * sizeof segment, &segment,
                       sizeof segment) ||
            (segment.p_filesz && !span_has(elf->bytes, segment.p_offset, segment.p_filesz)))
            return error_set(error, "the ELF file is truncated: a segment ends past its %zu bytes",
                             elf->bytes.size);
    }
    return true;
}

/*
 * Microsoft's incremental linker leaves any amount of zeros between fat binaries. So in a PE file,
 * only the pointers to them show that one has been wiped.
 */
static bool check_wrappers(const struct host_file *file, struct error *error)
{
    const struct span wrappers = section_at(file, section_named(file, ".nvFatBinSegment")).bytes;
    bool is_wiped = span_is_zeros(wrappers) ||
                    span_is_zeros(section_at(file, section_named(file, ".nv_fatbin")).bytes);
    for (size_t at = 0; !file->pe.is_object && !is_wiped && span_has(wrappers, at, WRAPPER_SIZE);
         at += ALIGNMENT) {
        if (span_u32(wrappers, at) != FATBIN_WRAPPER_MAGIC)
            continue;
        const struct span code = pe_bytes_at(&file->pe, span_u64(wrappers, at + WRAPPER_POINTER));
        is_wiped = code.size && !span_u64(code, 0);
    }
    return !is_wiped || error_set(error, WIPED_CODE);
}

static bool open_pe(struct span bytes, struct host_file *file, struct error *error)
{
    if (!pe_open(bytes, &file->pe, error))
        return false;
    file->section_count = file->pe.section_count + 1;
    return check_wrappers(file, error);
}

static bool open_elf(struct span bytes, struct host_file *file, struct error *error)
{
    if (!elf_open(bytes, &file->elf, error))
        return false;
    file->section_count = file->elf.section_count;
    if (file->section_count)
        return check_sections(&file->elf, error);
    file->rest = bytes;
    return check_segments(&file->elf, error);
}

bool host_open(struct span bytes, struct host_file *file, struct error *error)
{
    *file = (struct host_file){.allowance = bytes.size, .place = PLACE_DATA};
    if (!(pe_is_image(bytes) || pe_is_object(bytes) ? open_pe : open_elf)(bytes, file, error))
        return false;
    find_linked(file);
    return true;
}

void host_open_packed(struct span bytes, struct host_file *file)
{
    *file = (struct host_file){.rest = bytes, .place = PLACE_REGISTERED};
}

static bool enter_next_section(struct host_file *file, struct error *error)
{
    /* Section 0 is empty, so the section of the link's inputs is walked in its place. */
    const uint32_t turn = file->next_section++, index = turn ? turn : file->link_inputs;
    const struct host_section section = section_at(file, index);
    if ((turn && index == file->link_inputs) || !section.is_data ||
        words_start(section.name, ".debug"))
        return true;
    if (!turn)
        file->place = PLACE_LINK_INPUT;
    else if (is_named(file, &section, ".nv_fatbin") || is_named(file, &section, "__nv_relfatbin"))
        file->place = PLACE_REGISTERED;
    else
        file->place = PLACE_DATA;

    if (section.is_truncated || section.bytes.size > file->allowance) {
        file->next_section = file->section_count;
        return error_set(error, "section %s is truncated, or overlaps another", section.name);
    }
    file->rest = section.bytes;
    file->allowance -= section.bytes.size;
    file->address = section.address;
    return true;
}

static void pass(struct host_file *file, uint64_t size, struct host_find *find)
{
    if (size > file->rest.size)
        size = file->rest.size;
    find->walked = span_of(file->rest.data, size);
    file->rest = span_of(file->rest.data + size, file->rest.size - size);
    file->address += size;
}

static enum module_place place_here(const struct host_file *file)
{
    for (size_t i = 0; file->place == PLACE_REGISTERED && i < file->linked_count; i++)
        if (file->linked[i] == file->address)
            return PLACE_LINKED;
    return file->place;
}

/* How far it is to the next thing that may be a fat binary. */
static size_t gap_here(const struct host_file *file)
{
    const struct span stretch =
        span_of(file->rest.data, (size_t)min64((int64_t)file->rest.size, SEARCH_STRETCH));
    size_t at = 0;
    if (file->place != PLACE_DATA) {
        while (at < stretch.size && !span_u8(stretch, at))
            at++;
        return at;
    }
    /* Fat binaries are aligned by load address, and a section may start at any address. */
    at = (size_t)(-file->address % ALIGNMENT);
    while (at < stretch.size && span_u64(file->rest, at) != FATBIN_START)
        at += ALIGNMENT;
    return at;
}

struct span host_next_reads(const struct host_file *file)
{
    const int64_t size = max64(SEARCH_STRETCH + ALIGNMENT, (int64_t)fatbin_size(file->rest));
    return span_of(file->rest.data, (size_t)min64(size, (int64_t)file->rest.size));
}

enum host_step host_next(struct host_file *file, struct host_find *find, struct error *error)
{
    *find = (struct host_find){0};
    if (!file->rest.size) {
        if (file->next_section >= file->section_count)
            return HOST_END;
        return enter_next_section(file, error) ? HOST_NOTHING : HOST_DAMAGED;
    }
    const size_t gap = gap_here(file);
    if (gap > LARGEST_PADDING && file->place != PLACE_DATA && !is_pe(file)) {
        pass(file, gap, find);
        error_write(error, WIPED_CODE);
        return HOST_DAMAGED;
    }
    if (gap) {
        pass(file, gap, find);
        return HOST_NOTHING;
    }
    if (fatbin_open(file->rest, &find->module, error)) {
        find->place = place_here(file);
        pass(file, fatbin_size(file->rest), find);
        return HOST_MODULE;
    }
    /* Among other data, the magic number can occur by chance, or as a constant in a parser. */
    if (file->place == PLACE_DATA && ++file->false_starts <= LIMIT_FALSE_STARTS) {
        pass(file, ALIGNMENT, find);
        return HOST_NOTHING;
    }
    if (file->place == PLACE_DATA)
        error_write(error, "more than %d things in it start like a fat binary and are not one",
                    LIMIT_FALSE_STARTS);
    pass(file, file->rest.size, find);
    return HOST_DAMAGED;
}
