/* Holds a module's bytes. Its constructor waits for a thread that makes a call not yet made. */
#include <cuda.h>
#include <pthread.h>

const char image[] = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k0() { ret; }";

static void *call_driver(void *unused)
{
    cuMemFreeHost(NULL);
    return unused;
}

__attribute__((constructor)) static void on_load(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, call_driver, NULL) == 0)
        pthread_join(thread, NULL);
}
