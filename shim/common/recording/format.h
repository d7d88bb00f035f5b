/* The layout of a recording, which docs/recording.md describes. Numbers are little-endian. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/span.h"

#define RECORDING_MAGIC "CUVETREC"

enum {
    RECORDING_VERSION = 1,
    RECORDING_LARGEST_PLAIN = 64, /* a read of up to this many bytes is not compressed */
    RECORDING_LONGEST_NAME = 255
};

struct recording_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    uint64_t run;      /* tells the processes of one run from those of another */
    uint64_t length;   /* of the file. Bytes past it are an entry whose writer was killed */
    uint64_t checksum; /* of the members above */
};

enum entry_kind {
    ENTRY_PROCESS,
    ENTRY_READ,
    ENTRY_READ_OVERWRITTEN, /* a later copy replaced its bytes before the program could see them */
    ENTRY_READ_NOT_KEPT,    /* over the size limit, or never waited for */
    ENTRY_KIND_COUNT
};

/* Followed by the name, and then the data. */
struct entry_header {
    uint64_t checksum; /* of the rest of the entry */
    uint8_t kind;
    uint8_t by_library; /* one of NVIDIA's libraries made the read, and the name is the library's */
    uint8_t name_size;  /* the name is a process's GPU, or a read's Python function */
    uint8_t reserved;
    uint32_t data_size;
    union {
        struct {
            int64_t rank;     /* or UNKNOWN */
            uint64_t command; /* a hash of its arguments */
        } process;
        struct {
            uint64_t process;  /* the offset of that process's entry */
            uint64_t size;     /* as the program read it */
            uint32_t thread;   /* 0 for the main thread */
            uint32_t sequence; /* from 0 in each thread; entries can be out of order */
        } read;
    };
};

_Static_assert(sizeof(struct recording_header) == 40 && sizeof(struct entry_header) == 40,
               "the structures are stored as they are");

struct recording_header recording_header_make(uint64_t run, uint64_t length);

/* Fails unless the bytes begin with an undamaged header of this version. */
bool recording_header_read(struct span bytes, struct recording_header *header, struct error *error);

uint64_t entry_checksum(const struct entry_header *header, struct span name, struct span data);
