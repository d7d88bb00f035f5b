#include "shim/preload/log/site_key.h"

#include <stdlib.h>

#include "shim/common/record/frames.h"
#include "shim/preload/log/call_site.h"
#include "shim/preload/log/python.h"
#include "shim/preload/log/writer.h"

/* A key's first byte. A line, a function and a file follow it; or return addresses. */
enum {
    KEY_PYTHON = 'p',
    KEY_NATIVE = 'n'
};

enum {
    RETURNS = 20 /* a static runtime and Thrust can take a dozen of them */
};

struct python_site {
    struct text *key;
    enum frame_owner owner;
};

static bool offer_frame(void *context, const char *function, const char *file, int32_t line)
{
    struct python_site *site = context;
    const enum frame_owner owner = frame_owner(&(struct frame){.file = file});
    if (!site->key->size || owner > site->owner) {
        site->owner = owner;
        text_clear(site->key);
        text_append(site->key, &(char){KEY_PYTHON}, 1);
        text_append(site->key, &line, sizeof line);
        text_append(site->key, function, strlen(function) + 1);
        text_append(site->key, file, strlen(file) + 1);
    }
    return owner != FRAME_USER;
}

void site_key_take(struct text *key, bool native)
{
    struct python_site python = {.key = key};
    python_frames(offer_frame, &python);
    if (python.owner != FRAME_USER)
        python_frames_of_backward(offer_frame, &python);
    struct call_site *site = native && !key->size ? call_site_open(RETURNS) : NULL;
    if (!site)
        return;
    text_append(key, &(char){KEY_NATIVE}, 1);
    for (size_t i = 0; i < site->return_count; i++)
        text_append(key, &site->returns[i].address, sizeof(uintptr_t));
    call_site_close(site);
}

void site_key_of_return(struct text *key, const void *address)
{
    const uintptr_t in_call = (uintptr_t)address - 1;
    text_append(key, &(char){KEY_NATIVE}, 1);
    text_append(key, &in_call, sizeof in_call);
}

static struct frame python_frame(struct span key)
{
    int32_t line;
    memcpy(&line, key.data + 1, sizeof line);
    const char *function = (const char *)key.data + 1 + sizeof line;
    return (struct frame){.function = function,
                          .file = function + strlen(function) + 1,
                          .line = line > 0 ? line : NO_NUMBER,
                          .offset = NO_NUMBER};
}

/* The frames of a library that has been closed since are left out. */
static struct call_site *native_site(struct span key, const char *symbol)
{
    struct call_site *site = calloc(1, sizeof *site);
    for (size_t at = 1; site && at < key.size; at += sizeof(uintptr_t)) {
        uintptr_t *address = &site->returns[site->return_count].address;
        memcpy(address, key.data + at, sizeof *address);
        site->return_count += object_at(*address, &site->returns[site->return_count].object);
    }
    struct saved_state saved;
    if (site && writer_enter(&saved)) {
        call_site_describe(site, symbol);
        writer_leave(&saved);
    }
    return site;
}

void site_key_describe(struct span key, struct memory_site *site, struct site_names *names)
{
    if (key.size && key.data[0] == KEY_PYTHON) {
        site->stack[site->stack_depth++] = python_frame(key);
        return;
    }
    const struct call_site *native = names->native =
        key.size ? native_site(key, names->symbol) : NULL;
    size_t depth = 0;
    /* Python frames come last, and would be those of the thread that is writing the record. */
    while (native && depth < native->frame_count && native->frames[depth].object)
        depth++;
    if (!depth)
        return;
    const struct frame *frame =
        finding_site(&(struct finding){.stack = native->frames, .stack_depth = depth});
    site->stack[site->stack_depth++] = *frame;
    /* Many programs allocate through one function of their own, so its caller is kept too. */
    while (++frame < native->frames + depth && site->stack_depth < MEMORY_SITE_FRAMES)
        if (frame_owner(frame) != FRAME_FRAMEWORK)
            site->stack[site->stack_depth++] = *frame;
}

void site_names_close(struct site_names *names)
{
    call_site_close(names->native);
    names->native = NULL;
}
