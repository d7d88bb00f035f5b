#include "shim/preload/registry/object_names.h"

#include <uthash.h>

#include "policy/base/vendor.h"
#include "shim/common/system/objects.h"
#include "shim/preload/base/locks.h"

struct name {
    UT_hash_handle hh;
    char path[];
};

static struct name *names;

const char *object_name_keep(const char *path)
{
    const size_t length = strlen(path);
    struct name *name;
    registry_lock();
    HASH_FIND(hh, names, path, length, name);
    if (!name && (name = malloc(sizeof *name + length + 1))) {
        memcpy(name->path, path, length + 1);
        HASH_ADD_KEYPTR(hh, names, name->path, length, name);
        if (!name->hh.tbl) {
            free(name);
            name = NULL;
        }
    }
    registry_unlock();
    return name ? name->path : NULL;
}

const char *object_name_at(const void *address)
{
    struct loaded_object object;
    if (!object_at((uintptr_t)address, &object))
        return NULL;
    struct text path = {0};
    object_path(&path, &object);
    const char *name = path.failed ? NULL : object_name_keep(text_string(&path));
    text_close(&path);
    return name;
}

bool object_is_vendor(const void *address)
{
    struct loaded_object object;
    return object_at((uintptr_t)address, &object) && vendor_library(object.name) &&
           !vendor_runtime_or_driver(object.name);
}

bool object_is_permanent(const void *address)
{
    struct loaded_object object;
    if (!object_at((uintptr_t)address, &object) || *object.name)
        return false;
    for (size_t i = 0; i < object.segment_count; i++) {
        const ElfW(Phdr) *segment = &object.segments[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object.bias - segment->p_vaddr < segment->p_memsz)
            return !(segment->p_flags & PF_W);
    }
    return false;
}
