/*
 * Uses the dynamic loader in the ways that other preloads have broken. Prints what it finds, which
 * must be the same with and without cuvet. Usage: loader_cases CASE [ARG...]
 */
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void look_up(const char *label, void *handle, const char *name)
{
    const void *found = dlsym(handle, name);
    const char *error = dlerror();
    printf("%s %s: %s, %s\n", label, name, found ? "found" : "missing",
           error ? "error" : "no error");
}

static void look_up_names(void *library)
{
    static const char *const names[] = {"puts",           "cuInit",     "cuLaunchKernel",
                                        "cudnnCreate",    "cudaMalloc", "cuNoSuchCall",
                                        "cuptiSubscribe", "c",          ""};
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            look_up("default", RTLD_DEFAULT, names[i]);
            look_up("next", RTLD_NEXT, names[i]);
            look_up("program", dlopen(NULL, RTLD_LAZY), names[i]);
            look_up("library", library, names[i]);
        }
    }
}

/* Each argument is a library whose plugin() is run: "local:", "global:" or "deep:" and a path. */
static void run_plugins(char **plugins)
{
    int (*entries[8])(void);
    size_t count = 0;
    for (; *plugins && count < 8; plugins++) {
        const int flags = **plugins == 'g' ? RTLD_GLOBAL : **plugins == 'd' ? RTLD_DEEPBIND : 0;
        void *library = dlopen(strchr(*plugins, ':') + 1, RTLD_NOW | flags);
        if (!library) {
            fprintf(stderr, "%s\n", dlerror());
            exit(1);
        }
        entries[count++] = dlsym(library, "plugin");
    }
    for (size_t i = 0; i < 2 * count; i++)
        printf("plugin %d\n", entries[i % count]());
}

/* Asks odd_driver.c for each form of the launch, and prints which one the pointer leads to. */
static void resolve_forms(void *driver)
{
    static const struct {
        int version;
        cuuint64_t flags;
    } forms[] = {{4000, 0}, {7000, 2}, {12000, 1}, {13000, 2}, {13050, 0}, {14000, 0}};
    const PFN_cuGetProcAddress_v12000 resolve = dlsym(driver, "cuGetProcAddress_v2");
    printf("init %d\n", ((PFN_cuInit_v2000)dlsym(driver, "cuInit"))(0));
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        PFN_cuLaunchKernel_v4000 launch;
        resolve("cuLaunchKernel", (void **)&launch, forms[i].version, forms[i].flags, NULL);
        launch(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    }
    printf("no output %d\n", resolve("cuLaunchKernel", NULL, 12000, 0, NULL));
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    if (strcmp(argv[1], "names") == 0)
        look_up_names(dlopen(argv[2], RTLD_LAZY));
    else if (strcmp(argv[1], "forms") == 0)
        resolve_forms(dlopen(argv[2], RTLD_LAZY));
    else
        run_plugins(argv + 2);
    return 0;
}
