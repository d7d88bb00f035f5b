/* What holds for any image that was read without an error. */
#pragma once

#include "policy/code/common/image.h"
#include "policy/code/image_read.h"
#include "tests/fuzz/fuzz.h"

static inline void check_behaviour(const struct kernel_behaviour *behaviour)
{
    REQUIRE(behaviour->fp64_instructions <= behaviour->instructions);
    REQUIRE(!behaviour->is_stub || !behaviour->atomic_count);
    for (size_t i = 0; i < behaviour->atomic_count; i++)
        REQUIRE(behaviour->atomics[i].form[0] && behaviour->atomics[i].scope <= SCOPE_SYSTEM);
    for (size_t i = 0; i < behaviour->feature_count; i++)
        REQUIRE(behaviour->features[i].name[0]);
}

static inline void check_entry(const struct code_entry *entry)
{
    struct code_image image;
    struct error error = {{0}};
    if (!image_read(entry, READ_BEHAVIOUR | READ_VARIABLES, &image, &error)) {
        REQUIRE(error.message[0]);
        return;
    }
    for (size_t i = 0; i < image.kernel_count; i++) {
        REQUIRE(image_kernel(&image, image.kernels[i].symbol));
        REQUIRE(image.kernels[i].facts.static_shared >= UNKNOWN);
        check_behaviour(&image.kernels[i].behaviour);
    }
    image_close(&image);
}
