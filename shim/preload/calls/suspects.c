#include "shim/preload/calls/suspects.h"

#include <stdlib.h>

#include "shim/common/record/demangle.h"
#include "shim/common/record/formats.h"
#include "shim/common/record/frames.h"
#include "shim/common/record/short_name.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/calls/likely_causes.h"
#include "shim/preload/log/log.h"
#include "shim/preload/log/site_key.h"
#include "shim/preload/registry/handles.h"

enum {
    MOST_GRAPHS = 256,
    GRAPH_KERNELS = 16,
    NAMED_IN_MESSAGE = 3,
    NAME_WIDTH = 40
};

/* The kernels of the nodes that were added last, newest first. */
struct graph_kernels {
    CUgraphExec executable;
    size_t count;
    bool is_partial;
    struct {
        const void *handle;
        struct launch launch;
    } items[GRAPH_KERNELS];
};

/* Under the registry lock. A new graph replaces the oldest. */
static struct graph_kernels *graphs[MOST_GRAPHS];
static size_t graph_count;

void suspects_note_site(struct loaded_kernel *kernel)
{
    if (atomic_exchange(&kernel->has_first_site, true))
        return;
    struct text key = {0};
    site_key_take(&key, true);
    if (key.failed)
        text_close(&key);
    registry_lock();
    kernel->first_site = key;
    registry_unlock();
}

static void read_node(const struct process_state *process, CUgraphNode node,
                      struct graph_kernels *kernels)
{
    const struct driver *driver = &process->driver;
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS_v2 given;
    if (driver->node_type(node, &type) != CUDA_SUCCESS)
        return;
    kernels->is_partial |=
        type == CU_GRAPH_NODE_TYPE_GRAPH || type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    if (type != CU_GRAPH_NODE_TYPE_KERNEL || driver->node_kernel(node, &given) != CUDA_SUCCESS)
        return;
    const void *handle = given.func ? (void *)given.func : (void *)given.kern;
    /* A node may give a function that no hook has seen, for a CUkernel that one has. */
    struct handle_info info;
    if (handles_find_kernel(process, handle, NULL, &info))
        loaded_module_release(info.module);
    kernels->items[kernels->count].handle = handle;
    kernels->items[kernels->count++].launch =
        (struct launch){{given.gridDimX, given.gridDimY, given.gridDimZ},
                        {given.blockDimX, given.blockDimY, given.blockDimZ},
                        .graph_node = true,
                        .shared = given.sharedMemBytes};
}

void suspects_note_graph(const struct process_state *process, CUgraphExec executable, CUgraph graph)
{
    const struct driver *driver = &process->driver;
    size_t count = 0;
    if (driver->graph_nodes(graph, NULL, &count) != CUDA_SUCCESS)
        return;
    struct graph_kernels *kernels = calloc(1, sizeof *kernels);
    CUgraphNode *nodes = kernels && count ? calloc(count, sizeof(CUgraphNode)) : NULL;
    if (!nodes || driver->graph_nodes(graph, nodes, &count) != CUDA_SUCCESS)
        count = 0;
    while (count && kernels->count < GRAPH_KERNELS)
        read_node(process, nodes[--count], kernels);
    free(nodes);
    if (!kernels)
        return;
    kernels->executable = executable;
    kernels->is_partial |= count > 0;
    registry_lock();
    struct graph_kernels *oldest = graphs[graph_count % MOST_GRAPHS];
    graphs[graph_count++ % MOST_GRAPHS] = kernels;
    registry_unlock();
    free(oldest);
}

/* False if it is not known. A handle may be used again, so the newest counts. */
static bool copy_graph(const void *executable, struct graph_kernels *copy)
{
    bool found = false;
    registry_lock();
    for (size_t age = 1; !found && age <= graph_count && age <= MOST_GRAPHS; age++) {
        const struct graph_kernels *kernels = graphs[(graph_count - age) % MOST_GRAPHS];
        found = kernels->executable == executable;
        if (found)
            *copy = *kernels;
    }
    registry_unlock();
    return found;
}

static const char *keep(struct suspects *suspects, const char *string)
{
    struct string_list *strings = &suspects->strings;
    return string && string_list_add(strings, string) ? strings->items[strings->count - 1] : NULL;
}

static bool is_users_line(const struct frame *frame)
{
    return frame->file && !strstr(frame->file, ".stub.c") && frame_owner(frame) == FRAME_USER;
}

/* False if the key has no frame; or, if `exact`, none with a line of the user's. */
static bool put_site(struct text *out, const char *words, const struct text *key,
                     const char *symbol, bool exact)
{
    struct memory_site site = {0};
    struct site_names names = {.symbol = symbol};
    site_key_describe(text_span(key), &site, &names);
    const bool has_frame = site.stack_depth && (!exact || is_users_line(site.stack));
    if (has_frame) {
        text_puts(out, words);
        plain_frame(out, site.stack);
    }
    site_names_close(&names);
    return has_frame;
}

