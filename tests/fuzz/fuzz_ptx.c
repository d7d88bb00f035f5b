/* Seeds: ptx */
#include "policy/code/ptx/ptx.h"
#include "tests/fuzz/image_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span text = span_of(data, size);
    struct code_image image;
    struct error error = {{0}};
    if (!ptx_read(text, READ_BEHAVIOUR | READ_VARIABLES, &image, &error)) {
        REQUIRE(error.message[0] && !image.kernels);
        return 0;
    }
    for (size_t i = 0; i < image.kernel_count; i++) {
        const struct kernel_behaviour *behaviour = &image.kernels[i].behaviour;
        REQUIRE(image_kernel(&image, image.kernels[i].symbol) == &image.kernels[i]);
        check_behaviour(behaviour);
    }
    image_close(&image);
    return 0;
}
