/* The calls of a shared runtime other than launches. */
#include "hooks/handlers/runtime.h"

#include "shim/preload/registry/questions.h"
#include "shim/preload/registry/registrations.h"

/* These three are often tail calls, so they find their runtime by an address that they carry. */
void **on_runtime_register_module(void *fat_binary)
{
    const __typeof__(&on_runtime_register_module) real = linked_target(hook_stub, fat_binary);
    void **module = real(fat_binary);
    registrations_open(module, fat_binary);
    return module;
}

void on_runtime_unregister_module(void **module)
{
    const uint32_t stub = hook_stub;
    const void *fat_binary = registrations_close(module);
    const __typeof__(&on_runtime_unregister_module) real =
        linked_target(stub, fat_binary ? fat_binary : CALLER);
    real(module);
    atomic_fetch_add(&linked_generation, 1);
}

void on_runtime_register_kernel(void **module, const char *stub, char *device_function,
                                const char *symbol, int thread_limit, void *thread, void *block,
                                void *block_size, void *grid_size, int *warp_size)
{
    const __typeof__(&on_runtime_register_kernel) real = linked_target(hook_stub, symbol);
    real(module, stub, device_function, symbol, thread_limit, thread, block, block_size, grid_size,
         warp_size);
    registrations_add(module, stub, symbol);
}

cudaError_t on_runtime_get_kernel(cudaKernel_t *handle, const void *kernel)
{
    struct runtime_call call = {.kernel = kernel};
    const __typeof__(&on_runtime_get_kernel) real = runtime_enter(&call, CALLER);
    const cudaError_t status = runtime_leave(&call, real(handle, kernel));
    if (status == cudaSuccess)
        registrations_alias(kernel, *handle);
    return status;
}

cudaError_t on_runtime_attribute(const void *kernel, enum cudaFuncAttribute attribute, int value)
{
    struct runtime_call call = {.kernel = kernel};
    const __typeof__(&on_runtime_attribute) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(kernel, attribute, value));
}

cudaError_t on_runtime_device_count(int *count)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_device_count) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(count));
}

/* These two only note who asks. The driver hooks cannot tell that from the runtime's own questions.
 */
cudaError_t on_runtime_device_attribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    const __typeof__(&on_runtime_device_attribute) real = linked_target(hook_stub, CALLER);
    questions_note_attribute(CALLER, (int32_t)attribute);
    return real(value, attribute, device);
}

cudaError_t on_runtime_properties(void *properties, int device)
{
    const __typeof__(&on_runtime_properties) real = linked_target(hook_stub, CALLER);
    questions_note_properties(CALLER);
    return real(properties, device);
}

cudaError_t on_runtime_set_device(int device)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_set_device) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(device));
}

cudaError_t on_runtime_limit(enum cudaLimit limit, size_t value)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_limit) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(limit, value));
}

cudaError_t on_runtime_device_wait(void)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_device_wait) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real());
}

cudaError_t on_runtime_stream_wait(cudaStream_t stream)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_stream_wait) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(stream));
}

cudaError_t on_runtime_event_wait(cudaEvent_t event)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_event_wait) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(event));
}

cudaError_t on_runtime_copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_copy) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(to, from, size, kind));
}

cudaError_t on_runtime_copy_to_symbol(const void *symbol, const void *from, size_t size,
                                      size_t offset, enum cudaMemcpyKind kind)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_copy_to_symbol) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(symbol, from, size, offset, kind));
}

cudaError_t on_runtime_alloc(void **out, size_t size)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_alloc) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, size));
}

cudaError_t on_runtime_alloc_flags(void **out, size_t size, unsigned int flags)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_alloc_flags) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, size, flags));
}

cudaError_t on_runtime_register_host(void *start, size_t size, unsigned int flags)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_register_host) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(start, size, flags));
}

cudaError_t on_runtime_alloc_pitched(void **out, size_t *pitch, size_t width, size_t height)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_alloc_pitched) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, pitch, width, height));
}

cudaError_t on_runtime_alloc_3d(struct cudaPitchedPtr *out, struct cudaExtent extent)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_alloc_3d) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, extent));
}

cudaError_t on_runtime_alloc_async(void **out, size_t size, cudaStream_t stream)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_alloc_async) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, size, stream));
}

cudaError_t on_runtime_alloc_from_pool(void **out, size_t size, cudaMemPool_t pool,
                                       cudaStream_t stream)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_alloc_from_pool) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, size, pool, stream));
}

cudaError_t on_runtime_free(void *address)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_free) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(address));
}
