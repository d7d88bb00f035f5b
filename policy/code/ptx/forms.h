/* Recognises an instruction by its whole form, since known words can join to mean something new. */
#pragma once

#include "policy/code/ptx/opcode.h"

/* Whether one row of forms.def accounts for the mnemonic, every modifier and the operand count. */
bool ptx_form_is_known(const struct ptx_opcode *opcode, size_t operand_count);
