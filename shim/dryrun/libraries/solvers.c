/* The models of cuSOLVER and cuSPARSE. Their workspaces were fitted to CUDA 13.0 on an H100. */
#include <string.h>

#include "shim/dryrun/libraries/models.h"
#include "shim/dryrun/libraries/outputs.h"
#include "shim/dryrun/libraries/types.h"

/* In values of the matrix's type. The first row whose name is part of the call's counts. */
static const struct dense_fit {
    const char *name;
    int64_t per_value, per_row, least;
} dense_fits[] = {
    {"potrf", 0, 2, 40},     {"getrf", 0, 4, 192},     {"geqrf", 0, 1152, 786432},
    {"sytrf", 0, 96, 24608}, {"gqr", 0, 384, 34048},   {"mqr", 2, 512, 92416},
    {"gesvdj", 2, 0, 5184},  {"gesvd", 3, 256, 77152}, {"evj", 2, 0, 3109},
    {"ev", 4, 128, 93219},   {"", 1, 0, 1024}, /* not measured */
};

/* The generic and the mixed-precision calls count bytes. */
static int64_t unit_of(const struct call *call)
{
    if (call_named(call, "cusolverDnX"))
        return type_of_cuda(call_int(call, "type")).bits / 8;
    return call_named(call, "gesv_") || call_named(call, "gels_") ? 16 : 1;
}

enum outcome cusolver_workspace(struct call *call)
{
    const int64_t n = call_int(call, "n"), m = call_int_or(call, "m", (int32_t)n);
    const int64_t batch = call_int_or(call, "batch", 1);
    if (m < 0 || n < 0 || batch < 0)
        return BAD_ARGUMENT;
    const struct dense_fit *fit = dense_fits;
    while (!call_named(call, fit->name))
        fit++;
    call->size = max64(fit->per_value * m * n + fit->per_row * m, fit->least) * max64(batch, 1) *
                 unit_of(call);
    return DONE;
}

/* The object of the role `new` has room for the matrix's order. */
enum outcome cusolver_lu_size(struct call *call)
{
    call_put_int(call, "factors", call_int(call, "n"));
    return DONE;
}

/* Factors with no entries, and no exchange of rows or columns. */
enum outcome cusolver_lu_factors(struct call *call)
{
    const int32_t *n = call_pointer(call, "factors");
    int32_t *p = call_pointer(call, "p"), *q = call_pointer(call, "q");
    int32_t *l_rows = call_pointer(call, "l_rows"), *u_rows = call_pointer(call, "u_rows");
    if (!n || *n < 0 || !p || !q || !l_rows || !u_rows)
        return BAD_ARGUMENT;
    for (int32_t i = 0; i < *n; i++)
        p[i] = q[i] = i;
    memset(l_rows, 0, ((size_t)*n + 1) * sizeof *l_rows);
    memset(u_rows, 0, ((size_t)*n + 1) * sizeof *u_rows);
    outputs_read_back(call);
    return DONE;
}

enum outcome cusparse_version(struct call *call)
{
    call->size = call_real_version(call, "cusparseGetProperty", 1000);
    return DONE;
}

enum outcome cusparse_workspace(struct call *call)
{
    int64_t rows = 0, columns = 0, entries = call_int(call, "nnz");
    const void *matrix = call_pointer(call, "matrix");
    if (matrix && !call_named(call, "DenseToSparse") &&
        CALL_REAL(call, "cusparseSpMatGetSize", matrix, &rows, &columns, &entries))
        return BAD_ARGUMENT;
    if (call_named(call, "SpGEMM_compute")) /* by the products, if the other matrix is as full */
        call->size = entries * divide_up(entries, max64(rows, 1)) * 24;
    else if (call_named(call, "SpMV") || call_named(call, "SpMM"))
        call->size = entries / 6;
    else
        call->size = entries * 12;
    call->size = max64(call->size, 128); /* programs take 0 for a failure to allocate */
    return DONE;
}

/* The real call counts the entries on the device. The matrix keeps the count that it had. */
enum outcome cusparse_count(struct call *call)
{
    outputs_read_back(call);
    return DONE;
}