/* A warm launch keeps only a return address, which often lies in CUDA's own code or a framework. */
static const char *site_of(struct suspects *suspects, struct loaded_kernel *kernel,
                           const void *caller)
{
    struct text key = {0};
    struct text site = {0};
    site_key_of_return(&key, caller);
    if (!put_site(&site, "from ", &key, kernel->symbol, true)) {
        text_clear(&key);
        registry_lock();
        text_append(&key, text_string(&kernel->first_site), kernel->first_site.size);
        registry_unlock();
        put_site(&site, "first launched from ", &key, kernel->symbol, false);
    }
    const char *kept = site.failed ? NULL : keep(suspects, site.data);
    text_close(&site);
    text_close(&key);
    return kept;
}

static void blame(struct suspects *suspects, const struct handle_info *info)
{
    suspects->subject.symbol = keep(suspects, info->kernel->symbol);
    suspects->subject.object = keep(suspects, info->module->object);
    suspects->subject.source = keep(suspects, info->module->source.data);
}

static bool is_listed(const struct suspects *suspects, const struct suspect *suspect)
{
    for (size_t i = 0; i < suspects->in_flight.count; i++) {
        if (strcmp(suspects->items[i].kernel, suspect->kernel) == 0)
            return true;
    }
    return false;
}

/* Each kernel is listed once, with its last launch. NULL if it is not added. */
static struct suspect *add(struct suspects *suspects, const char *name, const struct launch *launch)
{
    struct suspect suspect = {name, *launch, NULL};
    if (is_listed(suspects, &suspect))
        return NULL;
    if (suspects->in_flight.count == MOST_SUSPECTS || !(suspect.kernel = keep(suspects, name))) {
        suspects->in_flight.is_partial = true;
        return NULL;
    }
    suspects->items[suspects->in_flight.count] = suspect;
    return &suspects->items[suspects->in_flight.count++];
}

static void add_kernel(struct suspects *suspects, const void *handle, const struct launch *launch,
                       const void *caller, enum rule_trait trait)
{
    struct handle_info info = {0};
    struct text name = {0};
    if (handles_find(handle, &info) && info.kernel)
        record_demangle(&name, info.kernel->symbol);
    struct suspect *suspect = add(suspects, name.size ? name.data : "(an unloaded kernel)", launch);
    if (suspect && info.kernel) {
        suspect->site = site_of(suspects, info.kernel, caller);
        const char *cause = likely_causes_find(info.kernel->symbol, trait);
        if (!suspects->in_flight.cause && (cause || suspects->in_flight.count == 1)) {
            blame(suspects, &info);
            suspects->in_flight.cause = cause;
        }
    }
    text_close(&name);
    loaded_module_release(info.module);
}

static void add_graph(struct suspects *suspects, const void *executable, enum rule_trait trait)
{
    struct graph_kernels *kernels = malloc(sizeof *kernels);
    if (kernels && copy_graph(executable, kernels)) {
        for (size_t i = 0; i < kernels->count; i++)
            add_kernel(suspects, kernels->items[i].handle, &kernels->items[i].launch, NULL, trait);
        suspects->in_flight.is_partial |= kernels->is_partial;
    } else {
        add(suspects, "(a graph)", &(struct launch){0});
    }
    free(kernels);
}

/* For the message, which is all that some formats show. */
static const char *name_newest(struct suspects *suspects)
{
    const size_t count = suspects->in_flight.count;
    struct text names = {0};
    for (size_t i = 0; i < count && i < NAMED_IN_MESSAGE; i++) {
        text_puts(&names, i ? ", " : "");
        short_name(&names, suspects->items[i].kernel, NAME_WIDTH);
    }
    if (count > NAMED_IN_MESSAGE)
        text_printf(&names, " and %zu more", count - NAMED_IN_MESSAGE);
    const char *kept = keep(suspects, names.data);
    text_close(&names);
    return kept ? kept : "some kernels";
}

struct suspects *suspects_open(enum rule_trait trait)
{
    struct suspects *suspects = calloc(1, sizeof *suspects);
    struct recent_launch *launches =
        aligned_alloc(_Alignof(struct recent_launch), MOST_SUSPECTS * sizeof *launches);
    if (!suspects || !launches) {
        free(launches);
        free(suspects);
        log_out_of_memory();
        return NULL;
    }
    struct in_flight *in_flight = &suspects->in_flight;
    const size_t count =
        recent_launches_unfinished(launches, MOST_SUSPECTS, &in_flight->is_partial);
    for (const struct recent_launch *each = launches; each < launches + count; each++) {
        const struct launch launch = {
            each->grid, {each->block[0], each->block[1], each->block[2]}, .shared = each->shared};
        if (extent_given(each->grid))
            add_kernel(suspects, each->handle, &launch, each->caller, trait);
        else
            add_graph(suspects, each->handle, trait);
    }
    free(launches);
    in_flight->names = name_newest(suspects);
    if (!in_flight->cause && (in_flight->count > 1 || in_flight->is_partial))
        suspects->subject = (struct subject){0};
    suspects->subject.too_late = true;
    suspects->subject.suspects = (struct suspect_list){suspects->items, in_flight->count};
    return suspects;
}

void suspects_close(struct suspects *suspects)
{
    if (suspects)
        string_list_close(&suspects->strings);
    free(suspects);
}
