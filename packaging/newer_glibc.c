/*
 * What static libraries that were compiled against a newer glibc call and 2.28 does not export.
 * Linked only into portable builds, and hidden there.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

/* Under names of our own, since the headers may declare these or define them inline. */
#define PROVIDE(type, name, parameters, call)                                                      \
    type provided_##name parameters __asm__(#name);                                                \
    type provided_##name parameters                                                                \
    {                                                                                              \
        return call;                                                                               \
    }

/* 2.38 renamed these when they learnt C23's "0b" prefix. */
PROVIDE(long, __isoc23_strtol, (const char *text, char **end, int base), strtol(text, end, base))
PROVIDE(long long, __isoc23_strtoll, (const char *text, char **end, int base),
        strtoll(text, end, base))
PROVIDE(unsigned long, __isoc23_strtoul, (const char *text, char **end, int base),
        strtoul(text, end, base))
PROVIDE(unsigned long long, __isoc23_strtoull, (const char *text, char **end, int base),
        strtoull(text, end, base))

static void fill_randomly(unsigned char *bytes, size_t size)
{
    while (size) {
        const ssize_t got = getrandom(bytes, size, 0);
        if (got < 0 && errno != EINTR)
            return; /* a kernel before 3.17; the callers only seed hash tables */
        bytes += got > 0 ? got : 0;
        size -= got > 0 ? (size_t)got : 0;
    }
}

/* Since 2.36. */
uint32_t provided_arc4random(void) __asm__("arc4random");
uint32_t provided_arc4random(void)
{
    uint32_t value = (uint32_t)getpid();
    fill_randomly((unsigned char *)&value, sizeof value);
    return value;
}
