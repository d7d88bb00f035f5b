#include "policy/code/fatbin/write.h"

#include "policy/code/fatbin/fatbin.h"

enum {
    ALIGNMENT = 8,
    ENTRY_VERSION = 0x0101,
    CUBIN_VERSION = 17
};

static void append_plain(struct text *out, const struct code_entry *entry, const char *options)
{
    static const uint8_t zeros[ALIGNMENT];
    const bool is_ptx = entry->kind == CODE_PTX;
    const int32_t version = is_ptx ? entry->ptx_version : CUBIN_VERSION;
    /* PTX needs a closing NUL. */
    const size_t padded = (size_t)round_up((int64_t)entry->stored.size + is_ptx, ALIGNMENT);
    /* As nvcc writes it, a PTX entry points at the place and length of its ptxas options. */
    const size_t length = strlen(options);
    const uint32_t place[2] = {sizeof(struct fatbin_entry_header) + sizeof place, (uint32_t)length};
    const size_t padded_length = (size_t)round_up((int64_t)length + 1, ALIGNMENT);
    const struct fatbin_entry_header header = {
        .kind = is_ptx ? FATBIN_KIND_PTX : FATBIN_KIND_CUBIN,
        .version = ENTRY_VERSION,
        .header_size = (uint32_t)(sizeof header + (is_ptx ? sizeof place + padded_length : 0)),
        .padded_size = padded,
        .options_at = is_ptx ? sizeof header : 0,
        .minor = (uint16_t)(version % 10),
        .major = (uint16_t)(version / 10),
        .arch = (uint32_t)entry->target.arch,
        .flags = FATBIN_64_BIT | FATBIN_LINUX |
                 (entry->target.suffix == 'a' ? FATBIN_SUFFIX_A : 0) |
                 (entry->target.suffix == 'f' ? FATBIN_SUFFIX_F : 0),
    };
    text_append(out, &header, sizeof header);
    if (is_ptx) {
        text_append(out, place, sizeof place);
        text_append(out, options, length);
        text_append(out, zeros, padded_length - length);
    }
    text_append(out, entry->stored.data, entry->stored.size);
    text_append(out, zeros, padded - entry->stored.size);
}

bool fatbin_with_ptx(const struct code_module *original, struct span ptx, struct code_target target,
                     int32_t ptx_version, const char *options, struct text *out)
{
    struct fatbin_header header = {FATBIN_MAGIC, 1, sizeof header, 0};
    text_clear(out);
    text_append(out, &header, sizeof header);
    for (size_t i = 0; i < original->count; i++) {
        const struct code_entry *entry = &original->entries[i];
        /* The first part of a concatenated entry brings the others. */
        if (entry->codec == CODEC_JOINED || entry->part_at)
            continue;
        if (entry->record.size)
            text_append(out, entry->record.data, entry->record.size);
        else
            append_plain(out, entry, "");
    }
    append_plain(out,
                 &(struct code_entry){
                     .kind = CODE_PTX, .target = target, .ptx_version = ptx_version, .stored = ptx},
                 options);
    if (out->failed)
        return false;
    header.entries_size = out->size - sizeof header;
    memcpy(out->data, &header, sizeof header);
    return true;
}
