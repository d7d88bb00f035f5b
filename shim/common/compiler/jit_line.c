#include "shim/common/compiler/jit_line.h"

#include <cuda.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char *name_of(CUjit_option option, uint32_t value)
{
    switch (option) {
    case CU_JIT_MAX_REGISTERS:
        return value ? "maxrregcount" : NULL;
    case CU_JIT_THREADS_PER_BLOCK:
    case CU_JIT_MAX_THREADS_PER_BLOCK:
        return value ? "maxntid" : NULL;
    case CU_JIT_MIN_CTA_PER_SM:
        return value ? "minnctapersm" : NULL;
    case CU_JIT_OVERRIDE_DIRECTIVE_VALUES:
        return value ? "override-directive-values" : NULL;
    case CU_JIT_OPTIMIZATION_LEVEL:
        return value < 3 ? "opt-level" : NULL;
    default:
        return NULL;
    }
}

struct jit_line jit_line_of(unsigned int count, const CUjit_option *options, void *const *values)
{
    struct jit_line line = {""};
    for (unsigned int i = 0; options && values && i < count; i++) {
        const uint32_t value = (uint32_t)(uintptr_t)values[i];
        const char *name = name_of(options[i], value);
        const size_t used = strlen(line.text);
        if (name)
            snprintf(line.text + used, sizeof line.text - used, "--%s=%u ", name, value);
    }
    return line;
}
