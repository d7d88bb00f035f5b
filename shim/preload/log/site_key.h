/*
 * A call site as a few bytes that are cheap to take and to compare. Native code's names and lines
 * are looked up later, and only for the few sites that are shown.
 */
#pragma once

#include "shim/common/record/memory.h"

/* Appends the calling thread's Python line; with none, and if `native`, its return addresses. */
void site_key_take(struct text *key, bool native);

/* Appends the key of one return address, which need not be the calling thread's. */
void site_key_of_return(struct text *key, const void *address);

/* What frames point to. Start from {0}; the key must outlive it. */
struct site_names {
    const char *symbol; /* of a kernel whose launch stubs are left out, or NULL */
    struct call_site *native;
};

/* Fills in the site's stack. Call it outside the log's lock. */
void site_key_describe(struct span key, struct memory_site *site, struct site_names *names);
void site_names_close(struct site_names *names);
