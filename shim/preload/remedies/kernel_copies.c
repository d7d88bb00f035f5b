#include "shim/preload/remedies/kernel_copies.h"

#include <stdlib.h>

#include "policy/code/module_read.h"
#include "policy/code/relocatable.h"
#include "policy/device/image_choice.h"
#include "policy/repair/kernel_ptx.h"
#include "shim/preload/base/generation.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/cache/kernel_estimates.h"
#include "shim/preload/remedies/context_work.h"

/* With a device, it names an answer of kernel_copies_possible(). It has no padding. */
struct copy_key {
    const struct loaded_kernel *kernel;
    const struct device *device;
    unsigned long long context_id; /* a context's handle may be used again, but not this */
    int32_t max_registers;
    int32_t is_split;
};

struct copy {
    struct copy_key key;
    struct loaded_module *module; /* held */
    CUcontext context;
    bool works;
    struct error why;
    struct text image; /* the driver may read it until the library is unloaded */
    CUlibrary library;
    CUfunction original, function;
    _Atomic uint64_t attribute_changes; /* the original's, when they were last copied */
    struct copy *next;                  /* among those to be freed */
    UT_hash_handle hh;
};

static struct copy *copies; /* under the registry lock */

static struct copy *find_locked(const struct copy_key *key)
{
    struct copy *found;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): every byte is set */
    HASH_FIND(hh, copies, key, sizeof *key, found);
    return found;
}

static void copy_free(struct copy *copy)
{
    if (copy->library)
        process_get()->driver.library_unload(copy->library);
    text_close(&copy->image);
    loaded_module_release(copy->module);
    free(copy);
}

static struct copy *copy_new(const struct copy_key *key, CUcontext context)
{
    struct copy *copy = calloc(1, sizeof *copy);
    if (copy) {
        copy->key = *key;
        copy->module = loaded_module_hold(key->kernel->module);
        copy->context = context;
    }
    return copy;
}

/* Racing threads each make one, so that none waits on another; the first to finish is kept. */
static struct copy *keep(struct copy *made)
{
    registry_lock();
    struct copy *kept = find_locked(&made->key);
    if (!kept) {
        HASH_ADD(hh, copies, key, sizeof made->key, made);
        kept = made->hh.tbl ? made : NULL;
    }
    registry_unlock();
    if (kept != made)
        copy_free(made);
    return kept;
}

static bool find_ptx(const struct process_state *process, const struct kernel_state *kernel,
                     size_t index, struct kernel_ptx *ptx, struct error *why)
{
    const struct loaded_module *module = kernel->info.module;
    const struct code_entry *entry = kernel->code[index].entry;
    if (module->vendor)
        return error_set(why, "it is a kernel of one of NVIDIA's libraries");
    if (kernel->is_in_background)
        return kernel_ptx_take(kernel_estimates_ptx(process, kernel, index),
                               kernel->info.kernel->symbol, ptx, why);
    /* On that device, the program would compile the same source again. */
    if (!entry && module->compiled_at_run_time)
        index = JUDGED_RUNNING;
    return kernel_ptx_find(&module->code,
                           kernel->code[index].kernel ? kernel->code[index].entry : NULL,
                           judged_device_at(process, kernel->device, index).device,
                           kernel->info.kernel->symbol, ptx, why);
}

static bool try_writing(const struct process_state *process, const struct kernel_state *kernel,
                        size_t index, struct copy *answer)
{
    const bool is_split = answer->key.is_split;
    const struct copy_request request = {kernel->info.kernel->symbol, is_split, !is_split,
                                         .max_registers = REGISTERS_PER_THREAD};
    struct kernel_ptx ptx = {0};
    struct text scratch = {0};
    bool works = find_ptx(process, kernel, index, &ptx, &answer->why);
    const int32_t built_for =
        kernel->code[index].entry ? ptx.target.arch : answer->key.device->arch;
    works = works && (!is_split || kernel_ptx_takes_large_grid(&ptx, built_for, &answer->why)) &&
            kernel_copy_write(ptx.text, &request, &scratch, &answer->why);
    text_close(&scratch);
    kernel_ptx_close(&ptx);
    return works;
}

bool kernel_copies_possible(const struct process_state *process, const struct kernel_state *kernel,
                            size_t index, enum repair_id repair, struct error *why)
{
    const struct copy_key key = {kernel->info.kernel,
                                 judged_device_at(process, kernel->device, index).device,
                                 .is_split = repair == REPAIR_GRID_TOO_LARGE};
    registry_lock();
    struct copy *answer = find_locked(&key);
    bool works = answer && answer->works;
    if (answer)
        *why = answer->why;
    registry_unlock();
    if (answer)
        return works;
    if (kernel->is_in_background) { /* the module may be gone, and nothing would drop the answer */
        struct copy unkept = {.key = key};
        works = try_writing(process, kernel, index, &unkept);
        *why = unkept.why;
        return works;
    }
    if (!(answer = copy_new(&key, process_current_context(process))))
        return error_set(why, "out of memory");
    works = answer->works = try_writing(process, kernel, index, answer);
    *why = answer->why;
    keep(answer);
    return works;
}

struct build {
    const struct process_state *process;
    const struct kernel_state *kernel;
    struct copy_request request;
    struct copy *copy;
    CUmodule module; /* the original's */
};

static bool answered(const struct build *build, CUresult status, const char *what)
{
    return context_work_answered(&build->process->driver, status, what, &build->copy->why);
}

static bool is_managed_memory(const struct driver *driver, CUdeviceptr address)
{
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_IS_MANAGED;
    unsigned int is_managed = 0;
    void *answer = &is_managed;
    return driver->pointer_attributes(1, &asked, &answer, address) == CUDA_SUCCESS && is_managed;
}

