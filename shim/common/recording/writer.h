/*
 * Writes a recording. Every process of a run appends to the one file, under a file lock. Each entry
 * goes to the file at once and no descriptor stays open, so a process may fork, exec, close all its
 * files or be killed at any time. The caller keeps its own threads apart.
 */
#pragma once

#include "shim/common/recording/format.h"

/*
 * The environment variable in which `cuvet run --record` gives its processes the run's number, and
 * after it the absolute path of any file that they are to write in place of the option's.
 */
#define RECORDING_RUN_VARIABLE "CUVET_RECORDING_RUN"

struct recording_writer {
    const char *path;
    uint64_t run;
    uint64_t limit;     /* of the file, in bytes */
    uint64_t process;   /* the offset of this process's entry; 0 until it is written */
    uint64_t length;    /* of the file, when this process last wrote */
    uint64_t too_large; /* the smallest read whose data did not fit, or 0 */
    bool is_full;       /* it has reached `limit` */
};

/*
 * Before a run: makes sure that the file is a recording, or a new empty one, which only its owner
 * can read. An earlier recording stays until a process of the new run starts CUDA.
 */
bool recording_prepare(const char *path, struct error *error);

/* The number of the run that the file records; 0 if it is empty or cannot be read. */
uint64_t recording_run_of(const char *path);

/* Comes first. It empties a recording of another run. */
bool recording_add_process(struct recording_writer *writer, int64_t rank, uint64_t command,
                           const char *gpu, struct error *error);

/*
 * Takes the kind, `by_library` and `read`, less its `process`, from the header. An ENTRY_READ has
 * `bytes`. If they do not fit, it is written as ENTRY_READ_NOT_KEPT, and the header says so.
 */
bool recording_add_read(struct recording_writer *writer, struct entry_header *header,
                        const char *name, const void *bytes, struct error *error);
