#include "shim/common/binary/elf_calls.h"

#include "policy/base/words.h"

enum {
    CALL_RELATIVE = 0xe8,
    JUMP_RELATIVE = 0xe9,
    INSTRUCTION_BYTES = 5
};

static bool find_function(struct elf_copy *copy, const char *prefix, Elf64_Sym *symbol)
{
    for (uint32_t i = 0; i < copy->elf.section_count; i++) {
        const Elf64_Shdr section = elf_section(&copy->elf, i);
        struct span symbols;
        struct span bytes;
        if (section.sh_type != SHT_SYMTAB || !elf_copy_section(copy, i, &symbols) ||
            !elf_copy_section(copy, section.sh_link, &bytes))
            continue;
        const struct elf_strings names = elf_strings_in(&copy->elf, section.sh_link);
        for (size_t at = 0; span_read(symbols, at, symbol, sizeof *symbol); at += sizeof *symbol) {
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
                words_start(elf_string(names, symbol->st_name), prefix))
                return true;
        }
    }
    return false;
}

bool elf_calls_function(struct elf_copy *copy, const char *prefix)
{
    Elf64_Sym function;
    struct span code;
    if (copy->elf.header.e_machine != EM_X86_64 || !find_function(copy, prefix, &function) ||
        !elf_copy_section(copy, function.st_shndx, &code))
        return false;
    /* Nothing is decoded: five bytes match by chance once in 2^39 places. */
    const uint64_t start = elf_section(&copy->elf, function.st_shndx).sh_addr;
    int32_t distance;
    for (size_t at = 0; span_read(code, at + 1, &distance, sizeof distance); at++) {
        if ((code.data[at] == CALL_RELATIVE || code.data[at] == JUMP_RELATIVE) &&
            start + at + INSTRUCTION_BYTES + (uint64_t)(int64_t)distance == function.st_value)
            return true;
    }
    return false;
}
