#include "policy/code/pe/pe_file.h"

#include "policy/code/common/limits.h"

/* Sizes, and offsets within each record, from Microsoft's "PE Format". */
enum {
    DOS_HEADER_SIZE = 64,
    DOS_NEXT_HEADER = 60,
    SIGNATURE_SIZE = 4,

    HEADER_SIZE = 20,
    HEADER_SECTION_COUNT = 2,
    HEADER_SYMBOLS = 8, /* their place, then their count */
    HEADER_OPTIONAL_SIZE = 16,
    SYMBOL_SIZE = 18,

    /* An object from `cl /bigobj`. */
    BIG_HEADER_SIZE = 56,
    BIG_VERSION = 4,
    BIG_MACHINE = 6,
    BIG_CLASS = 12,
    BIG_SECTION_COUNT = 44,
    BIG_SYMBOLS = 48,
    BIG_SYMBOL_SIZE = 20,

    OPTIONAL_BASE = 24,
    OPTIONAL_DIRECTORY_COUNT = 108,
    OPTIONAL_DIRECTORIES = 112,
    DIRECTORY_SIZE = 8,

    SECTION_SIZE = 40,
    SECTION_LOADED_SIZE = 8,
    SECTION_ADDRESS = 12,
    SECTION_STORED_SIZE = 16,
    SECTION_OFFSET = 20,
    SECTION_FLAGS = 36,

    IMPORT_SIZE = 20,
    IMPORT_NAME = 12,
    LONGEST_IMPORT_NAME = 260
};

enum {
    SIGNATURE_PE = 'P' | 'E' << 8,
    SIGNATURE_16_BIT = 'N' | 'E' << 8,
    MAGIC_32_BIT = 0x10b,
    MAGIC_64_BIT = 0x20b,
    MACHINE_X86_64 = 0x8664,
    MACHINE_ARM64 = 0xaa64,
    FLAG_EXECUTABLE = 0x20000000
};

enum directory {
    DIRECTORY_EXPORTS = 0,
    DIRECTORY_IMPORTS = 1,
    DIRECTORY_RELOCATIONS = 5
};

#define BIG_SIGNATURE UINT32_C(0xffff0000)
#define BIG_CLASS_START UINT64_C(0x4ba9baeed1baa1c7)

bool pe_is_image(struct span bytes)
{
    /* A number under 512 follows the letters, which tells it from text. */
    return span_starts(bytes, "MZ") && span_u8(bytes, 3) <= 1;
}

static bool is_big_object(struct span bytes)
{
    return span_u32(bytes, 0) == BIG_SIGNATURE && span_u16(bytes, BIG_VERSION) == 2;
}

bool pe_is_object(struct span bytes)
{
    const uint16_t machine = span_u16(bytes, is_big_object(bytes) ? BIG_MACHINE : 0);
    return machine == MACHINE_X86_64 || machine == MACHINE_ARM64;
}

static struct span section_header(const struct pe_file *pe, uint32_t index)
{
    struct span header = span_of("", 0);
    if (index)
        span_slice(pe->section_table, (uint64_t)(index - 1) * SECTION_SIZE, SECTION_SIZE, &header);
    return header;
}

/* False if the file ends before the section does. */
static bool section_bytes(const struct pe_file *pe, struct span header, struct span *bytes)
{
    const uint32_t offset = span_u32(header, SECTION_OFFSET);
    const uint32_t stored = span_u32(header, SECTION_STORED_SIZE);
    const uint32_t loaded = pe->is_object ? 0 : span_u32(header, SECTION_LOADED_SIZE);
    *bytes = span_of("", 0);
    return !offset || !stored ||
           span_slice(pe->bytes, offset, loaded && loaded < stored ? loaded : stored, bytes);
}

/* "/123" stands for the name at that offset among the long ones. */
static void resolve_name(const struct pe_file *pe, char name[PE_NAME_LENGTH + 1])
{
    size_t offset = 0;
    if (name[0] != '/')
        return;
    for (const char *digit = name + 1; *digit >= '0' && *digit <= '9'; digit++)
        offset = offset * 10 + (size_t)(*digit - '0');
    for (size_t i = 0; i < PE_NAME_LENGTH; i++)
        name[i] = (char)span_u8(pe->long_names, offset + i);
}

