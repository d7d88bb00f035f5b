/* Modules and libraries, their kernels, and the kernels' attributes. */
#include "hooks/hook.h"
#include "shim/preload/calls/attributes.h"
#include "shim/preload/calls/loading.h"
#include "shim/preload/calls/lookup.h"

/* Runs `attempt` on the replacement, if there is one, and failing that on the original. */
#define LOAD(loading, handle, attempt)                                                             \
    ({                                                                                             \
        CUresult status;                                                                           \
        if (load_before(&(loading))) {                                                             \
            do                                                                                     \
                status = (attempt);                                                                \
            while (load_must_retry(&(loading), status, (handle)));                                 \
            status = load_after(&(loading), status, (handle));                                     \
        } else {                                                                                   \
            status = (loading).call.refusal;                                                       \
        }                                                                                          \
        status;                                                                                    \
    })

CUresult on_module_load(CUmodule *module, const void *image)
{
    DRIVER_HOOK(on_module_load);
    struct load_call load = {made, HANDLE_MODULE, .image = image};
    return LOAD(load, module, real(module, load.image));
}

CUresult on_module_load_options(CUmodule *module, const void *image, unsigned int count,
                                CUjit_option *options, void **values)
{
    DRIVER_HOOK(on_module_load_options);
    struct load_call load = {made, HANDLE_MODULE, .image = image};
    return LOAD(load, module, real(module, load.image, count, options, values));
}

CUresult on_module_load_file(CUmodule *module, const char *path)
{
    DRIVER_HOOK(on_module_load_file);
    struct load_call load = {made, HANDLE_MODULE, .path = path};
    return LOAD(load, module, load.image ? load_replacement(&load, module) : real(module, path));
}

CUresult on_library_load(CUlibrary *library, const void *image, CUjit_option *jit,
                         void **jit_values, unsigned int jit_count, CUlibraryOption *options,
                         void **values, unsigned int count)
{
    DRIVER_HOOK(on_library_load);
    struct load_call load = {made, HANDLE_LIBRARY, .image = image};
    return LOAD(load, library,
                real(library, load.image, jit, jit_values, jit_count, options, values, count));
}

CUresult on_library_load_file(CUlibrary *library, const char *path, CUjit_option *jit,
                              void **jit_values, unsigned int jit_count, CUlibraryOption *options,
                              void **values, unsigned int count)
{
    DRIVER_HOOK(on_library_load_file);
    struct load_call load = {made, HANDLE_LIBRARY, .path = path};
    return LOAD(load, library,
                load.image
                    ? load_replacement(&load, library)
                    : real(library, path, jit, jit_values, jit_count, options, values, count));
}

CUresult on_module_unload(CUmodule module)
{
    DRIVER_HOOK(on_module_unload);
    struct unload_call call = {.call = made};
    unload_before(&call, module);
    return unload_after(&call, real(module));
}

CUresult on_library_unload(CUlibrary library)
{
    DRIVER_HOOK(on_library_unload);
    struct unload_call call = {.call = made};
    unload_before(&call, library);
    return unload_after(&call, real(library));
}

CUresult on_module_function(CUfunction *function, CUmodule module, const char *symbol)
{
    WATCHING_HOOK(on_module_function);
    return lookup_after_kernel(&call, real(function, module, symbol), HANDLE_FUNCTION, function,
                               module, symbol);
}

CUresult on_library_kernel(CUkernel *kernel, CUlibrary library, const char *symbol)
{
    WATCHING_HOOK(on_library_kernel);
    return lookup_after_kernel(&call, real(kernel, library, symbol), HANDLE_KERNEL, kernel, library,
                               symbol);
}

CUresult on_library_module(CUmodule *module, CUlibrary library)
{
    WATCHING_HOOK(on_library_module);
    return lookup_after_context_form(&call, real(module, library), HANDLE_MODULE, module, library);
}

CUresult on_kernel_function(CUfunction *function, CUkernel kernel)
{
    WATCHING_HOOK(on_kernel_function);
    return lookup_after_context_form(&call, real(function, kernel), HANDLE_FUNCTION, function,
                                     kernel);
}

CUresult on_function_attribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    DRIVER_HOOK(on_function_attribute);
    struct attribute_call call = {made, function, attribute, value, DEVICE_UNSURE};
    return attribute_before(&call) ? attribute_after(&call, real(function, attribute, value))
                                   : call.call.refusal;
}

CUresult on_kernel_attribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                             CUdevice device)
{
    DRIVER_HOOK(on_kernel_attribute);
    struct attribute_call call = {made, kernel, attribute, value, device};
    return attribute_before(&call) ? attribute_after(&call, real(attribute, value, kernel, device))
                                   : call.call.refusal;
}
