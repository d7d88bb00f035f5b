/* Legal orders of events that a preload can get wrong. Usage: hazards CASE [PLUG-IN] */
#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "policy/base/text.h"
#include "tests/neighbours/must.h"

static CUcontext context;
static const char *plugin;
static pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;

static CUresult launch(void *kernel, unsigned block, unsigned shared)
{
    return cuLaunchKernel(kernel, 1, 1, 1, block, 1, 1, shared, NULL, NULL, NULL);
}

static CUlibrary load_kernels(size_t count)
{
    struct text ptx = {0};
    CUlibrary library;
    text_puts(&ptx, ".version 7.0\n.target sm_75\n.address_size 64\n");
    for (size_t i = 0; i < count; i++)
        text_printf(&ptx, ".visible .entry k%zu() { ret; }\n", i);
    MUST(cuLibraryLoadData(&library, text_string(&ptx), NULL, NULL, 0, NULL, NULL, 0));
    text_close(&ptx);
    return library;
}

static CUfunction function_of(CUlibrary library, size_t index)
{
    char name[32];
    CUkernel kernel;
    CUfunction function;
    snprintf(name, sizeof name, "k%zu", index);
    MUST(cuLibraryGetKernel(&kernel, library, name));
    MUST(cuKernelGetFunction(&function, kernel));
    return function;
}

static void closed_image(void)
{
    void *library = dlopen(plugin, RTLD_NOW);
    CUmodule module;
    CUfunction function;
    MUST(cuModuleLoadData(&module, dlsym(library, "image")));
    dlclose(library);
    MUST(cuModuleGetFunction(&function, module, "k0"));
    MUST(launch(function, 32, 0));
}

static void constructor(void)
{
    must(dlopen(plugin, RTLD_NOW) != NULL, "the plug-in");
}

static void take_own_lock(void)
{
    pthread_mutex_lock(&own_lock);
}

static void give_own_lock(void)
{
    pthread_mutex_unlock(&own_lock);
}

static void *free_under_lock(void *barrier)
{
    take_own_lock();
    pthread_barrier_wait(barrier);
    usleep(100000); /* until the fork is waiting for the lock */
    cuMemFree(4096);
    give_own_lock();
    return NULL;
}

static void fork_handler(void)
{
    pthread_t thread;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    must(pthread_create(&thread, NULL, free_under_lock, &barrier) == 0, "a thread");
    pthread_barrier_wait(&barrier);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    pthread_join(thread, NULL);
}

static volatile bool parking;
static sem_t parked, released;

/* cuvet calls this with its registries locked. */
void *tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
    Dl_info caller;
    if (parking && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "libcuvet")) {
        parking = false;
        sem_post(&parked);
        sem_wait(&released);
    }
    return ((__typeof__(&tsearch))dlsym(RTLD_NEXT, "tsearch"))(key, root, compare);
}

static void *allocate(void *unused)
{
    CUdeviceptr block;
    MUST(cuCtxSetCurrent(context));
    MUST(cuMemAlloc(&block, 256));
    return unused;
}

static void fork_while_locked(void)
{
    CUfunction function = function_of(load_kernels(1), 0);
    MUST(launch(function, 32, 0));
    sem_init(&parked, 0, 0);
    sem_init(&released, 0, 0);
    parking = true;
    pthread_t thread;
    must(pthread_create(&thread, NULL, allocate, NULL) == 0, "a thread");
    sem_wait(&parked);
    if (fork() == 0)
        _exit(launch(function, 32, 0) != CUDA_ERROR_NOT_INITIALIZED);
    int status = 1;
    wait(&status);
    must(status == 0, "the child's exit");
    sem_post(&released);
    pthread_join(thread, NULL);
}

static void leave(int number)
{
    (void)number;
    exit(0); /* NOLINT(bugprone-signal-handler): programs do, and mostly get away with it */
}

static void exit_from_signal(void)
{
    const struct sigaction action = {.sa_handler = leave};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    const struct itimerspec soon = {.it_value.tv_nsec = 2000000};
    timer_t timer;
    sigaction(SIGUSR1, &action, NULL);
    must(!timer_create(CLOCK_MONOTONIC, &event, &timer) && !timer_settime(timer, 0, &soon, NULL),
         "a timer");
    for (;;)
        cuMemFree(4096);
}

static void reset(void)
{
    CUlibrary library = load_kernels(1);
    for (int round = 0; round < 2; round++) {
        CUfunction function = function_of(library, 0);
        MUST(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000));
        MUST(launch(function, 32, 60000));
        MUST(cuDevicePrimaryCtxReset(0));
        MUST(cuDevicePrimaryCtxRetain(&context, 0));
        MUST(cuCtxSetCurrent(context));
    }
}

static void many(void)
{
    const size_t count = 1500;
    CUlibrary library = load_kernels(count);
    for (size_t i = 0; i < 2 * count; i++)
        MUST(launch(function_of(library, i % count), 32, 0));
    must(launch(function_of(library, 7), 2000, 0) == CUDA_ERROR_INVALID_VALUE, "a refusal");
    CUfunction function = function_of(library, 8);
    MUST(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 70000));
    MUST(launch(function, 32, 70000));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"closed-image", closed_image},
                 {"constructor", constructor},
                 {"fork-handler", fork_handler},
                 {"fork-while-locked", fork_while_locked},
                 {"signal", exit_from_signal},
                 {"reset", reset},
                 {"many", many}};
    must(argc > 1, "usage");
    plugin = argv[2];
    alarm(60);
    pthread_atfork(take_own_lock, give_own_lock, give_own_lock);
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
