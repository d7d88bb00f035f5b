#include "shim/preload/registry/kernel_history.h"

#include <uthash.h>

#include "policy/base/hash.h"
#include "policy/code/image_read.h"
#include "shim/common/binary/elf_copy.h"
#include "shim/common/filter/filter.h"
#include "shim/common/options/string_list.h"
#include "shim/common/system/objects.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/object_names.h"

enum {
    MOST_KERNELS = 1 << 18
};

/* Kernels that run are many and their names long, so only a hash of those is kept. */
struct tried {
    uint64_t hash;
    char *symbol; /* while it has never run */
    const char *object;
    UT_hash_handle hh;
};

static struct tried *kernels;

static uint64_t hash_of(const char *symbol, const char *object)
{
    uint64_t hash = HASH_START ^ (uintptr_t)object;
    hash_mix(&hash, symbol, strlen(symbol));
    return hash;
}

static struct tried *find(uint64_t hash)
{
    struct tried *kernel;
    HASH_FIND(hh, kernels, &hash, sizeof hash, kernel);
    return kernel;
}

static bool add(uint64_t hash, const char *never_ran, const char *object)
{
    struct tried *kernel = HASH_COUNT(kernels) < MOST_KERNELS ? calloc(1, sizeof *kernel) : NULL;
    if (!kernel)
        return false;
    kernel->hash = hash;
    kernel->object = object;
    if (!never_ran || (kernel->symbol = strdup(never_ran)))
        HASH_ADD(hh, kernels, hash, sizeof hash, kernel);
    if (kernel->hh.tbl)
        return true;
    free(kernel->symbol);
    free(kernel);
    return false;
}

void kernel_history_note(const char *symbol, const char *object, bool ran)
{
    const uint64_t hash = hash_of(symbol, object);
    registry_lock();
    struct tried *kernel = find(hash);
    const bool noted = kernel || add(hash, ran ? NULL : symbol, object);
    if (kernel && ran) {
        free(kernel->symbol);
        kernel->symbol = NULL;
    }
    registry_unlock();
    if (!noted)
        log_unchecked("whether some kernels ever ran: there were too many to remember");
}

void kernel_history_never_ran(struct string_list *list)
{
    const struct options *options = options_of_process();
    registry_lock();
    for (const struct tried *kernel = kernels; kernel; kernel = kernel->hh.next) {
        if (kernel->symbol && filter_wants_object(options, kernel->object))
            string_list_add(list, kernel->symbol);
    }
    registry_unlock();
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
    registry_lock();
    for (size_t i = 0; i < image.kernel_count; i++) {
        if (!find(hash_of(image.kernels[i].symbol, object)))
            string_list_add(list, image.kernels[i].symbol);
    }
    registry_unlock();
    image_close(&image);
}

/* From the file, since the runtime never loads a module whose kernels nobody launches. */
static void list_untried_in_file(const char *object, struct string_list *list)
{
    struct elf_copy copy = {0};
    struct host_file host;
    struct host_find found;
    if (object && elf_copy_open(object, &copy, NULL) && elf_copy_walk(&copy, &host, NULL)) {
        for (enum host_step step; (step = elf_copy_next(&copy, &host, &found)) != HOST_END;) {
            if (step != HOST_MODULE)
                continue;
            if (found.place != PLACE_LINK_INPUT)
                list_untried(&found.module, object, list);
            module_close(&found.module);
        }
    }
    elf_copy_close(&copy);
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

void kernel_history_never_launched(struct string_list *list)
{
    struct string_list paths = {0};
    objects_each(collect_object, &paths);
    for (size_t i = 0; i < paths.count; i++)
        list_untried_in_file(object_name_keep(paths.items[i]), list);
    string_list_close(&paths);
}
