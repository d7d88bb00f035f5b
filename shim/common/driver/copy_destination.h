/* Where a copy in the driver's most general form puts its bytes. */
#pragma once

#include <cuda.h>

#include "shim/common/driver/host_rows.h"

/* For a copy that the driver has accepted. */
static inline struct host_rows copy_destination(const CUDA_MEMCPY3D *copy)
{
    const uintptr_t base =
        copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost : copy->dstDevice;
    const size_t slice_pitch = copy->dstHeight * copy->dstPitch;
    const size_t offset =
        copy->dstZ * slice_pitch + copy->dstY * copy->dstPitch + copy->dstXInBytes;
    return (struct host_rows){(uint8_t *)(base + offset),
                              copy->WidthInBytes,
                              copy->Height,
                              copy->Depth,
                              copy->dstPitch,
                              slice_pitch};
}
