/* Seeds: cubin */
#include "tests/fuzz/image_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_entry(&(struct code_entry){.kind = CODE_CUBIN, .stored = {data, size}, .size = size});
    return 0;
}
