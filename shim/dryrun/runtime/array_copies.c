/* The copies to and from arrays that count in bytes. Each is restated as a 3D copy. */
#include "shim/dryrun/runtime/arrays.h"

/* An array with a place in it, or else memory with its pitch. */
struct end {
    cudaArray_const_t array;
    size_t x, y;
    const void *memory;
    size_t pitch;
};

#define ARRAY(array, x, y) ((struct end){array, x, y, NULL, 0})
#define MEMORY(memory, pitch) ((struct end){NULL, 0, 0, memory, pitch})

static cudaError_t copy_2d(struct end to, struct end from, size_t width, size_t height,
                           enum cudaMemcpyKind kind, cudaStream_t stream)
{
    size_t element = 1;
    const cudaError_t status =
        array_sizes(to.array ?: from.array, &element, NULL)
            ?: require(width % element == 0 && to.x % element == 0 && from.x % element == 0);
    const struct cudaMemcpy3DParms copy = {.srcArray = (cudaArray_t)from.array,
                                           .srcPos = {from.x / element, from.y, 0},
                                           .srcPtr = {(void *)from.memory, from.pitch, 0, height},
                                           .dstArray = (cudaArray_t)to.array,
                                           .dstPos = {to.x / element, to.y, 0},
                                           .dstPtr = {(void *)to.memory, to.pitch, 0, height},
                                           .extent = {width / element, height, 1},
                                           .kind = kind};
    return keep_error(status ?: cudaMemcpy3DAsync(&copy, stream));
}

/* The bytes up to the end of the row. Memory has no rows. */
static cudaError_t rest_of_row(struct end end, size_t *rest)
{
    size_t row = SIZE_MAX;
    const cudaError_t status = end.array ? array_sizes(end.array, NULL, &row) : cudaSuccess;
    *rest = row - end.x;
    return status ?: require(end.x < row);
}

static void advance(struct end *end, size_t step, size_t rest)
{
    if (!end->array) {
        end->memory = (const char *)end->memory + step;
    } else if (step < rest) {
        end->x += step;
    } else {
        end->x = 0;
        end->y++;
    }
}

/* The deprecated copies, which go on from the end of one row to the start of the next. */
static cudaError_t copy_flat(struct end to, struct end from, size_t size, enum cudaMemcpyKind kind,
                             cudaStream_t stream)
{
    while (size) {
        size_t to_rest, from_rest;
        cudaError_t status = rest_of_row(to, &to_rest) ?: rest_of_row(from, &from_rest);
        if (status)
            return keep_error(status);
        size_t step = to_rest < from_rest ? to_rest : from_rest;
        step = step < size ? step : size;
        status = copy_2d(to, from, step, 1, kind, stream);
        if (status)
            return status;
        advance(&to, step, to_rest);
        advance(&from, step, from_rest);
        size -= step;
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                     size_t pitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_2d(ARRAY(to, x, y), MEMORY(from, pitch), width, height, kind, stream);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_2d(ARRAY(to, x, y), MEMORY(from, pitch), width, height, kind, NULL);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height,
                                       enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_2d(MEMORY(to, pitch), ARRAY(from, x, y), width, height, kind, stream);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_2d(MEMORY(to, pitch), ARRAY(from, x, y), width, height, kind, NULL);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                     cudaArray_const_t from, size_t from_x, size_t from_y,
                                     size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_2d(ARRAY(to, to_x, to_y), ARRAY(from, from_x, from_y), width, height, kind, NULL);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                   size_t size, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_flat(ARRAY(to, x, y), MEMORY(from, 0), size, kind, stream);
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
                              enum cudaMemcpyKind kind)
{
    return copy_flat(ARRAY(to, x, y), MEMORY(from, 0), size, kind, NULL);
}

cudaError_t cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x, size_t y,
                                     size_t size, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_flat(MEMORY(to, 0), ARRAY(from, x, y), size, kind, stream);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                enum cudaMemcpyKind kind)
{
    return copy_flat(MEMORY(to, 0), ARRAY(from, x, y), size, kind, NULL);
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                   size_t from_x, size_t from_y, size_t size,
                                   enum cudaMemcpyKind kind)
{
    return copy_flat(ARRAY(to, to_x, to_y), ARRAY(from, from_x, from_y), size, kind, NULL);
}
