/* The models of cuSOLVER and cuSPARSE. Their workspaces are rough estimates. */
#include <string.h>

#include "shim/dryrun/libraries/models.h"
#include "shim/dryrun/libraries/outputs.h"
#include "shim/dryrun/libraries/types.h"

enum outcome cusolver_workspace(struct call *call)
{
    const int64_t n = call_int(call, "n"), m = call_int_or(call, "m", (int32_t)n);
    const int64_t batch = call_int_or(call, "batch", 1);
    if (m < 0 || n < 0 || batch < 0)
        return BAD_ARGUMENT;
    call->size = m * n * batch + 256;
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
    call->size = 1024 + max64(entries, 0) * 4;
    return DONE;
}

/* The real call counts the entries on the device. The matrix keeps the count that it had. */
enum outcome cusparse_count(struct call *call)
{
    outputs_read_back(call);
    return DONE;
}
