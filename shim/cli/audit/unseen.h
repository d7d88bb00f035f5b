/* Signs of kernels that are compiled at run time, which an audit cannot judge. */
#pragma once

#include "policy/base/text.h"

enum unseen {
    UNSEEN_SOURCE,
    UNSEEN_TRITON,
    UNSEEN_NUMBA,
    UNSEEN_CUTE,
    UNSEEN_NVRTC,
    UNSEEN_COUNT
};

/* Only the start of a longer Python file is searched. */
enum {
    UNSEEN_PYTHON_BYTES = 1 << 20
};

/* Whether unseen_in() needs the text of this file, which holds no GPU code. */
bool unseen_needs_text(const char *name);

/* A bit for each kind. `bytes` may be empty, unless the file is a library or its text is needed. */
uint32_t unseen_in(const char *name, struct span bytes);

/* "12 .cu sources, Triton kernels in 3 files", from the number of files of each kind. */
void unseen_describe(struct text *out, const size_t files[UNSEEN_COUNT]);
