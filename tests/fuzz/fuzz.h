/*
 * A fuzz target is a file fuzz_NAME.c that defines this function, and aborts when a property
 * breaks. It starts from the files in seeds/NAME/, and from the kinds of build product that a
 * comment in it lists after the word "Seeds" and a colon: any of fatbin, cubin, sass, ptx and host.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "policy/base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(property)                                                                          \
    ((property)                                                                                    \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #property), abort()))
