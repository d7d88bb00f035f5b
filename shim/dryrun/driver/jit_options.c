#include "shim/dryrun/driver/jit_options.h"

static void **value_of(CUjit_option wanted, unsigned int count, const CUjit_option *options,
                       void **values)
{
    for (unsigned int i = 0; options && values && i < count; i++)
        if (options[i] == wanted)
            return &values[i];
    return NULL;
}

void jit_options_answer(unsigned int count, const CUjit_option *options, void **values)
{
    static const CUjit_option logs[][2] = {
        {CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES},
        {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES}};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        void **buffer = value_of(logs[i][0], count, options, values);
        void **size = value_of(logs[i][1], count, options, values);
        if (buffer && *buffer && size && (uint32_t)(uintptr_t)*size) {
            *(char *)*buffer = '\0';
            *size = NULL;
        }
    }
    void **time = value_of(CU_JIT_WALL_TIME, count, options, values);
    if (time)
        *time = NULL;
}
