/* How well code is supported on a device, from best to worst. */
#pragma once

enum support {
    SUPPORT_NATIVE,
    SUPPORT_JIT,      /* compiled from PTX when it is loaded */
    SUPPORT_FALLBACK, /* runs with --fallback auto */
    SUPPORT_UNKNOWN,
    SUPPORT_PARTIAL, /* a library, some of whose kernels do not run */
    SUPPORT_STUB,    /* a kernel that loads and does nothing */
    SUPPORT_MISSING, /* a kernel not built for a device that its library otherwise serves */
    SUPPORT_FAILS,
    SUPPORT_COUNT
};
