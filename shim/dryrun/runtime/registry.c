#include "shim/dryrun/runtime/registry.h"

#include <pthread.h>
#include <uthash.h>

#include "shim/dryrun/common/trouble.h"

struct binary {
    void *wrapper; /* first, as in a real handle */
    _Atomic(CUlibrary) library;
    struct symbol *symbols;
};

enum symbol_kind {
    SYMBOL_KERNEL,
    SYMBOL_VARIABLE,
    SYMBOL_MANAGED /* `host` is the program's pointer to it */
};

struct symbol {
    const void *host;
    const char *name;
    enum symbol_kind kind;
    struct binary *binary;
    struct symbol *next;
    _Atomic(CUkernel) kernel;
    /* The kernel's functions in the contexts that used it last. Under the lock. */
    struct {
        uint64_t context;
        CUfunction function;
    } loaded[8];
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct symbol *symbols;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void say_out_of_memory(void)
{
    static atomic_bool said;
    trouble_once(&said, "the dry run ran out of memory while kernels were being registered");
}

void **__cudaRegisterFatBinary(void *wrapper)
{
    struct binary *binary = calloc(1, sizeof *binary);
    if (!binary) {
        say_out_of_memory();
        return NULL;
    }
    binary->wrapper = wrapper;
    return &binary->wrapper;
}

void __cudaRegisterFatBinaryEnd(IGNORED void **handle)
{
}

/* An inline kernel is registered by every file that uses it. Any of the copies will do. */
static void add_symbol(void **handle, const void *host, const char *name, enum symbol_kind kind)
{
    struct binary *binary = (struct binary *)handle;
    struct symbol *symbol = binary ? calloc(1, sizeof *symbol) : NULL;
    bool added = false;
    if (symbol) {
        *symbol = (struct symbol){.host = host, .name = name, .kind = kind, .binary = binary};
        take_lock();
        HASH_ADD_PTR(symbols, host, symbol);
        added = symbol->hh.tbl;
        if (added) {
            symbol->next = binary->symbols;
            binary->symbols = symbol;
        }
        drop_lock();
    }
    if (!added) {
        free(symbol);
        say_out_of_memory();
    }
}

void __cudaRegisterFunction(void **handle, const char *host, IGNORED char *device, const char *name,
                            IGNORED int thread_limit, IGNORED uint3 *thread, IGNORED uint3 *block,
                            IGNORED dim3 *block_size, IGNORED dim3 *grid_size,
                            IGNORED int *warp_size)
{
    add_symbol(handle, host, name, SYMBOL_KERNEL);
}

void __cudaRegisterVar(void **handle, const char *host, IGNORED char *device, const char *name,
                       IGNORED int external, IGNORED size_t size, IGNORED int constant,
                       IGNORED int global)
{
    add_symbol(handle, host, name, SYMBOL_VARIABLE);
}

void __cudaRegisterManagedVar(void **handle, void **host, IGNORED char *device, const char *name,
                              IGNORED int external, IGNORED size_t size, IGNORED int constant,
                              IGNORED int global)
{
    add_symbol(handle, host, name, SYMBOL_MANAGED);
}

void __cudaUnregisterFatBinary(void **handle)
{
    struct binary *binary = (struct binary *)handle;
    if (!binary)
        return;
    take_lock();
    while (binary->symbols && symbols) {
        struct symbol *symbol = binary->symbols;
        binary->symbols = symbol->next;
        HASH_DEL(symbols, symbol);
        free(symbol);
    }
    drop_lock();
    if (binary->library)
        DRIVER(cuLibraryUnload, 12000, binary->library);
    free(binary);
}

static cudaError_t load(struct binary *binary)
{
    if (binary->library)
        return cudaSuccess;
    CUlibrary library, none = NULL;
    CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *on = (void *)1;
    const cudaError_t status =
        DRIVER(cuLibraryLoadData, 12000, &library, binary->wrapper, NULL, NULL, 0, &option, &on, 1);
    if (status || atomic_compare_exchange_strong(&binary->library, &none, library))
        return status;
    return DRIVER(cuLibraryUnload, 12000, library); /* another thread was first */
}

static struct symbol *find(const void *host, enum symbol_kind kind)
{
    struct symbol *symbol;
    take_lock();
    HASH_FIND_PTR(symbols, &host, symbol);
    drop_lock();
    return symbol && symbol->kind == kind ? symbol : NULL;
}

static struct symbol *search(bool (*wanted)(const struct symbol *symbol, const void *key),
                             const void *key)
{
    take_lock();
    struct symbol *symbol = symbols;
    while (symbol && !wanted(symbol, key))
        symbol = symbol->hh.next;
    drop_lock();
    return symbol;
}

cudaError_t registry_kernel(const void *host, CUkernel *kernel)
{
    struct symbol *symbol = find(host, SYMBOL_KERNEL);
    *kernel = symbol ? symbol->kernel : (CUkernel)host;
    if (!symbol || *kernel)
        return host ? cudaSuccess : cudaErrorInvalidDeviceFunction;
    const cudaError_t status =
        load(symbol->binary)
            ?: DRIVER(cuLibraryGetKernel, 12000, kernel, symbol->binary->library, symbol->name);
    if (!status)
        symbol->kernel = *kernel;
    return status;
}

cudaError_t registry_function(const void *host, CUfunction *function)
{
    struct symbol *symbol = find(host, SYMBOL_KERNEL);
    const uint64_t context = runtime_context_id();
    const size_t slot = context % COUNT_OF(symbol->loaded);
    take_lock();
    *function =
        symbol && symbol->loaded[slot].context == context ? symbol->loaded[slot].function : NULL;
    drop_lock();
    if (*function)
        return cudaSuccess;

    CUkernel kernel;
    const cudaError_t status =
        registry_kernel(host, &kernel) ?: DRIVER(cuKernelGetFunction, 12000, function, kernel);
    if (status == cudaErrorInvalidResourceHandle && !symbol)
        return cudaErrorInvalidDeviceFunction;
    if (!status && symbol) {
        take_lock();
        symbol->loaded[slot].context = context;
        symbol->loaded[slot].function = *function;
        drop_lock();
    }
    return status;
}

static bool is_kernel(const struct symbol *symbol, const void *kernel)
{
    return kernel && symbol->kernel == kernel;
}

const void *registry_host_of(CUkernel kernel)
{
    const struct symbol *symbol = search(is_kernel, kernel);
    return symbol ? symbol->host : kernel;
}

static bool is_managed_at(const struct symbol *symbol, const void *address)
{
    return address && symbol->kind == SYMBOL_MANAGED && *(void *const *)symbol->host == address;
}

static cudaError_t locate(const void *host, CUdeviceptr *address, size_t *size)
{
    const struct symbol *symbol = find(host, SYMBOL_VARIABLE) ?: search(is_managed_at, host);
    if (!symbol)
        return cudaErrorInvalidSymbol;
    return load(symbol->binary)
               ?: DRIVER(cuLibraryGetGlobal, 12000, address, size, symbol->binary->library,
                         symbol->name);
}

cudaError_t registry_variable(const void *host, size_t offset, size_t size, void **address)
{
    CUdeviceptr base;
    size_t whole;
    const cudaError_t status = locate(host, &base, &whole)
                                   ?: require(address && offset <= whole && size <= whole - offset);
    if (!status)
        *address = (void *)(uintptr_t)(base + offset);
    return status;
}

cudaError_t cudaGetSymbolAddress(void **address, const void *host)
{
    return keep_error(runtime_enter() ?: registry_variable(host, 0, 0, address));
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *host)
{
    return keep_error(runtime_enter() ?: require(size) ?: locate(host, NULL, size));
}

/* Called before the host first touches a __managed__ variable. */
char __cudaInitModule(void **handle)
{
    struct binary *binary = (struct binary *)handle;
    cudaError_t status = require(binary) ?: runtime_enter() ?: load(binary);
    for (struct symbol *symbol = status ? NULL : binary->symbols; symbol; symbol = symbol->next) {
        CUdeviceptr address;
        if (symbol->kind != SYMBOL_MANAGED)
            continue;
        status = DRIVER(cuLibraryGetManaged, 12000, &address, NULL, binary->library, symbol->name);
        if (status)
            break;
        take_lock();
        if (!*(void **)symbol->host)
            *(void **)symbol->host = (void *)(uintptr_t)address;
        drop_lock();
    }
    return (char)(keep_error(status) == cudaSuccess);
}
