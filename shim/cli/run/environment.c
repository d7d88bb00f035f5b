#include "shim/cli/run/environment.h"

#include <stdlib.h>
#include <unistd.h>

#include "shim/cli/run/frameworks.h"
#include "shim/common/options/sources.h"
#include "shim/common/options/table.h"
#include "shim/common/system/path.h"
#include "shim/common/system/sink.h"

#define SHIM "libcuvet.so"

static const char *const stand_ins[] = {"cuvet/libcudart.so.13", "cuvet/libcudart.so.12",
                                        "cuvet/libnvidia-ml.so.1", "cuvet/libcuda.so.1"};

bool environment_set(const char *name, struct text *value, struct error *error)
{
    const bool ok = !value->failed && setenv(name, text_string(value), 1) == 0;
    text_close(value);
    return ok || error_set(error, "out of memory");
}

/* ../lib, seen from this program. */
static bool find_libraries(struct text *folder, struct scratch *scratch, struct error *error)
{
    if (!path_of_program(folder))
        return error_set(error, "cannot tell where cuvet is installed: /proc is not mounted");
    for (int up = 0; up < 2 && strrchr(folder->data, '/'); up++) {
        folder->size = (size_t)(strrchr(folder->data, '/') - folder->data);
        folder->data[folder->size] = '\0';
    }
    text_puts(folder, "/lib");
    if (!strpbrk(folder->data, PRELOAD_SEPARATORS))
        return true;

    /* LD_PRELOAD has no quoting, so the folder is reached through a link. */
    if (!scratch_make(scratch, error))
        return false;
    struct text link = {0};
    text_printf(&link, "%s/lib", scratch->folder.data);
    const bool ok = !link.failed && string_list_add(&scratch->files, link.data) &&
                    symlink(folder->data, link.data) == 0;
    if (!ok)
        error_write(error, "cannot make a link to %s: %m", folder->data);
    text_close(folder);
    *folder = link;
    return ok;
}

static bool add_library(struct text *list, const char *folder, const char *name,
                        struct error *error)
{
    text_puts(list, list->size ? ":" : "");
    const size_t at = list->size;
    text_printf(list, "%s/%s", folder, name);
    return list->failed || access(list->data + at, R_OK) == 0 ||
           error_set(error, "cannot read %s: %m; cuvet is not fully installed", list->data + at);
}

static bool ends_in(const char *entry, size_t length, const char *name)
{
    const size_t size = strlen(name);
    return length >= size && !strncmp(entry + length - size, name, size) &&
           (length == size || entry[length - size - 1] == '/');
}

/* The user's own, without those of an outer `cuvet run`. */
static void add_other_preloads(struct text *preload)
{
    for (const char *entry = getenv("LD_PRELOAD"); entry && *entry;) {
        const size_t length = strcspn(entry, PRELOAD_SEPARATORS);
        bool ours = ends_in(entry, length, SHIM);
        for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
            ours |= ends_in(entry, length, stand_ins[i]);
        if (length && !ours)
            text_printf(preload, ":%.*s", (int)length, entry);
        entry += length + (entry[length] != '\0');
    }
}

/* The stand-ins come last, where the real libraries would be. */
static bool set_preload(const struct options *options, const char *folder, struct error *error)
{
    struct text preload = {0};
    bool ok = add_library(&preload, folder, SHIM, error);
    add_other_preloads(&preload);
    for (size_t i = 0; ok && options->dry_run.count && i < COUNT_OF(stand_ins); i++)
        ok = add_library(&preload, folder, stand_ins[i], error);
    return environment_set("LD_PRELOAD", &preload, error) && ok;
}

/* Without those that the command itself acts on. */
static bool pass_options(const struct options *options, struct error *error)
{
    struct options passed = *options;
    passed.given[OPTION_ERROR_EXITCODE].count = 0;
    passed.given[OPTION_REQUIRE_CUDA].count = 0;
    struct text spelled = {0};
    struct text stream = {0};
    options_to_string(&spelled, &passed);
    sink_name_stderr(&stream);
    const bool ok = environment_set(OPTIONS_VARIABLE, &spelled, error);
    return environment_set(SINK_STDERR_VARIABLE, &stream, error) && ok;
}

/* Output is how a dry run tells a loop that works from one that waits, and a stop must lose none.
 */
static void unbuffer_python(const struct options *options)
{
    if (options->dry_run.count)
        setenv("PYTHONUNBUFFERED", "1", 0);
}

bool environment_set_up(const struct options *options, struct scratch *scratch, struct error *error)
{
    unbuffer_python(options);
    struct text folder = {0};
    const bool ok = find_libraries(&folder, scratch, error) &&
                    set_preload(options, folder.data, error) && pass_options(options, error) &&
                    frameworks_set_up(options, folder.data, error);
    text_close(&folder);
    return ok;
}
