/*
 * The name under which a read is recorded, and found again in a dry run. It must survive another
 * GPU, another machine and small edits, so it holds no address, path or line number.
 */
#pragma once

#include "shim/common/recording/format.h"

struct read_name {
    bool by_library; /* one of NVIDIA's libraries reads, and this is its name */
    char text[RECORDING_LONGEST_NAME + 1];
};

/* For a read by the calling thread: its Python function, if it runs one. `library` may be NULL. */
struct read_name read_name_here(const char *library);

/* A hash of this process's arguments, without the program and without the folders of paths. */
uint64_t command_hash(void);

bool is_main_thread(void);
uint32_t thread_id(void);
