#include "shim/dryrun/redirect/x86_64/jump.h"

#include <string.h>

void jump_write(uint8_t *code, const void *target)
{
    /* jmp *0(%rip): the address follows the instruction. */
    static const uint8_t jump[] = {0xff, 0x25, 0, 0, 0, 0};
    _Static_assert(sizeof jump + sizeof target == JUMP_BYTES, "the jump and its address");
    memcpy(code, jump, sizeof jump);
    memcpy(code + sizeof jump, (const void *)&target, sizeof target);
}
