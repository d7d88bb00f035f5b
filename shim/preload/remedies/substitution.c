#include "shim/preload/remedies/substitution.h"

#include <stdio.h>

#include "policy/code/image_read.h"
#include "policy/device/image_choice.h"
#include "policy/fallback/substitute.h"
#include "shim/common/filter/filter.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/log/log.h"

/* A substitute's file, loaded once and never unloaded. */
struct source {
    const struct substitution *rule;
    struct loaded_module *module;
    CUlibrary library;
    struct source *next;
};

static struct source *sources;

static const struct substitution *rule_for(const struct options *options, const char *symbol)
{
    const struct substitution *found = NULL;
    struct text name = {0};
    record_demangle(&name, symbol);
    for (size_t i = 0; !found && i < options->substitution_count; i++) {
        if (filter_kernel_matches(options->substitutions[i].glob, symbol, text_string(&name)))
            found = &options->substitutions[i];
    }
    text_close(&name);
    return found;
}

static bool read_whole(const struct loaded_module *module, int32_t arch, struct code_image *image,
                       struct error *error)
{
    const struct code_entry *entry = loaded_module_any_entry(module, arch);
    return entry ? image_read(entry, READ_VARIABLES, image, error)
                 : error_set(error, "the code in %s cannot be read", loaded_module_name(module));
}

bool substitution_prepare(const struct process_state *process, struct loaded_module *module)
{
    for (int32_t i = 0; i < process->gpu_count; i++) {
        if (image_choose(&module->code, &process->gpus[i].real).outcome <= CHOICE_PTX)
            return false;
    }
    struct code_image image;
    if (!process->options->substitution_count ||
        !read_whole(module, process->gpus->real.arch, &image, NULL))
        return false;
    for (size_t i = 0; i < image.kernel_count && !module->replacement.size; i++) {
        if (rule_for(process->options, image.kernels[i].symbol))
            substitute_write_hollow(&image, &module->replacement);
    }
    image_close(&image);
    if (module->replacement.failed)
        text_close(&module->replacement);
    return module->replacement.size > 0;
}

static const struct source *find_source(const struct substitution *rule)
{
    registry_lock();
    const struct source *source = sources;
    while (source && source->rule != rule)
        source = source->next;
    registry_unlock();
    return source;
}

/* Two threads may each load it; both copies work, and the later one is used from then on. */
static const struct source *load_source(const struct process_state *process,
                                        const struct substitution *rule, struct error *error)
{
    struct source *source = calloc(1, sizeof *source);
    struct loaded_module *module = source ? loaded_module_open_file(rule->file, NULL) : NULL;
    CUresult status = CUDA_ERROR_INVALID_IMAGE;
    if (module && module->code.count)
        status = process->driver.library_load(&source->library, module->copy.data, NULL, NULL, 0,
                                              NULL, NULL, 0);
    if (status != CUDA_SUCCESS) {
        error_write(error, "it could not be loaded (%s)",
                    driver_error_name(&process->driver, (int32_t)status));
        loaded_module_release(module);
        free(source);
        return NULL;
    }
    source->rule = rule;
    source->module = module;
    registry_lock();
    source->next = sources;
    sources = source;
    registry_unlock();
    return source;
}

static const struct code_kernel *choose(const struct code_image *image,
                                        const struct substitution *rule, const char *symbol,
                                        struct error *error)
{
    const struct code_kernel *found = image_kernel(image, rule->kernel ? rule->kernel : symbol);
    struct text name = {0};
    for (size_t i = 0; !found && rule->kernel && i < image->kernel_count; i++) {
        text_clear(&name);
        record_demangle(&name, image->kernels[i].symbol);
        if (filter_kernel_matches(rule->kernel, image->kernels[i].symbol, text_string(&name)))
            found = &image->kernels[i];
    }
    text_close(&name);
    if (!found && !rule->kernel && image->kernel_count == 1)
        found = image->kernels;
    if (!found && rule->kernel)
        error_write(error, "it has no kernel %s", rule->kernel);
    else if (!found)
        error_write(error, "it has %zu kernels; name one with FILE:KERNEL", image->kernel_count);
    return found;
}

/* The substitute kernel, if it can stand in for `original`. */
static struct loaded_kernel *match(const struct process_state *process, const struct source *source,
                                   const struct code_image *image,
                                   const struct code_kernel *original, struct error *error)
{
    struct code_image own;
    if (!read_whole(source->module, process->gpus->real.arch, &own, error))
        return NULL;
    const struct code_kernel *chosen = choose(&own, source->rule, original->symbol, error);
    struct loaded_kernel *kernel = NULL;
    if (chosen && substitute_fits(image, original, &own, chosen, error))
        kernel = loaded_module_kernel(source->module, chosen->symbol);
    image_close(&own);
    return kernel;
}

static bool get_handle(const struct process_state *process, const struct source *source,
                       struct handle_info info, void **handle, struct error *error)
{
    CUkernel kernel = NULL;
    CUfunction function = NULL;
    const bool per_context = info.kind == HANDLE_FUNCTION;
    CUresult status = process->driver.library_kernel(&kernel, source->library, info.kernel->symbol);
    if (status == CUDA_SUCCESS && per_context)
        status = process->driver.kernel_function(&function, kernel);
    if (status != CUDA_SUCCESS)
        return error_set(error, "the driver could not load it (%s)",
                         driver_error_name(&process->driver, (int32_t)status));
    *handle = per_context ? (void *)function : (void *)kernel;
    handles_add(*handle, info, per_context ? process_current_context(process) : NULL);
    return true;
}

static void announce(struct loaded_module *module, const char *symbol,
                     const struct loaded_kernel *substitute)
{
    struct loaded_kernel *kernel = loaded_module_kernel(module, symbol);
    if (kernel && atomic_exchange(&kernel->announced, true))
        return;
    struct text message = {0};
    text_puts(&message, "handed out ");
    record_demangle(&message, substitute->symbol);
    text_printf(&message, " from %s in its place", loaded_module_name(substitute->module));
    log_event(&(struct event){.action = "substitute",
                              .symbol = symbol,
                              .object = module->object,
                              .message = text_string(&message)});
    text_close(&message);
}

static bool substitute(const struct process_state *process, const struct substitution *rule,
                       struct handle_info original, const char *symbol, void **handle,
                       struct error *error)
{
    struct code_image image;
    if (!read_whole(original.module, process->gpus->real.arch, &image, error))
        return false;
    const struct code_kernel *code = image_kernel(&image, symbol);
    const struct source *source = code ? find_source(rule) : NULL;
    if (!code)
        error_write(error, "the original's parameters are not known");
    else if (!source)
        source = load_source(process, rule, error);
    struct loaded_kernel *kernel = source ? match(process, source, &image, code, error) : NULL;
    image_close(&image);
    if (!kernel ||
        !get_handle(process, source, (struct handle_info){original.kind, kernel->module, kernel},
                    handle, error))
        return false;
    announce(original.module, symbol, kernel);
    return true;
}

bool substitution_hand_out(const struct process_state *process, struct handle_info original,
                           const char *symbol, void **handle)
{
    const struct substitution *rule =
        process->options->substitution_count ? rule_for(process->options, symbol) : NULL;
    if (!rule)
        return false;
    struct error error = {"out of memory"};
    if (substitute(process, rule, original, symbol, handle, &error))
        return true;
    log_trouble("%s was refused as a substitute for %s: %s", rule->file, symbol, error.message);
    return false;
}
