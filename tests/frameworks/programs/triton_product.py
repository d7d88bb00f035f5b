"""The Triton kernels of check_cases.py."""

import triton
import triton.language as tl


@triton.jit
def product(a, out, size, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, size, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * size + inner[None, :])
        total += tl.dot(left, tl.load(a + inner[:, None] * size + columns))
    tl.store(out + rows * size + columns, total)


@triton.jit
def fill(out):
    tl.store(out, 1.0)
