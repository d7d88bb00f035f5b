#include "hooks/loader/dynamic.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hooks/processor.h"

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *object, uint32_t type)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    }
    return NULL;
}

/* `start` is where the object begins in memory. */
static struct dynamic read_section(const ElfW(Dyn) * entry, uintptr_t bias, uintptr_t start)
{
    const uintptr_t largest_object = (uintptr_t)64 << 30;
    struct dynamic dynamic = {.bias = bias};
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the bias itself, unless the section is read-only, as the vDSO's is. */
        const uintptr_t value = entry->d_un.d_ptr;
        const void *address = (const void *)(value - start < largest_object ? value : value + bias);
        if (entry->d_tag == DT_SYMTAB)
            dynamic.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            dynamic.names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            dynamic.hash_table = address;
        else if (entry->d_tag == DT_RELA)
            dynamic.relocations = address;
        else if (entry->d_tag == DT_RELASZ)
            dynamic.relocation_count = value / sizeof(ElfW(Rela));
    }
    if (!dynamic.symbols || !dynamic.names)
        return (struct dynamic){0};
    if (!dynamic.relocations)
        dynamic.relocation_count = 0;
    return dynamic;
}

struct dynamic dynamic_of(const struct dl_phdr_info *object)
{
    const uintptr_t bias = object->dlpi_addr;
    const ElfW(Phdr) *section = segment_of(object, PT_DYNAMIC);
    const ElfW(Phdr) *first = segment_of(object, PT_LOAD);
    return section && first
               ? read_section((const void *)(bias + section->p_vaddr), bias, bias + first->p_vaddr)
               : (struct dynamic){0};
}

struct dynamic dynamic_at(const void *address)
{
    Dl_info where;
    const struct link_map *map = NULL;
    return dladdr1(address, &where, (void **)&map, RTLD_DL_LINKMAP) && map
               ? read_section(map->l_ld, map->l_addr, (uintptr_t)where.dli_fbase)
               : (struct dynamic){0};
}

uint32_t dynamic_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    return hash;
}

/* A header of four words, a Bloom filter, the buckets, and a hash for each symbol from `first`. */
void *dynamic_variable(const struct dynamic *dynamic, const char *name, uint32_t hash)
{
    const uint32_t *header = dynamic->hash_table;
    if (!header || !header[0] || !header[2])
        return NULL;
    const uint32_t bucket_count = header[0], first = header[1], filter_words = header[2];
    const uint64_t *filter = (const void *)(header + 4);
    const uint64_t word = filter[hash / 64 & (filter_words - 1)];
    if (!(word >> hash % 64 & word >> (hash >> header[3] % 32) % 64 & 1))
        return NULL;
    const uint32_t *buckets = (const void *)(filter + filter_words);
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t i = buckets[hash % bucket_count]; i; i = hashes[i - first] & 1 ? 0 : i + 1) {
        const ElfW(Sym) *symbol = &dynamic->symbols[i];
        if ((hashes[i - first] | 1) == (hash | 1) && symbol->st_shndx != SHN_UNDEF &&
            ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
            strcmp(dynamic->names + symbol->st_name, name) == 0)
            return (void *)(dynamic->bias + symbol->st_value);
    }
    return NULL;
}

void **dynamic_variable_reference(const struct dynamic *dynamic, size_t index)
{
    const ElfW(Rela) *relocation = &dynamic->relocations[index];
    const uint64_t type = ELF64_R_TYPE(relocation->r_info);
    if (!processor_relocates_address(type) || relocation->r_addend ||
        relocation->r_offset % sizeof(void *) ||
        ELF64_ST_TYPE(dynamic->symbols[ELF64_R_SYM(relocation->r_info)].st_info) != STT_OBJECT)
        return NULL;
    return (void **)(dynamic->bias + relocation->r_offset);
}

static int protection_at(const struct dl_phdr_info *object, uintptr_t offset, uintptr_t page)
{
    /* The loader rounds both ends of this one down. */
    const ElfW(Phdr) *sealed = segment_of(object, PT_GNU_RELRO);
    if (sealed && offset >= sealed->p_vaddr / page * page &&
        offset < (sealed->p_vaddr + sealed->p_memsz) / page * page)
        return PROT_READ;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return PROT_READ;
}

bool dynamic_rebind(const struct dl_phdr_info *object, void **reference, void *variable)
{
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t address = (uintptr_t)reference;
    void *start = (void *)(address / page * page);
    const int was = protection_at(object, address - object->dlpi_addr, page);
    if (mprotect(start, page, was | PROT_WRITE) != 0)
        return false;
    *reference = variable;
    mprotect(start, page, was);
    return true;
}
