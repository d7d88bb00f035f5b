#include "shim/cli/common/source.h"

#include <strings.h>
#include <sys/mman.h>

#include "policy/code/common/module.h"
#include "policy/code/elf/elf_file.h"
#include "policy/code/module_read.h"
#include "policy/code/pe/pe_file.h"
#include "shim/common/system/path.h"

enum {
    RESIDENT_BYTES = 8 << 20,
    TAR_MAGIC_AT = 257
};

static bool has_at(struct span bytes, size_t offset, const char *magic)
{
    return span_has(bytes, offset, strlen(magic)) &&
           memcmp(bytes.data + offset, magic, strlen(magic)) == 0;
}

/* Windows ignores case. */
static bool has_ending(const char *name, const char *ending)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

/* libops.so, libops.so.2.1, libops.a, ops.dll or ops.pyd */
static bool has_library_name(const char *name)
{
    const char *ending = strstr(path_base(name), ".so");
    const size_t length = strlen(name);
    return (ending && !ending[3 + strspn(ending + 3, ".0123456789")]) ||
           (length > 2 && !strcmp(name + length - 2, ".a")) || has_ending(name, ".dll") ||
           has_ending(name, ".pyd");
}

const char *source_damage(const char *name, struct span head)
{
    head.size = (size_t)min64((int64_t)head.size, SOURCE_HEAD);
    if (!has_library_name(name))
        return NULL;
    if (!head.size)
        return "the file is empty";
    if (span_is_zeros(head))
        return "the library is damaged: it starts with zeros";
    if ((head.size < SELFMAG && !memcmp(head.data, ELFMAG, head.size)) ||
        (head.size == 1 && span_starts(head, "M")))
        return "the library is truncated inside its header";
    return span_starts(head, "version ") ? "it is a Git LFS pointer; run `git lfs pull`" : NULL;
}

bool source_may_hold_gpu_code(const char *name, struct span head)
{
    static const char *const endings[] = {".whl", ".ptx", ".cubin", ".fatbin"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    /* CUDA has no 32-bit or big-endian hosts. A header that says neither is damaged. */
    if (elf_has_magic(head))
        return span_u8(head, EI_CLASS) != ELFCLASS32 && span_u8(head, EI_DATA) != ELFDATA2MSB;
    if (pe_is_object(head))
        return has_ending(name, ".obj") || has_ending(name, ".o");
    return pe_is_image(head) || module_format_of(head) == MODULE_FATBIN ||
           source_kind_of(head) == SOURCE_STATIC_ARCHIVE || source_damage(name, head);
}

enum source_kind source_kind_of(struct span bytes)
{
    static const char *const packed[] = {"PK\3\4", "PK\5\6",   "\x1f\x8b",
                                         "BZh",    "\3757zXZ", "\x28\xb5\x2f\xfd"};
    if (elf_has_magic(bytes) || pe_is_image(bytes) || pe_is_object(bytes) ||
        module_format_of(bytes) != MODULE_UNKNOWN)
        return SOURCE_CODE;
    if (has_at(bytes, 0, "!<arch>\n"))
        return SOURCE_STATIC_ARCHIVE;
    for (size_t i = 0; i < COUNT_OF(packed); i++)
        if (has_at(bytes, 0, packed[i]))
            return SOURCE_PACKAGE;
    return has_at(bytes, TAR_MAGIC_AT, "ustar") ? SOURCE_PACKAGE : SOURCE_OTHER;
}

void source_passed(struct source *source, uint64_t size)
{
    source->passed += size;
    source->resident += size;
    if (source->resident < RESIDENT_BYTES || !source->file.mapped)
        return;
    /* The mapping is read-only, so a page that a thread still needs just comes back. */
    madvise((void *)source->file.bytes.data, source->file.bytes.size, MADV_DONTNEED);
    source->resident = 0;
}
