/* A recording, checked and put in order. It borrows the bytes that it was read from. */
#pragma once

#include "shim/common/recording/format.h"

/* Names the file in which the processes of one replay mark the recorded ones that they follow. */
#define REPLAY_CLAIMS_VARIABLE "CUVET_REPLAY_CLAIMS"

struct recorded_read {
    enum entry_kind kind;
    bool by_library;
    uint32_t thread, sequence;
    uint64_t process, size;
    struct span name, data;
};

/* One thread's reads, in the order in which it made them. */
struct recorded_thread {
    const struct recorded_read *reads;
    size_t count;
    bool is_main;
};

struct recorded_process {
    uint64_t offset;
    int64_t rank;
    uint64_t command;
    struct span gpu;
    const struct recorded_thread *threads; /* the main one first, and then by thread id */
    size_t thread_count;
};

struct recording {
    struct recorded_process *processes; /* in the order in which they started CUDA */
    size_t process_count;
    struct recorded_thread *threads;
    size_t thread_count;
    struct recorded_read *reads;
    size_t read_count;
};

/* Checks every byte, and decompresses nothing. An error reads on from the file's name. */
bool recording_open(struct span bytes, struct recording *recording, struct error *error);

/* Safe on one that is zeroed, or failed to open. */
void recording_close(struct recording *recording);

/* Writes the `size` bytes of an ENTRY_READ. False if its data is not that long. */
bool recorded_read_unpack(const struct recorded_read *read, void *room);
