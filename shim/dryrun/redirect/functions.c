#include "shim/dryrun/redirect/functions.h"

#include <errno.h>
#include <stdlib.h>

#include "policy/base/words.h"

enum {
    MOST_FUNCTIONS = 4096 /* a runtime has about 430; the rest are the program's own */
};

static bool is_loaded_file(const struct elf_file *elf, const struct loaded_object *object)
{
    struct span segments;
    return elf->header.e_phnum == object->segment_count &&
           span_slice(elf->bytes, elf->header.e_phoff,
                      object->segment_count * sizeof *object->segments, &segments) &&
           memcmp(segments.data, object->segments, segments.size) == 0;
}

static bool open_file(const char *path, const struct loaded_object *object, struct elf_copy *file)
{
    elf_copy_close(file);
    return elf_copy_open(path, file, NULL) && is_loaded_file(&file->elf, object);
}

/* Brings in only the names. `symbols` is where the rest will be, once it is filled. */
static bool take_table(uint32_t type, struct runtime_functions *functions)
{
    const struct elf_file *elf = &functions->file.elf;
    for (uint32_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr section = elf_section(elf, i);
        struct span names;
        if (section.sh_type == type && elf_section_bytes(elf, &section, &functions->symbols) &&
            elf_copy_section(&functions->file, section.sh_link, &names)) {
            functions->names = elf_strings_in(elf, section.sh_link);
            return true;
        }
    }
    return false;
}

static bool has_name(const struct runtime_functions *functions, const char *name)
{
    const struct span names = functions->names.bytes;
    return names.size && memmem(names.data, names.size, name, strlen(name) + 1);
}

static bool read_symbol(const struct runtime_functions *functions, size_t index, Elf64_Sym *symbol)
{
    return span_read(functions->symbols, index * sizeof *symbol, symbol, sizeof *symbol);
}

static bool list_functions(struct runtime_functions *functions)
{
    functions->items = calloc(MOST_FUNCTIONS, sizeof *functions->items);
    Elf64_Sym symbol;
    for (size_t i = 0; functions->items && read_symbol(functions, i, &symbol); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_string(functions->names, symbol.st_name);
        if (!words_start(name, "cuda") && !words_start(name, "__cuda"))
            continue;
        if (functions->count == MOST_FUNCTIONS)
            return false;
        functions->items[functions->count++] =
            (struct runtime_function){name, functions->bias + symbol.st_value, symbol.st_size};
    }
    return functions->items != NULL;
}

bool functions_open(const struct loaded_object *object, struct runtime_functions *functions)
{
    *functions = (struct runtime_functions){.bias = object->bias};
    struct elf_copy *file = &functions->file;
    /* If the loader was run as a command, /proc/self/exe is the loader. */
    if (*object->name ? !open_file(object->name, object, file)
                      : !open_file("/proc/self/exe", object, file) &&
                            !open_file(program_invocation_name, object, file))
        return false;
    /*
     * Every object of the process comes here, and a full symbol table can be 100 MB. A runtime
     * opens the driver with dlopen, which rules most objects out by their short dynamic table.
     */
    if (!take_table(SHT_DYNSYM, functions) || !has_name(functions, "dlopen"))
        return true;
    /* A static runtime's functions are hidden. A shared one's are in the dynamic table. */
    take_table(SHT_SYMTAB, functions);
    if (!has_name(functions, "cudaGetExportTable"))
        return true;
    /* Code is patched at these addresses, so they must all come from the file that was loaded. */
    return elf_copy_fill(file, functions->symbols) && !elf_copy_has_changed(file) &&
           list_functions(functions);
}

void functions_close(struct runtime_functions *functions)
{
    free(functions->items);
    elf_copy_close(&functions->file);
    *functions = (struct runtime_functions){0};
}

const struct runtime_function *functions_find(const struct runtime_functions *functions,
                                              const char *name)
{
    for (size_t i = 0; i < functions->count; i++)
        if (strcmp(functions->items[i].name, name) == 0)
            return &functions->items[i];
    return NULL;
}

bool functions_have_space(const struct runtime_functions *functions,
                          const struct runtime_function *function, uint64_t size)
{
    Elf64_Sym symbol;
    for (size_t i = 0; function->size < size && read_symbol(functions, i, &symbol); i++) {
        const uintptr_t start = functions->bias + symbol.st_value;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && start > function->address &&
            start - function->address < size)
            return false;
    }
    return true;
}
