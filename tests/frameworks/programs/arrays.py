"""CuPy and Numba."""

import numpy as np
from cases import run_cases


def shapes(*arrays):
    return [list(array.shape) for array in arrays]


def case_cupy_kernels():
    import cupy as cp

    x = cp.arange(1024, dtype=cp.float32)
    source = 'extern "C" __global__ void clear(float *x) { x[threadIdx.x] = 0; }'
    cp.RawKernel(source, "clear")((1,), (1024,), (x,))
    return shapes(x * 2 + 1, x.sum(), cp.sort(x), cp.cumsum(x))


def case_cupy_libraries():
    import cupy as cp

    a = cp.random.rand(32, 32, dtype=cp.float32)
    linalg = cp.linalg
    return shapes(
        a @ a, cp.fft.rfft2(a), linalg.solve(a, a), linalg.svd(a)[1], linalg.eigh(a)[0],
        linalg.qr(a)[1], linalg.cholesky(a),
    )  # fmt: skip


def case_cupy_sparse():
    import cupy as cp
    from cupyx.scipy.sparse import csr_matrix

    parts = np.ones(16, np.float32), np.arange(16, dtype=np.int32), np.arange(17, dtype=np.int32)
    matrix = csr_matrix(tuple(map(cp.asarray, parts)), shape=(16, 16))
    return shapes(matrix @ cp.ones(16, cp.float32), matrix.tocsc(), matrix + matrix)


def case_numba():
    from numba import cuda

    @cuda.jit
    def double(x):
        x[cuda.grid(1)] *= 2

    x = cuda.to_device(np.ones(1 << 16))
    double[256, 256](x)
    return [list(cuda.get_current_device().compute_capability), x.copy_to_host().size]


def case_numba_too_many_threads():
    from numba import cuda

    @cuda.jit
    def nothing():
        pass

    nothing[256, 2048]()


if __name__ == "__main__":
    run_cases(globals())
