"""Triton with its autotuner, and torch.compile."""

import torch
import triton
import triton.language as tl
from cases import run_cases


@triton.autotune(
    [triton.Config({"TILE": tile}, num_stages=3) for tile in (32, 128)],
    key=["size"],
    cache_results=True,
)
@triton.jit
def matmul(a, b, c, size, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, TILE):
        inner = start + tl.arange(0, TILE)
        left = tl.load(a + rows[:, None] * size + inner)
        total += tl.dot(left, tl.load(b + inner[:, None] * size + columns))
    tl.store(c + rows[:, None] * size + columns, total)


def case_autotune():
    """The architecture that Triton built for, and the tile that it chose."""
    a = torch.randn(512, 512, device="cuda", dtype=torch.float16)
    kernel = matmul[lambda meta: (512 // meta["TILE"],) * 2](a, a, torch.empty_like(a), 512)
    return [kernel.metadata.target.arch, matmul.best_config.kwargs["TILE"]]


def case_compile():
    """How many kernels Inductor generated for a training step, replayed as CUDA graphs."""
    from torch._inductor import metrics

    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.LayerNorm(64))
    compiled = torch.compile(model.cuda(), mode="reduce-overhead")
    for _ in range(3):
        compiled(torch.randn(32, 64, device="cuda")).sum().backward()
        model.zero_grad()
    return metrics.generated_kernel_count


if __name__ == "__main__":
    run_cases(globals())
