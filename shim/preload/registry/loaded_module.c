#include "shim/preload/registry/loaded_module.h"

#include <sys/mman.h>

#include "policy/base/table.h"
#include "policy/base/vendor.h"
#include "policy/code/elf/cubin_source.h"
#include "policy/code/image_read.h"
#include "policy/code/module_read.h"
#include "policy/code/ptx/ptx.h"
#include "policy/code/relocatable.h"
#include "policy/device/image_choice.h"
#include "shim/common/system/file.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/object_names.h"

/* The most that copies of modules may take together. Past it, their code goes unread. */
static const size_t copy_budget = (size_t)256 << 20;
static _Atomic size_t copied;

/* Cached in place of an image that is unreadable, or not worth reading. */
static struct code_image no_image;

const char *loaded_module_name(const struct loaded_module *module)
{
    return module->object ? module->object : "the program";
}

static struct loaded_module *module_new(const char *object, const void *caller)
{
    struct loaded_module *module = calloc(1, sizeof *module);
    if (!module)
        return NULL;
    module->references = 1;
    module->object = object ? object : object_name_at(caller);
    module->vendor = vendor_library(module->object) && !vendor_runtime_or_driver(module->object);
    return module;
}

static bool take_copy(struct loaded_module *module, struct span bytes, struct error *error)
{
    if (atomic_load(&copied) + bytes.size > copy_budget)
        return error_set(error, "modules made at run time already take %s",
                         words_size(copy_budget).text);
    text_append(&module->copy, bytes.data, bytes.size);
    atomic_fetch_add(&copied, module->copy.size);
    return !module->copy.failed || error_set(error, "out of memory");
}

/* `wrapper` is the program's own pointer to bytes that stay where they are, or NULL. */
static void read_headers(struct loaded_module *module, struct span bytes, bool stays,
                         const void *wrapper)
{
    struct error error;
    if (!stays && module->vendor)
        return;
    if (!stays && take_copy(module, bytes, &error)) {
        bytes = text_span(&module->copy);
        stays = true;
    }
    if (!stays || !module_open(bytes, &module->code, &error)) {
        module->code = (struct code_module){0};
        if (!module->vendor)
            log_trouble("the code of a module in %s went unchecked: %s", loaded_module_name(module),
                        error.message);
        return;
    }
    if (relocatable_add_ptx(wrapper, &module->code))
        module->images = calloc(module->code.count + 1, sizeof *module->images);
    if (!module->images) {
        module_close(&module->code);
        module->code = (struct code_module){0};
        log_trouble("the code of a module in %s went unchecked: out of memory",
                    loaded_module_name(module));
    }
    module->compiled_at_run_time = module->copy.size > 0 && module->code.count == 1;
    struct cubin cubin;
    if (module->compiled_at_run_time && cubin_open(bytes, &cubin, NULL) &&
        !cubin_source_place(&cubin, &module->source))
        text_close(&module->source);
}

struct loaded_module *loaded_module_open(const void *image, const void *caller)
{
    const struct span bytes = image ? module_bytes_at(image) : (struct span){0};
    const char *home = bytes.size ? object_name_at(bytes.data) : NULL;
    struct loaded_module *module = module_new(home, caller);
    /* A runtime unloads its modules before their library is closed. Other callers may not. */
    const bool is_wrapped = bytes.data != image;
    if (module && image)
        read_headers(module, bytes, home && (is_wrapped || object_is_permanent(bytes.data)),
                     home && !module->vendor ? image : NULL);
    if (module && home)
        module->compiled_at_run_time = false;
    return module;
}

struct loaded_module *loaded_module_open_file(const char *path, const void *caller)
{
    struct loaded_module *module = module_new(object_name_keep(path), caller);
    struct file file;
    struct error error;
    if (!module)
        return NULL;
    module->vendor = object_is_vendor(caller);
    if (file_open(path, &file, &error))
        read_headers(module, file.bytes, false, NULL);
    else
        log_trouble("the code of a module went unchecked: %s", error.message);
    file_close(&file);
    return module;
}

struct loaded_module *loaded_module_hold(struct loaded_module *module)
{
    atomic_fetch_add(&module->references, 1);
    return module;
}

static void image_free(struct code_image *image)
{
    if (image && image != &no_image) {
        image_close(image);
        free(image);
    }
}

static void kernel_free(struct loaded_kernel *kernel)
{
    free(kernel->estimates);
    free(kernel->setter);
    text_close(&kernel->first_site);
    free(kernel);
}

void loaded_module_release(struct loaded_module *module)
{
    if (!module || atomic_fetch_sub(&module->references, 1) > 1)
        return;
    TABLE_CLOSE(module->kernels, kernel_free);
    for (size_t i = 0; i < module->code.count; i++)
        image_free(module->images[i]);
    image_free(module->fault_image);
    free((void *)module->images);
    module_close(&module->code);
    atomic_fetch_sub(&copied, module->copy.size);
    text_close(&module->copy);
    text_close(&module->source);
    text_close(&module->replacement);
    fallback_close(&module->lowered);
    free(module);
}