struct pe_section pe_section(const struct pe_file *pe, uint32_t index)
{
    const struct span header = section_header(pe, index);
    struct pe_section section = {.address = pe->base + span_u32(header, SECTION_ADDRESS),
                                 .is_code = span_u32(header, SECTION_FLAGS) & FLAG_EXECUTABLE};
    span_read(header, 0, section.name, PE_NAME_LENGTH);
    resolve_name(pe, section.name);
    section_bytes(pe, header, &section.bytes);
    return section;
}

struct span pe_bytes_at(const struct pe_file *pe, uint64_t address)
{
    /* The loader wants the sections in the order of their addresses. */
    uint32_t low = 1, high = pe->section_count;
    while (low < high) {
        const uint32_t middle = high - (high - low) / 2;
        if (pe_section(pe, middle).address <= address)
            low = middle;
        else
            high = middle - 1;
    }
    const struct pe_section section = pe_section(pe, low);
    return span_after(section.bytes, (size_t)(address - section.address));
}

static struct span directory_bytes(const struct pe_file *pe, enum directory directory)
{
    const uint32_t place = span_u32(pe->directories, (uint64_t)directory * DIRECTORY_SIZE);
    return place ? pe_bytes_at(pe, pe->base + place) : span_of("", 0);
}

const char *pe_import(const struct pe_file *pe, size_t index)
{
    const uint32_t place =
        span_u32(directory_bytes(pe, DIRECTORY_IMPORTS), index * IMPORT_SIZE + IMPORT_NAME);
    if (!place)
        return NULL;
    struct span name = pe_bytes_at(pe, pe->base + place);
    name.size = (size_t)min64((int64_t)name.size, LONGEST_IMPORT_NAME);
    return span_string(name, 0);
}

static bool cut_in_headers(struct error *error)
{
    return error_set(error, "the PE file is truncated inside its headers");
}

static bool open_sections(struct pe_file *pe, uint64_t offset, uint32_t count, struct error *error)
{
    if (count > LIMIT_ELF_SECTIONS)
        return error_set(error, "the PE file has %u sections; the limit is %u", count,
                         LIMIT_ELF_SECTIONS);
    if (!span_slice(pe->bytes, offset, (uint64_t)count * SECTION_SIZE, &pe->section_table))
        return cut_in_headers(error);
    pe->section_count = count;
    for (uint32_t i = 1; i <= count; i++) {
        const struct span header = section_header(pe, i);
        struct span bytes;
        if (span_is_zeros(header))
            return error_set(error, "the PE file is damaged: its section table is blank");
        if (pe->is_object && span_starts(header, "/") && !pe_section(pe, i).name[0])
            return error_set(error,
                             "the COFF file is damaged: the names of its sections are missing");
        if (!section_bytes(pe, header, &bytes))
            return error_set(error, "the PE file is truncated: a section ends past its %zu bytes",
                             pe->bytes.size);
    }
    return true;
}

/* They follow the symbols, whose place and count stand at `field`, and start with their size. */
static bool open_long_names(struct pe_file *pe, uint64_t field, uint64_t symbol_size)
{
    const uint32_t symbols = span_u32(pe->bytes, field);
    const uint64_t offset = symbols + span_u32(pe->bytes, field + sizeof symbols) * symbol_size;
    return !symbols || span_slice(pe->bytes, offset, span_u32(pe->bytes, offset), &pe->long_names);
}

