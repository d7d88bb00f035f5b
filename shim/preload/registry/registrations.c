#include "shim/preload/registry/registrations.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "policy/base/array.h"
#include "shim/preload/base/locks.h"

/* Large libraries register tens of thousands at start-up and few are ever asked for: no index. */
struct registration {
    const void *stub;
    const char *symbol;
};

struct registered_module {
    const void *key;
    const void *fat_binary;
    struct registration *kernels;
    size_t count, capacity;
};

struct alias {
    const void *handle;
    const void *stub;
};

static struct registered_module *modules;
static size_t module_count, module_capacity;
static struct alias *aliases;
static size_t alias_count, alias_capacity;

/* From the end: kernels follow their module, and modules go in the reverse of the order they came.
 */
static struct registered_module *find_module(const void *key)
{
    for (size_t i = module_count; i-- > 0;) {
        if (modules[i].key == key)
            return &modules[i];
    }
    return NULL;
}

void registrations_open(const void *key, const void *fat_binary)
{
    if (!registry_usable())
        return;
    registry_lock();
    if (ARRAY_RESERVE(modules, module_capacity, module_count + 1))
        modules[module_count++] = (struct registered_module){.key = key, .fat_binary = fat_binary};
    registry_unlock();
}

void registrations_add(const void *key, const void *stub, const char *symbol)
{
    if (!registry_usable())
        return;
    registry_lock();
    struct registered_module *module = find_module(key);
    if (module && ARRAY_RESERVE(module->kernels, module->capacity, module->count + 1))
        module->kernels[module->count++] = (struct registration){stub, symbol};
    registry_unlock();
}

void registrations_alias(const void *stub, const void *handle)
{
    if (!registry_usable())
        return;
    registry_lock();
    if (ARRAY_RESERVE(aliases, alias_capacity, alias_count + 1))
        aliases[alias_count++] = (struct alias){handle, stub};
    registry_unlock();
}

static const char *find_in(const struct registered_module *module, const void *stub)
{
    for (size_t i = 0; i < module->count; i++) {
        if (module->kernels[i].stub == stub)
            return module->kernels[i].symbol;
    }
    return NULL;
}

static void drop(struct registered_module *module)
{
    /* Most modules have no kernel that was launched: the stubs' range rules those out quickly. */
    uintptr_t lowest = UINTPTR_MAX;
    uintptr_t highest = 0;
    for (size_t i = 0; i < module->count; i++) {
        const uintptr_t stub = (uintptr_t)module->kernels[i].stub;
        lowest = stub < lowest ? stub : lowest;
        highest = stub > highest ? stub : highest;
    }
    size_t kept = 0;
    for (size_t i = 0; i < alias_count; i++) {
        const uintptr_t stub = (uintptr_t)aliases[i].stub;
        if (stub < lowest || stub > highest || !find_in(module, aliases[i].stub))
            aliases[kept++] = aliases[i];
    }
    alias_count = kept;
    free(module->kernels);
    memmove(module, module + 1, (--module_count - (size_t)(module - modules)) * sizeof *module);
}

const void *registrations_close(const void *key)
{
    if (!registry_usable())
        return NULL;
    registry_lock();
    struct registered_module *module = find_module(key);
    const void *fat_binary = module ? module->fat_binary : NULL;
    if (module)
        drop(module);
    registry_unlock();
    return fat_binary;
}

/*
 * Until a context holds the kernel, as at a program's first call or after a reset, CUPTI passes a
 * stray pointer for its name. access() makes the system read the string, and fails safely if it
 * cannot.
 */
static const char *valid_symbol(const char *symbol)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";
    if (!symbol || (access(symbol, F_OK) != 0 && errno == EFAULT))
        return NULL;
    return *symbol && !symbol[strspn(symbol, letters)] ? symbol : NULL;
}

const char *registrations_symbol(const struct runtime_call *call)
{
    const char *symbol = valid_symbol(call->symbol);
    const void *stub = call->kernel;
    registry_lock();
    for (size_t i = 0; i < alias_count; i++) {
        if (aliases[i].handle == call->kernel)
            stub = aliases[i].stub;
    }
    for (size_t i = 0; !symbol && i < module_count; i++)
        symbol = find_in(&modules[i], stub);
    registry_unlock();
    return symbol;
}