struct loaded_kernel *loaded_module_kernel(struct loaded_module *module, const char *symbol)
{
    const size_t length = strlen(symbol);
    struct loaded_kernel *kernel;
    registry_lock();
    HASH_FIND(hh, module->kernels, symbol, length, kernel);
    if (!kernel && (kernel = calloc(1, sizeof *kernel + length + 1))) {
        kernel->module = module;
        kernel->last_limit = UNKNOWN;
        for (size_t i = 0; i < REPAIR_COUNT; i++)
            kernel->repair_logged[i] = UNKNOWN;
        kernel->least_y = kernel->least_z = UINT32_MAX;
        memcpy(kernel->symbol, symbol, length + 1);
        HASH_ADD_KEYPTR(hh, module->kernels, kernel->symbol, length, kernel);
        if (!kernel->hh.tbl) {
            free(kernel);
            kernel = NULL;
        }
    }
    registry_unlock();
    return kernel;
}

/*
 * A buffer to unpack a large image into, or NULL. With malloc(), page faults would be half of the
 * work, and free() would raise glibc's mmap threshold for the whole program.
 */
static void *map_buffer(const struct code_entry *entry)
{
    if (entry->codec == CODEC_NONE || entry->size < (128 << 10) || entry->size > (32 << 20))
        return NULL;
    void *buffer = mmap(NULL, entry->size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

static struct code_image *read_image(const struct loaded_module *module,
                                     const struct code_entry *entry, bool only_if_faulty)
{
    struct error error = {"out of memory"};
    struct text scratch = {0};
    struct span plain;
    struct code_image *image = NULL;
    void *buffer = map_buffer(entry);
    bool ok = buffer ? module_unpack_into(entry, buffer, &plain, &error)
                     : module_unpack(entry, &scratch, &plain, &error);
    if (ok && (!only_if_faulty || ptx_may_have_faults(plain))) {
        image = malloc(sizeof *image);
        ok = image && image_read_plain(entry, plain, READ_BEHAVIOUR, image, &error);
    }
    text_close(&scratch);
    if (buffer)
        munmap(buffer, entry->size);
    if (ok)
        return image ? image : &no_image;
    free(image);
    log_trouble("the %s code of a module in %s went unchecked: %s",
                code_target_name(entry->target).text, loaded_module_name(module), error.message);
    return &no_image;
}

/* Racing threads each read it, so that none waits on another; the first to finish is kept. */
static const struct code_image *cached(_Atomic(struct code_image *) *place,
                                       const struct loaded_module *module,
                                       const struct code_entry *entry, bool only_if_faulty)
{
    struct code_image *image = atomic_load(place);
    if (!image) {
        struct code_image *read = read_image(module, entry, only_if_faulty);
        if (atomic_compare_exchange_strong(place, &image, read))
            image = read;
        else
            image_free(read);
    }
    return image == &no_image ? NULL : image;
}

const struct code_image *loaded_module_image(struct loaded_module *module,
                                             const struct code_entry *entry)
{
    return entry ? cached(&module->images[entry - module->code.entries], module, entry, false)
                 : NULL;
}

/* NVIDIA's libraries choose their own kernels, and their images are large: those are not read. */
static const struct code_image *image_for_judge(void *context, const struct code_entry *entry)
{
    struct loaded_module *module = context;
    return module->vendor ? NULL : loaded_module_image(module, entry);
}

struct kernel_case loaded_module_case(struct loaded_module *module, const struct device *device,
                                      const char *symbol, enum kernel_evidence evidence)
{
    struct kernel_case about = {
        .source = {.module = &module->code, .image = image_for_judge, .image_context = module},
        .device = device,
        .symbol = symbol,
        .evidence = evidence,
        .compiled_at_run_time = module->compiled_at_run_time};
    if (!module->lowered.kernel_count)
        return about;
    if (evidence == KERNEL_LOADED) {
        about.is_lowered =
            module->lowered_for_all || image_choose(&module->code, device).outcome > CHOICE_PTX;
    } else if (evidence == KERNEL_REFUSED && symbol) {
        const struct fallback_kernel *lowered = fallback_kernel(&module->lowered, symbol);
        about.not_lowered = lowered && lowered->refused[0] ? lowered->refused : NULL;
    }
    return about;
}

const struct code_kernel *loaded_module_find(struct loaded_module *module,
                                             const struct code_entry *entry, const char *symbol)
{
    const struct code_image *image = loaded_module_image(module, entry);
    return image ? image_kernel(image, symbol) : NULL;
}

const struct code_kernel *loaded_module_ptx_with_faults(struct loaded_module *module, int32_t arch,
                                                        const char *symbol)
{
    const struct code_entry *entry = fallback_source(&module->code, arch);
    const struct code_image *image =
        entry ? cached(&module->fault_image, module, entry, true) : NULL;
    return image ? image_kernel(image, symbol) : NULL;
}

const struct code_entry *loaded_module_any_entry(const struct loaded_module *module, int32_t arch)
{
    const struct code_entry *entry = fallback_source(&module->code, arch);
    for (size_t i = 0; !entry && i < module->code.count; i++) {
        if (module->code.entries[i].kind == CODE_CUBIN)
            entry = &module->code.entries[i];
    }
    return entry;
}
