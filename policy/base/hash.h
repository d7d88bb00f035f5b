/* 64-bit FNV-1a. The identities of findings are made with it and stored, so it cannot change. */
#pragma once

#include "policy/base/base.h"

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline void hash_mix(uint64_t *hash, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *hash = (*hash ^ (uint8_t)bytes[i]) * UINT64_C(0x100000001b3);
}