/* For a managed variable, only the memory that the host also uses will do. */
static bool locate(void *context, const char *symbol, bool is_managed, uint64_t *address)
{
    const struct build *build = context;
    CUdeviceptr found = 0;
    size_t size;
    const CUresult status =
        build->process->driver.module_variable(&found, &size, build->module, symbol);
    *address = found;
    return status == CUDA_SUCCESS &&
           (!is_managed || is_managed_memory(&build->process->driver, found));
}

/* Where --fallback has rewritten the kernel, that is the one to copy. */
static bool write_image(struct build *build)
{
    const struct kernel_state *kernel = build->kernel;
    const struct device *device = &build->process->gpus[kernel->device].real;
    const char *replacement = kernel->info.module->replacement.data;
    struct error *why = &build->copy->why;
    struct code_module lowered = {0};
    struct kernel_ptx ptx = {0};
    bool fine;
    if (kernel_state_case(build->process, kernel, JUDGED_RUNNING).is_lowered)
        fine = module_open(module_bytes_at(replacement), &lowered, why) &&
               (relocatable_add_ptx(replacement, &lowered) || error_set(why, "out of memory")) &&
               kernel_ptx_find(&lowered, image_choose(&lowered, device).entry, device,
                               build->request.symbol, &ptx, why);
    else
        fine = find_ptx(build->process, kernel, JUDGED_RUNNING, &ptx, why);
    fine = fine && kernel_ptx_copy(&ptx, &build->request, &build->copy->image, why);
    kernel_ptx_close(&ptx);
    module_close(&lowered);
    return fine;
}

static bool load(void *argument)
{
    struct build *build = argument;
    const struct driver *driver = &build->process->driver;
    struct copy *copy = build->copy;
    CUkernel kernel = NULL;
    CUresult status = kernel_state_function(driver, build->kernel, &copy->original);
    if (status == CUDA_SUCCESS)
        status = driver->function_module(&build->module, copy->original);
    if (!answered(build, status, "asked for the kernel's module") || !write_image(build))
        return false;
    status = driver->library_load(&copy->library, copy->image.data, NULL, NULL, 0, NULL, NULL, 0);
    if (status != CUDA_SUCCESS)
        copy->library = NULL;
    if (status == CUDA_SUCCESS)
        status = driver->library_kernel(&kernel, copy->library, build->request.symbol);
    if (status == CUDA_SUCCESS)
        status = driver->kernel_function(&copy->function, kernel);
    if (!answered(build, status, "given a copy of the kernel"))
        return false;
    int registers = 0;
    driver->function_attribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, copy->function);
    return registers <= build->request.max_registers ||
           error_set(&copy->why, "a copy of the kernel takes %d registers", registers);
}

/* Two threads may do this at once. They then set the same values. */
static void copy_attributes(const struct driver *driver, struct copy *copy)
{
    static const CUfunction_attribute attributes[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT};
    uint64_t changes;
    do {
        changes = copy->key.kernel->attribute_changes;
        for (size_t i = 0; i < COUNT_OF(attributes); i++) {
            int value;
            if (driver->function_attribute(&value, attributes[i], copy->original) == CUDA_SUCCESS)
                driver->function_set_attribute(copy->function, attributes[i], value);
        }
        copy->attribute_changes = changes;
    } while (changes != copy->key.kernel->attribute_changes);
}

static struct copy *make(const struct process_state *process, const struct kernel_state *kernel,
                         const struct copy_key *key, CUcontext context,
                         const struct copy_request *wanted)
{
    struct build build = {process, kernel, *wanted, copy_new(key, context), NULL};
    if (!build.copy)
        return NULL;
    build.request.locate = locate;
    build.request.context = &build;
    build.copy->works = context_work(&process->driver, context, load, &build, &build.copy->why);
    if (build.copy->works)
        copy_attributes(&process->driver, build.copy);
    return keep(build.copy);
}

/* The copy is used outside the lock: a program must not unload a kernel while it launches it. */
CUfunction kernel_copies_get(const struct process_state *process, const struct kernel_state *kernel,
                             CUcontext context, const struct copy_request *wanted,
                             struct error *why)
{
    const struct driver *driver = &process->driver;
    struct copy_key key = {kernel->info.kernel, .max_registers = (int32_t)wanted->max_registers,
                           .is_split = wanted->is_split};
    if (!context || driver->context_id(context, &key.context_id) != CUDA_SUCCESS) {
        error_write(why, "the driver would not name the stream's context");
        return NULL;
    }
    registry_lock();
    struct copy *copy = find_locked(&key);
    registry_unlock();
    if (!copy)
        copy = make(process, kernel, &key, context, wanted);
    if (!copy || !copy->works) {
        error_write(why, "%s", copy ? copy->why.message : "out of memory");
        return NULL;
    }
    if (copy->attribute_changes != key.kernel->attribute_changes)
        copy_attributes(driver, copy);
    return copy->function;
}

void kernel_copies_drop(const struct loaded_module *module, CUcontext context)
{
    struct copy *removed = NULL;
    struct copy *copy, *next;
    registry_lock();
    HASH_ITER (hh, copies, copy, next) {
        if (module ? copy->module != module : copy->context != context)
            continue;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds it */
        HASH_DEL(copies, copy);
        copy->next = removed;
        removed = copy;
    }
    registry_unlock();
    if (removed)
        caches_invalidate();
    for (; removed; removed = next) {
        next = removed->next;
        copy_free(removed);
    }
}
