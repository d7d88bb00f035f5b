#include "hooks/loader/linked.h"

#include <dlfcn.h>
#include <driver_types.h>
#include <stdio.h>

#include "policy/base/words.h"
#include "shim/common/system/objects.h"
#include "shim/common/system/path.h"

enum {
    MOST_COPIES = 64
};

THREAD_LOCAL struct linked_binding linked_bindings[4];
THREAD_LOCAL uint32_t linked_seen;
_Atomic uint32_t linked_generation;

/*
 * Copies are never unloaded, since we hold them open. They are kept in static memory: a call that
 * we could not forward for lack of memory would be lost to the program.
 */
static struct linked_copy copies[MOST_COPIES];
static _Atomic size_t copies_taken;
static _Atomic(struct linked_copy *) known_copies;

struct search {
    const char *stem;
    uintptr_t caller;
    size_t visited;
    size_t count;
    struct {
        const char *path;
        size_t order;
    } found[MOST_COPIES];
    const char *caller_path;
    size_t caller_order;
    uintptr_t start, end; /* of the caller's object */
};

static bool name_starts(const char *path, const char *stem)
{
    return words_start(path_base(path), stem);
}

static int visit(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uintptr_t at = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            start = at < start ? at : start;
            end = at + segment->p_memsz > end ? at + segment->p_memsz : end;
        }
    }
    if (search->caller >= start && search->caller < end) {
        search->caller_path = object->dlpi_name;
        search->caller_order = search->visited;
        search->start = start;
        search->end = end;
    }
    if (search->count < MOST_COPIES && name_starts(object->dlpi_name, search->stem)) {
        search->found[search->count].path = object->dlpi_name;
        search->found[search->count++].order = search->visited;
    }
    search->visited++;
    return 0;
}

/* Finds a function that every copy of this version has. */
static const void *probe(void *scope, const struct hook *hook, int32_t major)
{
    char version[32];
    snprintf(version, sizeof version, "%s.so.%d", hook->name, major);
    const bool is_cupti = strcmp(hook->name, "libcupti") == 0;
    const void *found = dlvsym(scope, is_cupti ? "cuptiSubscribe" : "cudaMalloc", version);
    dlerror();
    return found;
}

static struct linked_copy *open_copy(const char *path, const struct hook *hook)
{
    for (struct linked_copy *copy = known_copies; copy; copy = copy->next) {
        if (strcmp(copy->path, path) == 0)
            return copy;
    }
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    const size_t index = library ? atomic_fetch_add(&copies_taken, 1) : MOST_COPIES;
    if (index >= MOST_COPIES)
        return NULL;
    struct linked_copy *copy = &copies[index];
    copy->library = library;
    copy->path = path;
    for (int32_t major = 12; major <= 13; major++) {
        const void *found = probe(library, hook, major);
        if (found) {
            copy->major = major;
            copy->probe = found;
        }
    }
    copy->next = known_copies;
    while (!atomic_compare_exchange_weak(&known_copies, &copy->next, copy)) {
    }
    return copy;
}

/*
 * As the loader would have bound it: to the global copy, unless the caller and a copy of its own
 * were both there before that one.
 */
static size_t choose_among(const struct search *search, struct linked_copy *const *candidates,
                           const struct hook *hook, int32_t major)
{
    const bool in_library = search->caller_path && *search->caller_path;
    void *caller = in_library ? dlopen(search->caller_path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const void *own_probe = caller ? probe(caller, hook, major) : NULL;
    const void *global_probe = probe(RTLD_NEXT, hook, major);
    if (caller)
        dlclose(caller);
    size_t first = SIZE_MAX, own = SIZE_MAX, global = SIZE_MAX;
    for (size_t i = search->count; i-- > 0;) {
        if (!candidates[i])
            continue;
        first = i;
        own = candidates[i]->probe == own_probe ? i : own;
        global = candidates[i]->probe == global_probe ? i : global;
    }
    if (global == SIZE_MAX)
        return own == SIZE_MAX ? first : own;
    return own < global && search->caller_order < search->found[global].order ? own : global;
}

static struct linked_copy *choose(const struct search *search, const struct hook *hook,
                                  int32_t major)
{
    struct linked_copy *candidates[MOST_COPIES];
    struct linked_copy *any = NULL;
    struct linked_copy *match = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < search->count; i++) {
        struct linked_copy *copy = open_copy(search->found[i].path, hook);
        any = any ? any : copy;
        candidates[i] = copy && copy->major == major ? copy : NULL;
        if (candidates[i]) {
            match = copy;
            matches++;
        }
    }
    /* A reference without a version comes to the hook for 12, whichever copy it was meant for. */
    if (matches <= 1)
        return match ? match : any;
    return candidates[choose_among(search, candidates, hook, major)];
}

/* A definition outside the library itself is another preload's, and comes first. */
static void *find_target(const struct linked_copy *copy, const struct hook *hook)
{
    void *next = hook_libc_dlsym(RTLD_NEXT, hook->symbol);
    struct loaded_object object;
    if (copy &&
        (!next || !object_at((uintptr_t)next, &object) || name_starts(object.name, hook->name)))
        next = hook_libc_dlsym(copy->library, hook->symbol);
    dlerror();
    return next;
}

static cudaError_t no_library(void)
{
    return cudaErrorInsufficientDriver;
}

void *linked_bind(uint32_t stub, const void *caller)
{
    const struct hook *hook = &hooks[stub / HOOK_WAYS];
    const uint32_t generation = atomic_load(&linked_generation);
    struct search search = {.stem = hook->name, .caller = (uintptr_t)caller};
    objects_each(visit, &search);
    struct linked_copy *copy = choose(&search, hook, linked_major(stub));
    /* Every row at once, so that no later call waits for the loader. */
    if (copy && !atomic_load(&copy->bound)) {
        for (size_t row = 0; row < HOOK_COUNT; row++) {
            if (hooks[row].name == hook->name)
                atomic_store(&copy->targets[row], find_target(copy, &hooks[row]));
        }
        atomic_store(&copy->bound, true);
    }
    void *target = copy ? atomic_load(&copy->targets[hook - hooks]) : NULL;
    if (!target) {
        target = find_target(NULL, hook);
        target = target ? target : hook_find_own(hook, caller);
        return target ? target : (void *)no_library;
    }

    /* Code that lies in no object, as a JIT's does, is remembered by its one address. */
    const struct linked_binding binding = {search.end ? search.start : search.caller,
                                           search.end ? search.end - search.start : 1,
                                           linked_key(stub), copy};
    if (linked_seen != generation)
        memset(linked_bindings, 0, sizeof linked_bindings);
    linked_seen = generation;
    if (memcmp(&binding, linked_bindings, sizeof binding) != 0) {
        memmove(&linked_bindings[1], linked_bindings, sizeof linked_bindings - sizeof binding);
        linked_bindings[0] = binding;
    }
    return target;
}
