/* Contexts, and each thread's stack of them. A context owns its memory, modules and streams. */
#pragma once

#include "shim/dryrun/driver/account.h"

struct context {
    struct object object;
    struct gpu *gpu;
    bool active;       /* false for a primary context that was reset or released */
    uint64_t life;     /* cuCtxGetId: new each time that it becomes active */
    uint32_t retains;  /* of a primary context */
    int64_t green_sms; /* of a green context, which has no other state; otherwise 0 */
    uint32_t flags;
    size_t limits[CU_LIMIT_MAX];
    struct context_use use;
    uint64_t overhead; /* its share of the device's */
    CUfunc_cache cache;
    CUsharedconfig banks;
    struct stream *default_streams; /* the legacy one, and one for each thread that used its own */
    uint64_t *peers;                /* the lives of those that it has enabled access to */
    size_t peer_count, peer_capacity;
};

CUresult context_current(struct context **context);

/* The current one for NULL. */
CUresult context_find(CUcontext handle, struct context **context);

/* Those two give the primary context for a green one. This gives the current green one, or NULL. */
struct context *context_current_green(void);

/* The memory that larger stacks could take, or UNKNOWN. */
int64_t context_room_for_stacks(const struct context *context);

/* These change the estimate of the memory that the context takes. A change is 1 or -1. */
void context_count_module(struct context *context, const struct code_image *image, int32_t change);
void context_count_stream(struct context *context, int32_t change);
void context_grow_stack(struct context *context, int64_t bytes);
