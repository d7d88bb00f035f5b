/* The sections of a Windows DLL, program (PE) or object file (COFF). It borrows the file's bytes.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/span.h"

enum {
    PE_NAME_LENGTH = 8
};

struct pe_file {
    struct span bytes;
    struct span section_table;
    uint32_t section_count;  /* 0 in a 16-bit or 32-bit file, which cannot use CUDA */
    struct span directories; /* the places of the loader's tables */
    struct span long_names;
    uint64_t base; /* the address that the file's pointers assume */
    bool is_object;
};

struct pe_section {
    char name[PE_NAME_LENGTH + 1]; /* cut as the linker cuts it: ".nv_fatb" for ".nv_fatbin" */
    uint64_t address;
    struct span bytes; /* without the padding at its end */
    bool is_code;
};

/* Each of these needs only the first 8 bytes. An object's magic number is short: check its name. */
bool pe_is_image(struct span bytes);
bool pe_is_object(struct span bytes);

/* Fails on a file that is truncated, or has zeros for its tables. There is nothing to close. */
bool pe_open(struct span bytes, struct pe_file *pe, struct error *error);

/* Numbered from 1, as in ELF. Empty for an index out of range. */
struct pe_section pe_section(const struct pe_file *pe, uint32_t index);

/* From that address to the end of its section. Empty if the file has no bytes for it. */
struct span pe_bytes_at(const struct pe_file *pe, uint64_t address);

/* The name of each DLL that is loaded with the file, from 0; then NULL. */
const char *pe_import(const struct pe_file *pe, size_t index);
