/* The instruction that sends a function's callers elsewhere. */
#pragma once

#include <stdint.h>

enum {
    JUMP_BYTES = 14
};

/* Writes a jump that reaches any address, and changes neither a register nor the stack. */
void jump_write(uint8_t *code, const void *target);
