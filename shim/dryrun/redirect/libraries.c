#include "shim/dryrun/redirect/libraries.h"

#include <dlfcn.h>
#include <string.h>

#include "policy/base/words.h"
#include "shim/common/driver/standin.h"
#include "shim/common/system/path.h"
#include "shim/dryrun/common/trouble.h"

static const char *const files[] = {
#define LIBRARY(constant, name, file, prefix) file,
#include "shim/dryrun/common/libraries.def"
#undef LIBRARY
};

/* A wheel's own copy has a name such as libcublas-4c3a1f.so.12. */
static bool is_library(const char *path, const char *file)
{
    const char *name = path_base(path);
    return words_start(name, file) && (name[strlen(file)] == '.' || name[strlen(file)] == '-');
}

/* The stand-ins lie in the same folder as this library. */
static void stand_in_for(const struct loaded_object *object, int32_t id)
{
    static atomic_bool said;
    struct loaded_object ours = {.name = ""};
    struct text path = {0};
    object_at((uintptr_t)stand_in_for, &ours);
    path_folder_of(&path, ours.name);
    text_puts(&path, "libcuvet_libraries.so");
    void *stand_ins = dlopen(text_string(&path), RTLD_LAZY);
    __typeof__(cuvet_stand_in_for) *start =
        stand_ins ? dlsym(stand_ins, "cuvet_stand_in_for") : NULL;
    if (start)
        start(object, id);
    else
        trouble_once(&said, "cuvet is not fully installed: %s", dlerror());
    text_close(&path);
}

void libraries_redirect(const struct loaded_object *object)
{
    for (size_t id = 0; id < COUNT_OF(files); id++) {
        if (is_library(object->name, files[id]))
            stand_in_for(object, (int32_t)id);
    }
}
