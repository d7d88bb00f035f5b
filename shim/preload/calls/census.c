#include "shim/preload/calls/census.h"

#include <uthash.h>

#include "policy/base/hash.h"
#include "policy/code/host_file.h"
#include "policy/code/image_read.h"
#include "shim/common/filter/filter.h"
#include "shim/common/options/string_list.h"
#include "shim/common/system/file.h"
#include "shim/common/system/objects.h"
#include "shim/preload/calls/blocks.h"
#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/object_names.h"
#include "shim/preload/calls/thread.h"

enum {
    MOST_KERNELS = 1 << 18
};

/* Kernels that run are many and their names long, so only a digest of those is kept. */
struct tried {
    uint64_t digest;
    char *symbol; /* while it has never run */
    const char *object;
    UT_hash_handle hh;
};

static struct tried *kernels;

static uint64_t digest_of(const char *symbol, const char *object)
{
    uint64_t digest = HASH_START ^ (uintptr_t)object;
    hash_mix(&digest, symbol, strlen(symbol));
    return digest;
}

static struct tried *find(uint64_t digest)
{
    struct tried *kernel;
    HASH_FIND(hh, kernels, &digest, sizeof digest, kernel);
    return kernel;
}

static bool add(uint64_t digest, const char *never_ran, const char *object)
{
    struct tried *kernel = HASH_COUNT(kernels) < MOST_KERNELS ? calloc(1, sizeof *kernel) : NULL;
    if (!kernel)
        return false;
    kernel->digest = digest;
    kernel->object = object;
    if (!never_ran || (kernel->symbol = strdup(never_ran)))
        HASH_ADD(hh, kernels, digest, sizeof digest, kernel);
    if (kernel->hh.tbl)
        return true;
    free(kernel->symbol);
    free(kernel);
    return false;
}

void census_note(const char *symbol, const char *object, bool ran)
{
    const uint64_t digest = digest_of(symbol, object);
    live_lock();
    struct tried *kernel = find(digest);
    const bool noted = kernel || add(digest, ran ? NULL : symbol, object);
    if (kernel && ran) {
        free(kernel->symbol);
        kernel->symbol = NULL;
    }
    live_unlock();
    if (!noted)
        journal_unseen("whether some kernels ever ran: there were too many to remember");
}

static void list_never_ran(struct string_list *list)
{
    const struct options *options = options_of_process();
    live_lock();
    for (const struct tried *kernel = kernels; kernel; kernel = kernel->hh.next) {
        if (kernel->symbol && filter_wants_object(options, kernel->object))
            string_list_add(list, kernel->symbol);
    }
    live_unlock();
}

static void list_untried(const struct code_module *module, const char *object,
                         struct string_list *list)
{
    /* The newest image has every kernel, where older ones may leave some out. */
    const struct code_entry *newest = NULL;
    for (size_t i = 0; i < module->count; i++) {
        const struct code_entry *entry = &module->entries[i];
        if (entry->kind != CODE_OTHER &&
            (!newest || entry->target.arch > newest->target.arch ||
             (entry->target.arch == newest->target.arch && entry->kind == CODE_CUBIN)))
            newest = entry;
    }
    struct code_image image;
    if (!newest || !image_read(newest, 0, &image, NULL))
        return;
    live_lock();
    for (size_t i = 0; i < image.kernel_count; i++) {
        if (!find(digest_of(image.kernels[i].symbol, object)))
            string_list_add(list, image.kernels[i].symbol);
    }
    live_unlock();
    image_close(&image);
}

/* From the file, since the runtime never loads a module whose kernels nobody launches. */
static void list_untried_in_file(const char *object, struct string_list *list)
{
    struct file file;
    struct host_file host;
    struct host_find found;
    if (object && file_open(object, &file, NULL)) {
        enum host_step step = host_open(file.bytes, &host, NULL) ? HOST_NOTHING : HOST_END;
        while (step != HOST_END) {
            step = host_next(&host, &found, NULL);
            if (step != HOST_MODULE)
                continue;
            if (found.place != PLACE_LINK_INPUT)
                list_untried(&found.module, object, list);
            module_close(&found.module);
        }
        file_close(&file);
    }
}

static int collect_object(struct dl_phdr_info *info, size_t size, void *paths)
{
    (void)size;
    struct text path = {0};
    object_path(&path, &(struct loaded_object){.name = info->dlpi_name});
    if (filter_wants_object(options_of_process(), text_string(&path)))
        string_list_add(paths, text_string(&path));
    text_close(&path);
    return 0;
}

static void list_never_launched(struct string_list *list)
{
    struct string_list paths = {0};
    objects_each(collect_object, &paths);
    for (size_t i = 0; i < paths.count; i++)
        list_untried_in_file(object_name_keep(paths.items[i]), list);
    string_list_close(&paths);
}

void census_take(struct summary *summary, void (*write)(struct summary *summary))
{
    if (!live_usable()) {
        write(summary);
        return;
    }
    struct string_list never_ran = {0};
    struct string_list never_launched = {0};
    summary->launches = threads_total(COUNT_LAUNCHES);
    summary->graph_launches = threads_total(COUNT_GRAPH_LAUNCHES);
    summary->allocations = threads_total(COUNT_ALLOCATIONS);
    if (options_of_process()->targets.count)
        summary->peak_memory = blocks_peak();
    list_never_ran(&never_ran);
    if (summary->final && options_of_process()->only_objects.count)
        list_never_launched(&never_launched);
    summary->never_ran = (struct name_list){(const char *const *)never_ran.items, never_ran.count};
    summary->never_launched =
        (struct name_list){(const char *const *)never_launched.items, never_launched.count};
    write(summary);
    string_list_close(&never_ran);
    string_list_close(&never_launched);
}
