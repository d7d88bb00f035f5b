#include "shim/dryrun/runtime/state.h"

#include <dlfcn.h>

#include "shim/dryrun/common/per_thread.h"
#include "shim/dryrun/common/status.h"
#include "shim/dryrun/common/trouble.h"

enum {
    NOT_TRIED = -1,
    PER_THREAD_SINCE = 7000,
    /* A program does not say which minor version it was built with. */
    RUNTIME_VERSION = RUNTIME_MAJOR == 12 ? 12040 : 13000
};

static _Atomic(PFN_cuGetProcAddress_v12000) resolver;
static atomic_int start_status = NOT_TRIED;
static _Atomic(CUcontext) primaries[MOST_DEVICES];

_Thread_local cudaError_t last_error;
static _Thread_local int thread_device;
static _Thread_local unsigned long long context_id;

static CUresult no_driver(void)
{
    return (CUresult)cudaErrorInsufficientDriver;
}

static CUresult old_driver(void)
{
    return (CUresult)cudaErrorCallRequiresNewerDriver;
}

/* Threads that race here find the same addresses. */
void *driver_address(struct driver_call *call)
{
    void *address = call->addresses[per_thread_stream];
    if (address)
        return address;
    if (!resolver) {
        void *driver = dlopen("libcuda.so.1", RTLD_NOW);
        void *found = driver ? dlsym(driver, "cuGetProcAddress_v2") : NULL;
        if (!found)
            return (void *)no_driver;
        resolver = (PFN_cuGetProcAddress_v12000)found;
    }
    const int version = (int)max64(call->version, per_thread_stream ? PER_THREAD_SINCE : 0);
    const cuuint64_t flags = per_thread_stream ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                               : CU_GET_PROC_ADDRESS_DEFAULT;
    int newest = INT32_MAX;
    /* An older driver would answer with an older signature. */
    if (call->version > RUNTIME_MAJOR * 1000)
        cudaDriverGetVersion(&newest);
    CUdriverProcAddressQueryResult outcome;
    if (version > newest || resolver(call->name, &address, version, flags, &outcome) || !address)
        address = (void *)old_driver;
    call->addresses[per_thread_stream] = address;
    return address;
}

cudaError_t runtime_start(void)
{
    if (start_status == NOT_TRIED) {
        int version = 0;
        DRIVER(cuDriverGetVersion, 2020, &version);
        start_status = (int)(version < RUNTIME_MAJOR * 1000 ? cudaErrorInsufficientDriver
                                                            : DRIVER(cuInit, 2000, 0));
    }
    return (cudaError_t)start_status;
}

/* The runtime holds one reference. A context that was reset needs another retain to work again. */
static cudaError_t primary_of(int device, CUcontext *context)
{
    if (device < 0 || device >= MOST_DEVICES)
        return cudaErrorInvalidDevice;
    unsigned long long id;
    *context = primaries[device];
    if (*context && !DRIVER(cuCtxGetId, 12000, *context, &id))
        return cudaSuccess;
    const cudaError_t status = DRIVER(cuDevicePrimaryCtxRetain, 7000, context, device);
    if (status || !atomic_exchange(&primaries[device], *context))
        return status;
    return DRIVER(cuDevicePrimaryCtxRelease, 11000, device);
}

static cudaError_t use_device(int device)
{
    CUcontext context;
    const cudaError_t status = primary_of(device, &context)
                                   ?: DRIVER(cuCtxSetCurrent, 4000, context)
                                   ?: DRIVER(cuCtxGetId, 12000, context, &context_id);
    if (!status)
        thread_device = device;
    return status;
}

/* The device of a thread that has no context, or a primary one that was reset. */
static cudaError_t find_idle_device(int *device)
{
    CUcontext current;
    const cudaError_t status = DRIVER(cuCtxGetCurrent, 4000, &current);
    *device = thread_device;
    if (status || !current)
        return status;
    for (*device = 0; *device < MOST_DEVICES; ++*device)
        if (primaries[*device] == current)
            return cudaSuccess;
    return cudaErrorContextIsDestroyed;
}

cudaError_t runtime_enter(void)
{
    const cudaError_t status = runtime_start();
    if (status || !DRIVER(cuCtxGetId, 12000, NULL, &context_id))
        return status;
    int device;
    return find_idle_device(&device) ?: use_device(device);
}

uint64_t runtime_context_id(void)
{
    return context_id;
}

int32_t answer_unmodelled(atomic_bool *said, const char *call)
{
    return (int32_t)keep_error((cudaError_t)trouble_unmodelled(said, call));
}

cudaError_t cudaPeekAtLastError(void)
{
    return runtime_start() ?: last_error;
}

cudaError_t cudaGetLastError(void)
{
    const cudaError_t status = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return status;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return status_name((int32_t)error) ?: "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error)
{
    return status_text((int32_t)error) ?: "unrecognized error code";
}

cudaError_t cudaDriverGetVersion(int *version)
{
    if (version && DRIVER(cuDriverGetVersion, 2020, version))
        *version = 0;
    return keep_error(require(version));
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    if (version)
        *version = RUNTIME_VERSION;
    return keep_error(require(version));
}

cudaError_t cudaSetDevice(int device)
{
    return keep_error(runtime_start() ?: use_device(device));
}

cudaError_t cudaGetDevice(int *device)
{
    const cudaError_t status = runtime_start() ?: require(device);
    if (status || !DRIVER(cuCtxGetDevice, 2000, device))
        return keep_error(status);
    return keep_error(find_idle_device(device));
}

cudaError_t cudaInitDevice(int device, unsigned int device_flags, unsigned int flags)
{
    CUcontext context;
    cudaError_t status = runtime_start() ?: primary_of(device, &context);
    if (!status && flags & cudaInitDeviceFlagsAreValid)
        status = DRIVER(cuDevicePrimaryCtxSetFlags, 11000, device, device_flags);
    return keep_error(status);
}

cudaError_t cudaSetDeviceFlags(unsigned int flags)
{
    int device;
    return keep_error(cudaGetDevice(&device)
                          ?: DRIVER(cuDevicePrimaryCtxSetFlags, 11000, device, flags));
}

cudaError_t cudaGetDeviceFlags(unsigned int *flags)
{
    int device, active;
    const cudaError_t status =
        cudaGetDevice(&device) ?: DRIVER(cuDevicePrimaryCtxGetState, 7000, device, flags, &active);
    if (!status)
        *flags |= cudaDeviceMapHost;
    return keep_error(status);
}

cudaError_t cudaDeviceReset(void)
{
    int device;
    return keep_error(cudaGetDevice(&device) ?: DRIVER(cuDevicePrimaryCtxReset, 11000, device));
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned int flags)
{
    CUcontext context;
    return keep_error(runtime_enter()
                        ?: primary_of(peer, &context)
                        ?: DRIVER(cuCtxEnablePeerAccess, 4000, context, flags));
}

cudaError_t cudaDeviceDisablePeerAccess(int peer)
{
    CUcontext context;
    return keep_error(runtime_enter()
                        ?: primary_of(peer, &context)
                        ?: DRIVER(cuCtxDisablePeerAccess, 4000, context));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **address, unsigned int version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *outcome)
{
    if (flags == cudaEnableDefault && per_thread_stream)
        flags = cudaEnablePerThreadDefaultStream;
    return keep_error(runtime_start()
                          ?: (cudaError_t)resolver(name, address, (int)version, flags,
                                                   (CUdriverProcAddressQueryResult *)outcome));
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **address, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *outcome)
{
    return cudaGetDriverEntryPointByVersion(name, address, RUNTIME_VERSION, flags, outcome);
}
