#include "policy/code/module_read.h"

#include <stdlib.h>

#include "policy/code/elf/cubin.h"
#include "policy/code/fatbin/fatbin.h"

/* Takes `word` from the text, after any blank space and comments. */
static bool take_word(struct span text, size_t *at, const char *word)
{
    for (;;) {
        const uint8_t here = span_u8(text, *at), next = span_u8(text, *at + 1);
        if (here == ' ' || (here >= '\t' && here <= '\r')) {
            ++*at;
        } else if (here == '/' && (next == '/' || next == '*')) {
            const char *close = next == '/' ? "\n" : "*/";
            const uint8_t *end =
                memmem(text.data + *at + 2, text.size - *at - 2, close, strlen(close));
            *at = end ? (size_t)(end - text.data) + strlen(close) : text.size;
        } else {
            break;
        }
    }
    const size_t length = strlen(word);
    if (!span_has(text, *at, length) || memcmp(text.data + *at, word, length) != 0)
        return false;
    *at += length;
    return true;
}

static bool take_number(struct span text, size_t *at, int32_t *number)
{
    const size_t start = *at;
    *number = 0;
    for (; *at - start < 4 && span_u8(text, *at) >= '0' && span_u8(text, *at) <= '9'; ++*at)
        *number = *number * 10 + (span_u8(text, *at) - '0');
    return *at > start;
}

static bool take_version(struct span text, size_t *at, int32_t *version)
{
    int32_t major, minor;
    if (!take_word(text, at, ".version") || !take_word(text, at, "") ||
        !take_number(text, at, &major) || !take_word(text, at, ".") ||
        !take_number(text, at, &minor))
        return false;
    *version = major * 10 + minor;
    return true;
}

static bool describe_ptx(struct code_entry *entry, struct error *error)
{
    const struct span text = entry->stored;
    size_t at = 0;
    entry->kind = CODE_PTX;
    if (!take_version(text, &at, &entry->ptx_version) || !take_word(text, &at, ".target"))
        return error_set(error, "the PTX has no .target after its .version");
    while (take_word(text, &at, "texmode_unified") || take_word(text, &at, "texmode_independent") ||
           take_word(text, &at, "debug"))
        take_word(text, &at, ",");
    if (!(take_word(text, &at, "sm_") || take_word(text, &at, "compute_")) ||
        !take_number(text, &at, &entry->target.arch))
        return error_set(error, "the PTX's .target names no architecture");
    const uint8_t suffix = span_u8(text, at);
    if (suffix == 'a' || suffix == 'f')
        entry->target.suffix = (char)suffix;
    return true;
}

static bool describe_cubin(struct code_entry *entry, struct error *error)
{
    struct cubin cubin;
    entry->kind = CODE_CUBIN;
    if (!cubin_open(entry->stored, &cubin, error))
        return false;
    entry->target = cubin.target;
    return true;
}

enum module_format module_format_of(struct span bytes)
{
    size_t at = 0;
    int32_t version;
    if (span_u32(bytes, 0) == FATBIN_MAGIC)
        return MODULE_FATBIN;
    if (elf_machine(bytes) == ELF_MACHINE_CUDA)
        return MODULE_CUBIN;
    return take_version(bytes, &at, &version) ? MODULE_PTX : MODULE_UNKNOWN;
}

bool module_open(struct span bytes, struct code_module *module, struct error *error)
{
    *module = (struct code_module){0};
    const enum module_format format = module_format_of(bytes);
    if (format == MODULE_UNKNOWN)
        return error_set(error, "not a fat binary, a cubin or PTX");
    if (format == MODULE_FATBIN)
        return fatbin_open(bytes, module, error);

    struct code_entry entry = {.stored = bytes, .size = bytes.size};
    if (!(format == MODULE_CUBIN ? describe_cubin(&entry, error) : describe_ptx(&entry, error)))
        return false;
    module->entries = malloc(sizeof entry);
    if (!module->entries)
        return error_set(error, "out of memory");
    module->entries[module->count++] = entry;
    return true;
}

/* Stops at the first difference, so that it never reads past the end of a shorter string. */
static bool starts_with(const void *image, uint32_t magic)
{
    return strncmp(image, (const char *)&magic, sizeof magic) == 0;
}

struct span module_bytes_at(const void *image)
{
    if (image && starts_with(image, FATBIN_WRAPPER_MAGIC))
        memcpy(&image, (const uint8_t *)image + 2 * sizeof(uint32_t), sizeof image);
    if (!image)
        return (struct span){0};
    if (starts_with(image, FATBIN_MAGIC))
        return span_of(image, fatbin_size(span_of(image, sizeof(struct fatbin_header))));
    if (strncmp(image, ELFMAG, SELFMAG) == 0)
        return span_of(image, cubin_size_at(image));
    /* Only what starts as text can be trusted to end in NUL. */
    const char first = *(const char *)image;
    if (!first || !strchr("./ \t\r\n", first))
        return (struct span){0};
    const struct span text = span_of(image, strlen(image));
    return module_format_of(text) == MODULE_PTX ? text : (struct span){0};
}
