/*
 * The calls that are one line each. An enumeration or structure that a row casts has the same
 * values or layout in both APIs.
 *
 *   FORWARD(name, parameters, driver call, its version, arguments...)   in the thread's context
 *   QUERY(the same)                                                     needs no context
 *   VARIANT(name, parameters, another call of the runtime)
 */
#include <string.h>

#include "shim/dryrun/runtime/state.h"

#define VARIANT(name, parameters, call)                                                            \
    cudaError_t name parameters                                                                    \
    {                                                                                              \
        return keep_error(call);                                                                   \
    }
#define FORWARD(name, parameters, ...)                                                             \
    VARIANT(name, parameters, runtime_enter() ?: DRIVER(__VA_ARGS__))
#define QUERY(name, parameters, ...)                                                               \
    VARIANT(name, parameters, runtime_start() ?: DRIVER(__VA_ARGS__))

static CUmemLocation location_of(struct cudaMemLocation location)
{
    return (CUmemLocation){(CUmemLocationType)location.type, location.id};
}

static CUipcMemHandle memory_handle_of(cudaIpcMemHandle_t handle)
{
    CUipcMemHandle same;
    memcpy(&same, &handle, sizeof same);
    return same;
}

static CUipcEventHandle event_handle_of(cudaIpcEventHandle_t handle)
{
    CUipcEventHandle same;
    memcpy(&same, &handle, sizeof same);
    return same;
}

#include "shim/dryrun/runtime/forwards.def"
#if RUNTIME_MAJOR == 12
#include "shim/dryrun/runtime/forwards12.def"
#endif
