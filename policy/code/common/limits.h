/* What the readers of GPU code refuse to go past. docs/input-limits.md gives the reasons. */
#pragma once

#include "policy/base/base.h"

/* One image, once decompressed. The largest seen, in NCCL, has 134 MB. */
#define LIMIT_IMAGE_BYTES (UINT64_C(1) << 30)

/* An image may be this many times its compressed size, or LIMIT_SMALL_IMAGE_BYTES if that is more.
 */
#define LIMIT_EXPANSION 1024
#define LIMIT_SMALL_IMAGE_BYTES (UINT64_C(64) << 20)

#define LIMIT_MODULE_ENTRIES 256
#define LIMIT_ELF_SECTIONS (1U << 20)

/* Places in one host file that have the first bytes of a fat binary and not the rest. */
#define LIMIT_FALSE_STARTS 4096

/* Calls followed in one cubin, summed over its kernels. Kernels past it have unknown behaviour. */
#define LIMIT_CALL_STEPS (UINT64_C(1) << 25)

/* Atomic forms in one cubin, summed over its kernels, with the same result past it. */
#define LIMIT_ATOMIC_USES (UINT64_C(1) << 20)
