#include "policy/code/fatbin/fatbin.h"

#include <inttypes.h>

#include "policy/base/array.h"
#include "policy/code/common/limits.h"

_Static_assert(sizeof(struct fatbin_header) == 16, "no padding");
_Static_assert(sizeof(struct fatbin_entry_header) == 64, "no padding");

enum {
    HIGHEST_ARCH = 9999
};

uint64_t fatbin_size(struct span bytes)
{
    struct fatbin_header header;
    if (!span_read(bytes, 0, &header, sizeof header) || header.magic != FATBIN_MAGIC ||
        header.version != 1 || header.header_size != sizeof header ||
        header.entries_size > INT64_MAX - sizeof header)
        return 0;
    return sizeof header + header.entries_size;
}

static enum code_codec codec_of(const struct fatbin_entry_header *header)
{
    if (header->flags & (FATBIN_OPAQUE | FATBIN_OLD_CODEC))
        return CODEC_OPAQUE;
    if (header->flags & FATBIN_ZSTD)
        return CODEC_ZSTD;
    return header->flags & FATBIN_LZ4 ? CODEC_LZ4 : CODEC_NONE;
}

static bool read_entry(struct span entries, uint64_t at, struct code_entry *entry,
                       struct error *error)
{
    struct fatbin_entry_header header;
    struct span payload;
    *entry = (struct code_entry){.kind = CODE_OTHER};
    if (!span_read(entries, at, &header, sizeof header) || header.header_size < sizeof header)
        return error_set(error, "its header is cut short");
    if (!span_slice(entries, at + header.header_size, header.padded_size, &payload) ||
        !span_slice(entries, at, header.header_size + header.padded_size, &entry->record))
        return error_set(error, "it runs past the end of the fat binary");

    if (header.kind == FATBIN_KIND_CUBIN)
        entry->kind = CODE_CUBIN;
    if (header.kind == FATBIN_KIND_PTX) {
        entry->kind = CODE_PTX;
        entry->ptx_version = header.major * 10 + header.minor;
    }
    if (header.arch <= HIGHEST_ARCH)
        entry->target.arch = (int32_t)header.arch;
    else if (entry->kind != CODE_OTHER)
        return error_set(error, "%" PRIu32 " is not an architecture", header.arch);
    if (header.flags & (FATBIN_SUFFIX_A | FATBIN_SUFFIX_F))
        entry->target.suffix = header.flags & FATBIN_SUFFIX_A ? 'a' : 'f';

    entry->codec = codec_of(&header);
    entry->stored = payload;
    entry->size = payload.size;
    if (entry->codec == CODEC_LZ4 || entry->codec == CODEC_ZSTD) {
        if (!span_slice(payload, 0, header.compressed_size, &entry->stored))
            return error_set(error, "its compressed size is over its stored size");
        entry->size = header.plain_size;
    }
    return true;
}

static bool read_entries(struct span entries, struct code_module *module, struct error *error)
{
    size_t capacity = 0;
    for (uint64_t at = 0; at < entries.size; at += module->entries[module->count++].record.size) {
        if (module->count == LIMIT_MODULE_ENTRIES)
            return error_set(error, "the fat binary has more than the limit of %d entries",
                             LIMIT_MODULE_ENTRIES);
        if (!ARRAY_RESERVE(module->entries, capacity, module->count + 1))
            return error_set(error, "out of memory");
        if (!read_entry(entries, at, &module->entries[module->count], error)) {
            error_prefix(error, "fat binary entry %zu is damaged", module->count + 1);
            return false;
        }
    }
    return true;
}

bool fatbin_open(struct span bytes, struct code_module *module, struct error *error)
{
    *module = (struct code_module){0};
    const uint64_t size = fatbin_size(bytes), start = sizeof(struct fatbin_header);
    struct span entries;
    if (!size)
        return error_set(error, "the fat binary's header is truncated or of an unknown version");
    if (!span_slice(bytes, start, size - start, &entries))
        return error_set(error, "the fat binary is truncated: %zu of %" PRIu64 " bytes are there",
                         bytes.size, size);
    if (read_entries(entries, module, error))
        return true;
    module_close(module);
    return false;
}
