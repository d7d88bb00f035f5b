/* A plug-in whose look-ups give the right answer only if dlsym knows who called it. */
#include <dlfcn.h>
#include <stdlib.h>

int cudnnCreate(void)
{
    return 1;
}

int cuOwnHelper(void)
{
    return 10;
}

/* Hides the C library's, from those who ask this library. */
int atoi(const char *string)
{
    (void)string;
    return -1;
}

int plugin(void)
{
    int (*const own)(void) = dlsym(RTLD_DEFAULT, "cudnnCreate");
    int (*const helper)(void) = dlsym(RTLD_DEFAULT, "cuOwnHelper");
    int (*const next)(const char *) = dlsym(RTLD_NEXT, "atoi");
    return own() + helper() + next(getenv("NO_SUCH_VARIABLE") ? "0" : "100");
}
