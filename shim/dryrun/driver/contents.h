/*
 * Which bytes of device memory hold true values. Those that a copy or a fill wrote do, until a
 * kernel or a library is handed an address among them. All others were never computed.
 */
#pragma once

#include "shim/dryrun/driver/object.h"

/* The range now holds true values, or no longer does. */
void contents_set(CUdeviceptr start, size_t size, bool is_true);

/* A kernel got this address: the whole piece that was written around it may have changed. */
void contents_touch(CUdeviceptr address);

bool contents_are_true(CUdeviceptr start, size_t size);
