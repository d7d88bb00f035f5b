#include "shim/common/recording/format.h"

#include <inttypes.h>

#include "policy/base/hash.h"

static uint64_t header_checksum(const struct recording_header *header)
{
    uint64_t hash = HASH_START;
    hash_mix(&hash, (const char *)header, offsetof(struct recording_header, checksum));
    return hash;
}

struct recording_header recording_header_make(uint64_t run, uint64_t length)
{
    struct recording_header header = {RECORDING_MAGIC, RECORDING_VERSION, 0, run, length, 0};
    header.checksum = header_checksum(&header);
    return header;
}

bool recording_header_read(struct span bytes, struct recording_header *header, struct error *error)
{
    if (!span_starts(bytes, RECORDING_MAGIC))
        return error_set(error, "is not a recording; cuvet run --record makes one");
    if (!span_read(bytes, 0, header, sizeof *header))
        return error_set(error, "is damaged: it ends inside its header");
    if (header->version > RECORDING_VERSION)
        return error_set(error,
                         "has format %" PRIu32 " and this cuvet reads format %d; upgrade cuvet",
                         header->version, RECORDING_VERSION);
    if (header->checksum != header_checksum(header) || header->length < sizeof *header)
        return error_set(error, "is damaged: its header does not match its checksum");
    return true;
}

uint64_t entry_checksum(const struct entry_header *header, struct span name, struct span data)
{
    uint64_t hash = HASH_START;
    hash_mix(&hash, (const char *)header + sizeof header->checksum,
             sizeof *header - sizeof header->checksum);
    hash_mix(&hash, (const char *)name.data, name.size);
    hash_mix(&hash, (const char *)data.data, data.size);
    return hash;
}
