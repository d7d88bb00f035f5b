/* The models of cuBLAS and cuBLASLt. */
#include <string.h>

#include "shim/dryrun/libraries/constants.h"
#include "shim/dryrun/libraries/handle.h"
#include "shim/dryrun/libraries/layouts.h"
#include "shim/dryrun/libraries/models.h"
#include "shim/dryrun/libraries/types.h"

enum outcome cublas_version(struct call *call)
{
    call->size = call_real_version(call, "cublasGetProperty", 10000);
    return DONE;
}

static int64_t count_named(const struct call *call, const char *name)
{
    return call_named(call, "_64") ? call_long(call, name) : call_int(call, name);
}

/* A vector is a matrix of one row, whose leading dimension is its increment. */
enum outcome cublas_copy(struct call *call)
{
    const int64_t rows = call_named(call, "Vector") ? 1 : count_named(call, "rows");
    const int64_t columns = count_named(call, "columns"), element = count_named(call, "element");
    const int64_t from_step = count_named(call, "from_step");
    const int64_t to_step = count_named(call, "to_step");
    if (rows < 0 || columns < 0 || element <= 0 || from_step <= 0 || to_step <= 0)
        return BAD_ARGUMENT;
    if (!rows || !columns)
        return DONE;

    const CUdeviceptr from = (uintptr_t)call_pointer(call, "from");
    const CUdeviceptr to = (uintptr_t)call_pointer(call, "to");
    const CUDA_MEMCPY2D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = from,
        .srcPitch = (size_t)(from_step * element),
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = to,
        .dstPitch = (size_t)(to_step * element),
        .WidthInBytes = (size_t)(rows * element),
        .Height = (size_t)columns,
    };
    const CUresult status =
        from_step == rows && to_step == rows
            ? cuMemcpyAsync(to, from, copy.WidthInBytes * copy.Height, call->stream)
            : cuMemcpy2DAsync(&copy, call->stream);
    return outcome_of(status ?: call_named(call, "Async") ? CUDA_SUCCESS : cuStreamSynchronize(0));
}

static enum outcome judge_layouts(const struct call *call)
{
    static const char *const layouts[] = {"Adesc", "Bdesc", "Cdesc", "Ddesc"};
    enum outcome outcome = DONE;
    for (size_t i = 0; i < COUNT_OF(layouts) && !outcome; i++) {
        int32_t type = 0;
        size_t written;
        if (CALL_REAL(call, "cublasLtMatrixLayoutGetAttribute", call_pointer(call, layouts[i]),
                      CUBLASLT_MATRIX_LAYOUT_TYPE, &type, sizeof type, &written))
            return BAD_ARGUMENT;
        outcome = type_judge(call, type_of_cuda(type));
    }
    return outcome;
}

enum outcome cublaslt_algorithm(struct call *call)
{
    struct lt_heuristic_result *result = call_pointer(call, "result");
    if (!result || call_int_or(call, "wanted", 1) < 1)
        return BAD_ARGUMENT;
    *result = (struct lt_heuristic_result){.waves = 1};
    return judge_layouts(call);
}

enum outcome cublaslt_blank_algorithm(struct call *call)
{
    struct lt_algorithm *algorithm = call_pointer(call, "algorithm");
    if (!algorithm)
        return BAD_ARGUMENT;
    *algorithm = (struct lt_algorithm){0};
    return DONE;
}

enum outcome cublaslt_attribute(struct call *call)
{
    void *value = call_pointer(call, "value");
    call->size = value ? call_long(call, "room") : 0;
    if (value)
        memset(value, 0, (size_t)call->size);
    return DONE;
}

enum outcome cublaslt_matmul(struct call *call)
{
    void *largest = NULL;
    size_t written;
    CALL_REAL(call, "cublasLtMatmulDescGetAttribute", call_pointer(call, "operation"),
              CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, &largest, sizeof largest, &written);
    const enum outcome outcome = judge_layouts(call);
    if (!outcome)
        call_written(call, largest);
    return outcome;
}
