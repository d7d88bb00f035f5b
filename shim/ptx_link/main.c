/*
 * ptx-link LIBRARY -arch=sm_NN KERNEL [PTXAS-OPTION...] <PTX >CUBIN
 *
 * Compiles and links PTX with nvJitLink, for shim/common/compiler. The library is not loaded into
 * the user's program: there it would take the place of the version that the program loads later,
 * and exit() would destroy its globals in the middle of a compilation.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "shim/common/system/file.h"

enum {
    INPUT_PTX = 2,
    FIRST_OPTION = 4,
    MOST_OPTIONS = 32
};

/* As nvJitLink.h declares them. Each returns 0 for success. */
static struct {
    int (*create)(void **link, uint32_t count, const char **options);
    int (*add_data)(void *link, int type, const void *data, size_t size, const char *name);
    int (*complete)(void *link);
    int (*cubin_size)(void *link, size_t *size);
    int (*cubin)(void *link, void *cubin);
    int (*log_size)(void *link, size_t *size);
    int (*log)(void *link, char *log);
} api;

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    _Exit(EXIT_FAILURE);
}

/* The first releases of version 12 have only the names with a version. */
static void *find_function(void *library, const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "nvJitLink%s", name);
    void *function = dlsym(library, symbol);
    snprintf(symbol, sizeof symbol, "__nvJitLink%s_12_0", name);
    function = function ? function : dlsym(library, symbol);
    if (!function)
        fail("it is not nvJitLink");
    return function;
}

static void load(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    if (!library)
        fail(dlerror());
    api.create = find_function(library, "Create");
    api.add_data = find_function(library, "AddData");
    api.complete = find_function(library, "Complete");
    api.cubin_size = find_function(library, "GetLinkedCubinSize");
    api.cubin = find_function(library, "GetLinkedCubin");
    api.log_size = find_function(library, "GetErrorLogSize");
    api.log = find_function(library, "GetErrorLog");
}

static void check(void *link, int status)
{
    if (!status)
        return;
    size_t size = 0;
    char *log = link && !api.log_size(link, &size) ? calloc(1, size + 1) : NULL;
    fail(log && !api.log(link, log) && *log ? log : "it does not know this target");
}

/* The text may hold several files, one after another. Each starts with its .version. */
static void add_files(void *link, char *text)
{
    for (char *file = text; file;) {
        const char *version = strstr(file, ".version");
        char *end = version ? strstr(version, "\n.version") : NULL;
        if (end)
            *end = '\0';
        check(link, api.add_data(link, INPUT_PTX, file, strlen(file) + 1, "PTX"));
        file = end ? end + 1 : NULL;
    }
}

static const char *joined(const char *name, const char *value)
{
    char *option;
    if (asprintf(&option, "%s=%s", name, value) < 0)
        fail("out of memory");
    return option;
}

int main(int count, char **arguments)
{
    if (count < FIRST_OPTION || count > MOST_OPTIONS)
        fail("usage: ptx-link LIBRARY -arch=sm_NN KERNEL [PTXAS-OPTION...] <PTX >CUBIN");
    struct text ptx = {0};
    struct error error;
    if (!file_read("/proc/self/fd/0", INT32_MAX, &ptx, &error))
        fail(error.message);
    load(arguments[1]);

    const char *options[MOST_OPTIONS] = {arguments[2], joined("-kernels-used", arguments[3])};
    uint32_t option_count = 2;
    for (int i = FIRST_OPTION; i < count; i++)
        options[option_count++] = joined("-Xptxas", arguments[i]);
    void *link = NULL;
    const int created = api.create(&link, option_count, options);
    check(link, created);
    add_files(link, ptx.data);
    check(link, api.complete(link));

    size_t size = 0;
    check(link, api.cubin_size(link, &size));
    void *cubin = malloc(size);
    if (!cubin)
        fail("out of memory");
    check(link, api.cubin(link, cubin));
    if (fwrite(cubin, 1, size, stdout) != size || fflush(stdout) != 0)
        fail("the cubin could not be written");
    _Exit(EXIT_SUCCESS);
}
