/* The layout of a fat binary, for its reader and its writer. */
#pragma once

#include "policy/code/common/module.h"

#define FATBIN_MAGIC UINT32_C(0xBA55ED50)
#define FATBIN_WRAPPER_MAGIC UINT32_C(0x466243B1)

struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t entries_size;
};

struct fatbin_entry_header {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size;
    uint32_t options_at;
    uint16_t minor;
    uint16_t major;
    uint32_t arch;
    uint32_t name_at;
    uint32_t name_size;
    uint64_t flags;
    uint64_t obfuscation;
    uint64_t plain_size;
};

enum {
    FATBIN_KIND_PTX = 1,
    FATBIN_KIND_CUBIN = 2,
    FATBIN_KIND_TILE_IR = 0x80, /* a driver loads none of the kinds between these two alone */
    FATBIN_KIND_CONCAT = 0x100
};

enum {
    FATBIN_64_BIT = 0x1,
    FATBIN_LINUX = 0x10,
    FATBIN_OLD_CODEC = 0x1000,
    FATBIN_LZ4 = 0x2000,
    FATBIN_ZSTD = 0x8000,
    FATBIN_OPAQUE = 0x10000,
    FATBIN_SUFFIX_A = 0x100000,
    FATBIN_SUFFIX_F = 0x200000
};

/* The length that the header at the start of `bytes` states, itself included; 0 if it is not one.
 */
uint64_t fatbin_size(struct span bytes);

/* Accepts a fat binary only if its entries end exactly where its header says. */
bool fatbin_open(struct span bytes, struct code_module *module, struct error *error);
