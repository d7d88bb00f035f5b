#include "shim/preload/remedies/lock_table.h"

#include "policy/fallback/locks.h"
#include "shim/preload/log/log.h"
#include "shim/preload/remedies/context_work.h"

/* The driver gives a library's variable one instance in each context, and frees it with that. */
static const char table_ptx[] = ".version 8.0\n.target sm_70\n.address_size 64\n"
                                ".visible .global .align 4 .b32 " LOCK_TABLE "[4096];\n";
_Static_assert(LOCK_COUNT == 4096, "the size in table_ptx");

static _Atomic(CUlibrary) table_library; /* never unloaded */

static bool names_pointer(struct span code)
{
    return code.size &&
           memmem(code.data, code.size, LOCK_TABLE_POINTER, strlen(LOCK_TABLE_POINTER));
}

/* What the JIT linker made of lowered inputs comes back as a bare cubin. */
bool lock_table_is_needed(const struct loaded_module *module)
{
    const struct code_entry *first = module->code.entries;
    if (module->replacement.size)
        return names_pointer(text_span(&module->replacement));
    return module->code.count && !first->header.size && names_pointer(first->stored);
}

static CUresult find_table(const struct driver *driver, CUdeviceptr *table)
{
    CUlibrary kept = atomic_load(&table_library), loaded;
    if (!kept) {
        const CUresult status =
            driver->library_load(&loaded, table_ptx, NULL, NULL, 0, NULL, NULL, 0);
        if (status != CUDA_SUCCESS)
            return status;
        if (atomic_compare_exchange_strong(&table_library, &kept, loaded))
            kept = loaded;
        else
            driver->library_unload(loaded);
    }
    size_t size;
    return driver->library_variable(table, &size, kept, LOCK_TABLE);
}

/* On a stream of its own, since the program's may be busy or capturing. */
static CUresult write_pointer(const struct driver *driver, CUdeviceptr pointer, CUdeviceptr table)
{
    CUstream stream;
    CUresult status = driver->stream_create(&stream, CU_STREAM_NON_BLOCKING);
    if (status != CUDA_SUCCESS)
        return status;
    status = driver->copy_to_device(pointer, &table, sizeof table, stream);
    if (status == CUDA_SUCCESS)
        status = driver->stream_wait(stream);
    driver->stream_destroy(stream);
    return status;
}

struct sharing {
    const struct driver *driver;
    const struct kernel_state *kernel;
    struct error why;
};

/* Each thread does this before its own launch, and all write the same value. */
static bool share(void *argument)
{
    struct sharing *sharing = argument;
    const struct driver *driver = sharing->driver;
    CUfunction function;
    CUmodule module;
    CUdeviceptr pointer, table = 0;
    size_t size;
    /* The launch will fail too, or this device runs the original, or the linker kept no lock. */
    if (kernel_state_function(driver, sharing->kernel, &function) != CUDA_SUCCESS ||
        driver->function_module(&module, function) != CUDA_SUCCESS ||
        driver->module_variable(&pointer, &size, module, LOCK_TABLE_POINTER) != CUDA_SUCCESS)
        return true;
    return context_work_answered(driver, find_table(driver, &table), "asked for the shared table",
                                 &sharing->why) &&
           context_work_answered(driver, write_pointer(driver, pointer, table), "given its address",
                                 &sharing->why);
}

void lock_table_share(const struct process_state *process, struct kernel_state *kernel,
                      CUstream stream)
{
    struct sharing sharing = {.driver = &process->driver, .kernel = kernel};
    CUcontext context = context_of_stream(sharing.driver, stream);
    if (!context || context == kernel->shares_locks_in)
        return;
    kernel->shares_locks_in = context;
    if (!context_work(sharing.driver, context, share, &sharing, &sharing.why))
        log_trouble("a module in %s keeps its own locks, so its 128-bit atomics do not hold "
                    "against those of other modules: %s",
                    loaded_module_name(kernel->info.module), sharing.why.message);
}
