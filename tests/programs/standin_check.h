/* How the stand-ins' test programs state what a real GPU answers. Every step prints a line. */
#pragma once

#include <stdio.h>

static inline void expect(const char *step, long long got, long long wanted)
{
    if (got == wanted)
        printf("%s: %lld\n", step, got);
    else
        printf("%s: %lld WRONG, wanted %lld\n", step, got, wanted);
}

#define EXPECT(wanted, ...) expect(#__VA_ARGS__, (long long)(__VA_ARGS__), (long long)(wanted))
#define OK(...) expect(#__VA_ARGS__, (long long)(__VA_ARGS__), 0)
#define HOLDS(...) expect(#__VA_ARGS__, (__VA_ARGS__) != 0, 1)

/* A value that depends on the device or the compiler. */
#define SHOW(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
