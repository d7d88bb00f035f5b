#include "shim/dryrun/driver/work.h"

#include "shim/common/driver/copy_destination.h"
#include "shim/dryrun/common/trouble.h"
#include "shim/dryrun/driver/contents.h"
#include "shim/dryrun/driver/event.h"
#include "shim/dryrun/driver/memory.h"
#include "shim/dryrun/driver/reads.h"

/* One end of a copy. */
struct side {
    CUmemorytype type;
    CUdeviceptr base;
    size_t x, y, z, pitch, rows;
};

static struct side source_of(const CUDA_MEMCPY3D *c)
{
    const bool on_host = c->srcMemoryType == CU_MEMORYTYPE_HOST;
    return (struct side){c->srcMemoryType, on_host ? (uintptr_t)c->srcHost : c->srcDevice,
                         c->srcXInBytes,   c->srcY,
                         c->srcZ,          c->srcPitch,
                         c->srcHeight};
}

static struct side destination_of(const CUDA_MEMCPY3D *c)
{
    const bool on_host = c->dstMemoryType == CU_MEMORYTYPE_HOST;
    return (struct side){c->dstMemoryType, on_host ? (uintptr_t)c->dstHost : c->dstDevice,
                         c->dstXInBytes,   c->dstY,
                         c->dstZ,          c->dstPitch,
                         c->dstHeight};
}

static CUdeviceptr row_at(const struct side *side, size_t y, size_t z)
{
    return side->base + ((side->z + z) * side->rows + side->y + y) * side->pitch + side->x;
}

static CUresult check_side(struct side side, size_t width, size_t height, size_t depth)
{
    size_t rows, size;
    if (!side.base || side.type == CU_MEMORYTYPE_ARRAY ||
        ((height > 1 || depth > 1) && side.pitch < width) || (depth > 1 && side.rows < height) ||
        __builtin_mul_overflow(depth - 1, side.rows, &rows) ||
        __builtin_add_overflow(rows, height - 1, &rows) ||
        __builtin_mul_overflow(rows, side.pitch, &size) ||
        __builtin_add_overflow(size, width, &size))
        return CUDA_ERROR_INVALID_VALUE;
    /* Memory that the program registered may be only a part of its buffer. */
    const struct allocation *allocation = allocation_at(side.base);
    const bool is_known = allocation && allocation->origin != ORIGIN_REGISTERED;
    if (is_known || side.type == CU_MEMORYTYPE_DEVICE)
        return require(memory_covers(row_at(&side, 0, 0), size));
    return require(size <= INT64_MAX);
}

static CUresult check_copy(const CUDA_MEMCPY3D *c)
{
    if (!c->WidthInBytes || !c->Height || !c->Depth)
        return CUDA_SUCCESS;
    return check_side(source_of(c), c->WidthInBytes, c->Height, c->Depth)
               ?: check_side(destination_of(c), c->WidthInBytes, c->Height, c->Depth);
}

static bool is_on_host(const struct side *side)
{
    const struct allocation *allocation = allocation_at(side->base);
    return !allocation || allocation->kind == MEMORY_PINNED;
}

static void run_copy(const CUDA_MEMCPY3D *c)
{
    if (!c->WidthInBytes || !c->Height || !c->Depth)
        return;
    const struct side from = source_of(c), to = destination_of(c);
    bool computed = true;
    for (size_t z = 0; z < c->Depth; z++)
        for (size_t y = 0; y < c->Height; y++)
            computed &= contents_copy(row_at(&to, y, z), row_at(&from, y, z), c->WidthInBytes);
    if (is_on_host(&to) && !is_on_host(&from))
        reads_copied(copy_destination(c), computed);
}

static CUresult check_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill)
{
    const size_t element = fill->elementSize;
    size_t width;
    if ((element != 1 && element != 2 && element != 4) || fill->dst % element ||
        __builtin_mul_overflow(fill->width, element, &width))
        return CUDA_ERROR_INVALID_VALUE;
    const struct side side = {CU_MEMORYTYPE_DEVICE, fill->dst, .pitch = fill->pitch};
    return width && fill->height ? check_side(side, width, fill->height, 1) : CUDA_SUCCESS;
}

static void run_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill)
{
    const size_t element = fill->elementSize, width = fill->width * element;
    for (size_t y = 0; width && y < fill->height; y++) {
        uint8_t *row = (uint8_t *)(uintptr_t)(fill->dst + y * fill->pitch);
        if (fill->value == 0)
            backing_zero(allocation_at(fill->dst)->backing, row, width);
        else if (element == 1)
            memset(row, (uint8_t)fill->value, width);
        else
            for (size_t x = 0; x < width; x += element)
                memcpy(row + x, &fill->value, element);
        contents_filled((uintptr_t)row, width);
    }
}

CUresult work_check(const CUgraphNodeParams *work)
{
    static atomic_bool said;
    struct allocation *allocation;
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return check_copy(&work->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return check_fill(&work->memset);
    case CU_GRAPH_NODE_TYPE_HOST:
        return require(work->host.fn);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return require(object_find(work->eventWait.event, OBJECT_EVENT));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return require(object_find(work->eventRecord.event, OBJECT_EVENT));
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return require(work->alloc.bytesize);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return allocation_freeable(work->free.dptr, &allocation);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return require(object_find(work->graph.graph, OBJECT_GRAPH));
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    default:
        return (CUresult)trouble_unmodelled(&said,
                                            "a semaphore or memory-operation node in a graph");
    }
}

static CUresult run_allocation(CUdeviceptr address)
{
    struct allocation *allocation = allocation_at(address);
    if (!allocation || allocation->charged)
        return require(allocation);
    const CUresult status = memory_admit(allocation->gpu, allocation->kind, allocation->size);
    allocation_set_charged(allocation, !status);
    return status;
}

CUresult work_run(const CUgraphNodeParams *work)
{
    const CUresult status = work_check(work);
    if (status)
        return status;
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        run_copy(&work->memcpy.copyParams);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        run_fill(&work->memset);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        reads_after_wait();
        driver_unlock(NULL);
        work->host.fn(work->host.userData);
        driver_lock();
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        event_stamp(object_find(work->eventRecord.event, OBJECT_EVENT));
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return run_allocation(work->alloc.dptr);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        allocation_free(allocation_at(work->free.dptr));
        break;
    default:
        break;
    }
    return CUDA_SUCCESS;
}
