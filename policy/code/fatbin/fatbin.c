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

static bool describe_entry(const struct fatbin_entry_header *header, struct code_entry *entry,
                           struct error *error)
{
    entry->kind = header->kind == FATBIN_KIND_CUBIN ? CODE_CUBIN
                  : header->kind == FATBIN_KIND_PTX ? CODE_PTX
                                                    : CODE_OTHER;
    entry->may_load = header->kind >= FATBIN_KIND_TILE_IR;
    if (header->kind == FATBIN_KIND_PTX)
        entry->ptx_version = header->major * 10 + header->minor;
    if (header->arch <= HIGHEST_ARCH)
        entry->target.arch = (int32_t)header->arch;
    else if (entry->kind != CODE_OTHER)
        return error_set(error, "%" PRIu32 " is not an architecture", header->arch);
    if (header->flags & (FATBIN_SUFFIX_A | FATBIN_SUFFIX_F))
        entry->target.suffix = header->flags & FATBIN_SUFFIX_A ? 'a' : 'f';
    return true;
}

static bool read_entry(struct span entries, uint64_t at, struct code_entry *entry,
                       struct error *error)
{
    struct fatbin_entry_header header;
    struct span payload;
    *entry = (struct code_entry){0};
    if (!span_read(entries, at, &header, sizeof header) || header.header_size < sizeof header)
        return error_set(error, "its header is cut short");
    if (!span_slice(entries, at + header.header_size, header.padded_size, &payload) ||
        !span_slice(entries, at, header.header_size + header.padded_size, &entry->record))
        return error_set(error, "it runs past the end of the fat binary");
    if (!describe_entry(&header, entry, error))
        return false;

    entry->header = span_of(entry->record.data, header.header_size);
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

static bool add_entry(struct code_module *module, size_t *capacity, const struct code_entry *entry,
                      struct error *error)
{
    if (module->count == LIMIT_MODULE_ENTRIES)
        return error_set(error, "the fat binary has more than the limit of %d entries",
                         LIMIT_MODULE_ENTRIES);
    size_t reserved = *capacity;
    if (!ARRAY_RESERVE(module->entries, reserved, module->count + 1))
        return error_set(error, "out of memory");
    *capacity = reserved;
    module->entries[module->count++] = *entry;
    return true;
}

/*
 * `nvcc --concat` compresses the images of several entries as one payload. After its own header
 * come a count, a size, and each part's header, whose `header_size` is where the part starts in the
 * unpacked payload. No field gives a header's length, and options and names follow some. So the
 * next header is the first that starts where the part before it ended.
 *
 * False if the parts are not laid out like this.
 */
static bool add_parts(struct code_module *module, size_t *capacity, const struct code_entry *whole)
{
    struct fatbin_entry_header header;
    const uint32_t count = span_u32(whole->header, sizeof header);
    const uint16_t version = span_u16(whole->header, offsetof(struct fatbin_entry_header, version));
    struct code_entry as_one = *whole;
    as_one.kind = CODE_CUBIN;
    if (!count || whole->codec == CODEC_LZ4 || !module_can_unpack(&as_one, NULL))
        return false;
    uint64_t at = sizeof header + 2 * sizeof(uint32_t), end = 0;
    for (uint32_t found = 0; found < count;) {
        if (!span_read(whole->header, at, &header, sizeof header))
            return false;
        if (header.version != version || header.header_size != end) {
            at += sizeof(uint64_t);
            continue;
        }
        struct code_entry part = {.codec =
                                      whole->codec == CODEC_ZSTD ? CODEC_ZSTD_PART : CODEC_NONE,
                                  .stored = whole->stored,
                                  .size = header.padded_size,
                                  .record = whole->record,
                                  .part_at = end,
                                  .header = span_after(whole->header, (size_t)at)};
        if (part.size < sizeof header || part.size > whole->size - end ||
            codec_of(&header) != CODEC_NONE ||
            (part.codec == CODEC_NONE &&
             !span_slice(whole->stored, end, part.size, &part.stored)) ||
            !describe_entry(&header, &part, NULL) || !add_entry(module, capacity, &part, NULL))
            return false;
        end += part.size;
        at += sizeof header;
        found++;
    }
    return true;
}

static bool read_entries(struct span entries, struct code_module *module, struct error *error)
{
    size_t capacity = 0;
    struct code_entry entry;
    for (uint64_t at = 0; at < entries.size; at += entry.record.size) {
        const size_t before = module->count;
        if (!read_entry(entries, at, &entry, error)) {
            error_prefix(error, "fat binary entry %zu is damaged", before + 1);
            return false;
        }
        if (span_u16(entry.header, 0) == FATBIN_KIND_CONCAT && add_parts(module, &capacity, &entry))
            continue;
        module->count = before;
        if (!add_entry(module, &capacity, &entry, error))
            return false;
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
