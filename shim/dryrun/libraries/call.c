#include "shim/dryrun/libraries/call.h"

#include <library_types.h>
#include <string.h>

#include "shim/common/driver/standin.h"
#include "shim/dryrun/common/trouble.h"

const char *library_name(enum library_id id)
{
    static const char *const names[] = {
#define LIBRARY(constant, name, ...) name,
#include "shim/dryrun/common/libraries.def"
#undef LIBRARY
    };
    return names[id];
}

static uint64_t argument_or(const struct call *call, const char *name, uint64_t absent)
{
    for (size_t i = 0; i < call->signature->count; i++) {
        if (strcmp(call->signature->parameters[i].name, name) == 0)
            return call->arguments[i];
    }
    return absent;
}

int32_t call_int(const struct call *call, const char *name)
{
    return call_int_or(call, name, 0);
}

int32_t call_int_or(const struct call *call, const char *name, int32_t absent)
{
    return (int32_t)argument_or(call, name, (uint64_t)absent);
}

int64_t call_long(const struct call *call, const char *name)
{
    return (int64_t)argument_or(call, name, 0);
}

float call_float(const struct call *call, const char *name)
{
    const int32_t bits = call_int(call, name);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void *call_pointer(const struct call *call, const char *name)
{
    return (void *)(uintptr_t)argument_or(call, name, 0);
}

static void put(const struct call *call, const char *name, const void *value, size_t size)
{
    void *place = call_pointer(call, name);
    if (place)
        memcpy(place, value, size);
}

void call_put_int(const struct call *call, const char *name, int32_t value)
{
    put(call, name, &value, sizeof value);
}

void call_put_long(const struct call *call, const char *name, int64_t value)
{
    put(call, name, &value, sizeof value);
}

void call_put_pointer(const struct call *call, const char *name, const void *value)
{
    put(call, name, (const void *)&value, sizeof value);
}

void call_written(struct call *call, const void *address)
{
    call->launches = true;
    cuvet_dry_run_written(address);
}

bool call_named(const struct call *call, const char *part)
{
    return strstr(call->export->name, part) != NULL;
}

enum outcome call_unmodelled(const struct call *call, const char *use)
{
    trouble_once(&call->signature->said,
                 "%s%s%s is not modelled in a dry run, and fails as not supported. Run on any GPU "
                 "with --target DEVICE",
                 call->export->name, *use ? " " : "", use);
    return NOT_SUPPORTED;
}

static int32_t missing_function(void)
{
    return -1;
}

void *call_find_real(const struct call *call, const char *name)
{
    const struct loaded_library *library = call->export->library;
    for (size_t i = 0; i < library->export_count; i++) {
        if (strcmp(library->exports[i].name, name) == 0)
            return library->exports[i].real;
    }
    return (void *)missing_function;
}

int32_t call_real_version(const struct call *call, const char *get_property, int32_t major_unit)
{
    int32_t (*get)(libraryPropertyType, int32_t *) = call_find_real(call, get_property);
    int32_t major = 0, minor = 0, patch = 0;
    get(MAJOR_VERSION, &major);
    get(MINOR_VERSION, &minor);
    get(PATCH_LEVEL, &patch);
    return major * major_unit + minor * 100 + patch;
}
