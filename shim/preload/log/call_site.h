/* Where the program made the call that the calling thread is in, without CUDA's frames or ours. */
#pragma once

#include "shim/common/record/record.h"
#include "shim/common/system/objects.h"

enum {
    CALL_SITE_RETURNS = 48,
    CALL_SITE_NATIVE_FRAMES = 8,
    CALL_SITE_PYTHON_FRAMES = 8
};

struct call_site {
    struct {
        uintptr_t address;
        struct loaded_object object;
    } returns[CALL_SITE_RETURNS];
    size_t return_count;

    struct frame frames[CALL_SITE_NATIVE_FRAMES + CALL_SITE_PYTHON_FRAMES];
    size_t frame_count;
    struct string_list strings; /* of the frames */
};

/* Unwinds, reading no file; at most `depth` frames. NULL if memory ran out. Safe from any thread.
 */
struct call_site *call_site_open(size_t depth);
void call_site_close(struct call_site *site);

/* Appends the path of the object that called the runtime or the driver. */
void call_site_object(struct text *out, const struct call_site *site);

/* Fills in `frames`, leaving out the stubs that nvcc made for `symbol`. One thread at a time. */
void call_site_describe(struct call_site *site, const char *symbol);

/* Until it is called with NULL, call_site_open() gives this site's returns on this thread. */
void call_site_resume(const struct call_site *site);