static bool open_object(struct pe_file *pe, struct error *error)
{
    const struct span bytes = pe->bytes;
    const bool is_big = is_big_object(bytes);
    const uint32_t header_size = is_big ? BIG_HEADER_SIZE : HEADER_SIZE;
    pe->is_object = true;
    if (bytes.size < header_size)
        return cut_in_headers(error);
    /* Objects for link-time code generation have another class, and a private format. */
    if (is_big && span_u64(bytes, BIG_CLASS) != BIG_CLASS_START)
        return true;
    if (!open_long_names(pe, is_big ? BIG_SYMBOLS : HEADER_SYMBOLS,
                         is_big ? BIG_SYMBOL_SIZE : SYMBOL_SIZE))
        return error_set(error, "the COFF file is truncated: its symbols end past its %zu bytes",
                         bytes.size);
    return open_sections(
        pe, header_size,
        is_big ? span_u32(bytes, BIG_SECTION_COUNT) : span_u16(bytes, HEADER_SECTION_COUNT), error);
}

/* A copy or download that stopped leaves zeros, which would read as a file with no GPU code. */
static bool check_directories(const struct pe_file *pe, struct error *error)
{
    static const struct {
        enum directory directory;
        const char *name;
    } tables[] = {{DIRECTORY_EXPORTS, "export"},
                  {DIRECTORY_IMPORTS, "import"},
                  {DIRECTORY_RELOCATIONS, "relocation"}};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const uint32_t size = span_u32(
            pe->directories, (uint64_t)tables[i].directory * DIRECTORY_SIZE + sizeof(uint32_t));
        /* A table of imports with no rows is one row of zeros, which GNU ld pads. */
        const uint32_t empty = tables[i].directory == DIRECTORY_IMPORTS ? 2 * IMPORT_SIZE - 1 : 0;
        struct span table;
        if (size > empty && span_slice(directory_bytes(pe, tables[i].directory), 0, size, &table) &&
            span_is_zeros(table))
            return error_set(error, "the PE file is damaged: its %s table is blank",
                             tables[i].name);
    }
    return true;
}

static bool open_image(struct pe_file *pe, struct error *error)
{
    const struct span bytes = pe->bytes;
    const uint64_t signature = span_u32(bytes, DOS_NEXT_HEADER);
    const uint64_t header = signature + SIGNATURE_SIZE;
    struct span optional;
    if (bytes.size < DOS_HEADER_SIZE || !span_has(bytes, header, HEADER_SIZE))
        return cut_in_headers(error);
    if (span_u16(bytes, signature) == SIGNATURE_16_BIT)
        return true;
    if (span_u32(bytes, signature) != SIGNATURE_PE)
        return error_set(error, "the PE file is damaged: its header is missing");
    if (!span_slice(bytes, header + HEADER_SIZE, span_u16(bytes, header + HEADER_OPTIONAL_SIZE),
                    &optional))
        return cut_in_headers(error);
    if (span_u16(optional, 0) == MAGIC_32_BIT)
        return true;
    if (span_u16(optional, 0) != MAGIC_64_BIT || optional.size < OPTIONAL_DIRECTORIES)
        return error_set(error, "the PE file is damaged: its header is neither 32-bit nor 64-bit");

    pe->base = span_u64(optional, OPTIONAL_BASE);
    pe->directories = span_after(optional, OPTIONAL_DIRECTORIES);
    pe->directories.size =
        (size_t)min64((int64_t)pe->directories.size,
                      (int64_t)span_u32(optional, OPTIONAL_DIRECTORY_COUNT) * DIRECTORY_SIZE);
    /* Only MinGW leaves long names in a linked file, and the loader does not need them. */
    open_long_names(pe, header + HEADER_SYMBOLS, SYMBOL_SIZE);
    const uint16_t count = span_u16(bytes, header + HEADER_SECTION_COUNT);
    if (!count)
        return error_set(error, "the PE file is damaged: it lists no sections");
    return open_sections(pe, header + HEADER_SIZE + optional.size, count, error) &&
           check_directories(pe, error);
}

bool pe_open(struct span bytes, struct pe_file *pe, struct error *error)
{
    *pe = (struct pe_file){.bytes = bytes};
    if (pe_is_image(bytes))
        return open_image(pe, error);
    return pe_is_object(bytes) ? open_object(pe, error) : error_set(error, "not a PE or COFF file");
}
