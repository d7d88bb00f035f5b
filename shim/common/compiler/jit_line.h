/* What a program asks of the driver's compiler when it loads PTX, as options of ptxas. */
#pragma once

/* Not from cuda.h, which the stand-in driver must include in its own way. */
enum CUjit_option_enum;

/* May follow JOINED_PTX_MARK. The rest of its line is the options that the linker was given. */
#define JIT_LINE_MARK "// cuvet: ptxas "

struct jit_line {
    char text[160];
};

struct jit_line jit_line_of(unsigned int count, const enum CUjit_option_enum *options,
                            void *const *values);
