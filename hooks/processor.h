/* What differs between processors. Each one's folder defines these, and the stubs of stubs.h. */
#pragma once

#include "policy/base/base.h"

/* The symbol version of dlsym that every glibc has on this processor. */
extern const char processor_dlsym_version[];

/* Whether an ELF relocation of this type stores a symbol's whole address. */
bool processor_relocates_address(uint64_t type);
