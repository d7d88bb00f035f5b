/* Seeds: cubin */
#include "policy/code/elf/cubin_source.h"
#include "tests/fuzz/image_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_entry(&(struct code_entry){.kind = CODE_CUBIN, .stored = {data, size}, .size = size});
    struct cubin cubin;
    struct text source = {0};
    if (cubin_open(span_of(data, size), &cubin, NULL)) {
        cubin_source_place(&cubin, &source);
        cubin_source_ptx(&cubin, &source);
    }
    text_close(&source);
    return 0;
}
