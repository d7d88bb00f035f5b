"""Jobs to judge for other GPUs. Those before case_large_tile run on every GPU from the T4 on."""

import torch
import triton
import triton.language as tl
from cases import run_cases
from torch import nn

GIB = 1 << 30
SIZE = 1024


@triton.jit
def matmul(a, b, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    inner = tl.arange(0, K)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, n, K):
        left = tl.load(a + rows * n + start + inner[None, :])
        total += tl.dot(left, tl.load(b + (start + inner[:, None]) * n + columns))
    tl.store(c + rows * n + columns, total)


def multiply(kernel, **tiling):
    """Returns the shared memory that the kernel takes, and a result that should be SIZE."""
    a = torch.ones(SIZE, SIZE, device="cuda", dtype=torch.float16)
    c = torch.empty(SIZE, SIZE, device="cuda")
    built = kernel[lambda tile: (SIZE // tile["M"], SIZE // tile["N"])](a, a, c, SIZE, **tiling)
    return built.metadata.shared, c[-1, -1].item()


def case_training():
    model = nn.Sequential(
        nn.Conv1d(64, 64, 3, padding=1), nn.TransformerEncoderLayer(256, 2, 512, batch_first=True)
    ).cuda()
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    with torch.autocast("cuda", torch.float16):
        loss = model(torch.randn(8, 64, 256, device="cuda")).square().mean()
    loss.backward()
    optimiser.step()
    torch.ones(4096, device="cuda").half().add(1).sort()


def case_attention():
    x = torch.randn(2, 4, 512, 128, device="cuda", dtype=torch.float16, requires_grad=True)
    backends = nn.attention.SDPBackend
    for fastest in (backends.FLASH_ATTENTION, backends.EFFICIENT_ATTENTION):
        with nn.attention.sdpa_kernel([fastest, backends.MATH]):
            nn.functional.scaled_dot_product_attention(x, x, x).sum().backward()


def case_freed_tensors():
    for size in (4, 5, 7):
        torch.empty(size * GIB, dtype=torch.uint8, device="cuda")
    torch.cuda.empty_cache()


def case_triton():
    return multiply(matmul, M=128, N=128, K=32, num_stages=4)


def case_autotuned():
    configs = [
        triton.Config({"M": 128, "N": 256, "K": 64}, num_stages=4, num_warps=8),
        triton.Config({"M": 128, "N": 128, "K": 32}, num_stages=4),
    ]

    def try_once(launch, quantiles):
        launch()
        return [1.0] * len(quantiles)

    return multiply(triton.autotune(configs, key=["n"], do_bench=try_once)(matmul))


def case_compiled():
    model = nn.Sequential(nn.Linear(256, 256), nn.LayerNorm(256), nn.GELU()).cuda()
    with torch.no_grad():
        torch.compile(model)(torch.randn(64, 256, device="cuda"))


def case_cupy():
    import cupy

    cupy.sort(cupy.sin(cupy.arange(65536, dtype="float32"))).sum()


def case_freed_arrays():
    import cupy

    for size in (4, 5, 7):
        cupy.empty(size * GIB, dtype="uint8")
    cupy.get_default_memory_pool().free_all_blocks()


def case_large_tile():
    return multiply(matmul, M=128, N=256, K=64, num_stages=4, num_warps=8)


def case_other_large_tile():
    return multiply(matmul, M=128, N=128, K=64, num_stages=5, num_warps=8)


def case_held_tensors():
    return len([torch.empty(GIB, dtype=torch.uint8, device="cuda") for _ in range(16)])


def case_fp8():
    a = torch.ones(256, 256, device="cuda").to(torch.float8_e4m3fn)
    one = torch.ones((), device="cuda")
    torch._scaled_mm(a, a.t(), one, one, out_dtype=torch.float16)


def case_large_gradient():
    row = torch.ones(1, device="cuda", requires_grad=True)
    picked = row.expand(16 * GIB // 4)[0]
    picked.backward()
    torch.cuda.empty_cache()


run_cases(globals())
