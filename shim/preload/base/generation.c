#include "shim/preload/base/generation.h"

_Atomic uint64_t cache_generation = 1;
