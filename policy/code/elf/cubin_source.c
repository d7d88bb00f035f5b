#include "policy/code/elf/cubin_source.h"

#include <inttypes.h>

/* The opcodes of a DWARF 2 line program that come before its first row. */
enum {
    LINE_EXTENDED = 0,
    LINE_COPY = 1,
    LINE_ADVANCE_LINE = 3,
    LINE_SET_FILE = 4,
    LAST_WITH_ONE_OPERAND = 5
};

static struct span section_named(const struct cubin *cubin, const char *name)
{
    struct span bytes;
    for (uint32_t i = 0; i < cubin->elf.section_count; i++) {
        const Elf64_Shdr section = elf_section(&cubin->elf, i);
        if (!strcmp(elf_section_name(&cubin->elf, &section), name) &&
            elf_section_bytes(&cubin->elf, &section, &bytes))
            return bytes;
    }
    return span_of("", 0);
}

/* Past the end, each of these gives 0 or "". */
static uint8_t take_byte(struct span *rest)
{
    uint8_t byte = 0;
    span_read(*rest, 0, &byte, 1);
    *rest = span_after(*rest, 1);
    return byte;
}

static uint64_t take_leb128(struct span *rest)
{
    uint64_t value = 0;
    uint8_t byte = 0x80;
    for (uint32_t shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = take_byte(rest);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

static const char *take_string(struct span *rest)
{
    const char *string = span_string(*rest, 0);
    *rest = span_after(*rest, string ? strlen(string) + 1 : rest->size);
    return string ? string : "";
}

struct line_table {
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    struct span folders, files, program;
};

static bool open_table(struct span section, struct line_table *table)
{
    uint16_t version;
    uint32_t header_size;
    if (!span_read(section, 4, &version, sizeof version) || version != 2 ||
        !span_read(section, 6, &header_size, sizeof header_size))
        return false;
    table->program = span_after(span_after(section, 10), header_size);
    struct span rest = span_after(section, 12);
    table->line_base = (int8_t)take_byte(&rest);
    table->line_range = take_byte(&rest);
    table->opcode_base = take_byte(&rest);
    table->folders = rest = span_after(rest, table->opcode_base - 1U);
    while (*take_string(&rest))
        continue;
    table->files = rest;
    return table->line_range > 0;
}

struct row {
    uint64_t file, line;
};

/* Lines count from 1, so before the first row they only go up. */
static bool first_row(const struct line_table *table, struct row *row)
{
    *row = (struct row){1, 1};
    for (struct span rest = table->program; rest.size;) {
        const uint8_t opcode = take_byte(&rest);
        if (opcode >= table->opcode_base)
            row->line +=
                (uint64_t)(table->line_base + (opcode - table->opcode_base) % table->line_range);
        if (opcode >= table->opcode_base || opcode == LINE_COPY)
            return true;
        const uint64_t operand = opcode <= LAST_WITH_ONE_OPERAND ? take_leb128(&rest) : 0;
        if (opcode == LINE_EXTENDED)
            rest = span_after(rest, operand);
        else if (opcode == LINE_ADVANCE_LINE)
            row->line += operand;
        else if (opcode == LINE_SET_FILE)
            row->file = operand;
    }
    return false;
}

static bool put_file(const struct line_table *table, uint64_t number, struct text *out)
{
    struct span files = table->files;
    struct span folders = table->folders;
    const char *name = "";
    uint64_t folder_number = 0;
    for (uint64_t i = 0; i < number && *(name = take_string(&files)); i++) {
        folder_number = take_leb128(&files);
        take_leb128(&files); /* its time */
        take_leb128(&files); /* its size */
    }
    const char *folder = "";
    for (uint64_t i = 0; i < folder_number && *(folder = take_string(&folders)); i++)
        continue;
    if (*name && *name != '/' && *folder)
        text_printf(out, "%s/", folder);
    text_puts(out, name);
    return *name;
}

bool cubin_source_place(const struct cubin *cubin, struct text *out)
{
    struct line_table table;
    struct row row;
    if (!open_table(section_named(cubin, ".debug_line"), &table) || !first_row(&table, &row))
        return false;
    size_t kernels = 0;
    for (uint32_t i = 0; i < cubin->symbol_count; i++)
        kernels += cubin_symbol(cubin, i).is_kernel;
    if (kernels != 1 || !put_file(&table, row.file, out))
        return false;
    text_printf(out, ":%" PRIu64, row.line);
    return !out->failed;
}

bool cubin_source_ptx(const struct cubin *cubin, struct text *out)
{
    /* Each line ends in NUL. ptxas has emptied those with .loc and .file, and the debug sections.
     */
    struct span rest = section_named(cubin, ".nv_debug_ptx_txt");
    const bool has_any = rest.size > 0;
    while (rest.size) {
        text_puts(out, take_string(&rest));
        text_puts(out, "\n");
    }
    return has_any && !out->failed;
}
