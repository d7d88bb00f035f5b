#include "hooks/processor.h"

#include <elf.h>

const char processor_dlsym_version[] = "GLIBC_2.2.5";

bool processor_relocates_address(uint64_t type)
{
    return type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}
