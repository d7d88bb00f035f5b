"""Jobs for `cuvet check`, as a user would write them. Usage: check_cases.py NAME good|bad

On Hopper each good one runs and each bad one fails. None catches an exception.
"""

import sys

GIB = 1 << 30


def training(bad):
    import torch
    from torch import nn

    model = nn.Sequential(
        nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.Flatten(), nn.Linear(32 * 30 * 30, 10)
    ).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        images = torch.randn(64, 3, 32 + bad, 32, device="cuda")
        with torch.autocast("cuda", torch.float16):
            loss = model(images).square().mean()
        loss.backward()
        optimizer.step()
    print(loss.item())


def attention(bad):
    """FlashAttention puts the batch on grid.y."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    q = torch.ones(65535 + bad, 1, 16, 64, device="cuda", dtype=torch.float16)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        torch.nn.functional.scaled_dot_product_attention(q, q, q)
    torch.cuda.synchronize()


def tensor(bad):
    import torch

    torch.zeros((200 if bad else 1) * GIB, device="cuda", dtype=torch.uint8)


def held(bad):
    """The good one needs 16 GiB, which is more than a T4 has. The bad one fills any card."""
    import torch

    kept = []
    for _ in range(400 if bad else 16):
        kept.append(torch.zeros(GIB, device="cuda", dtype=torch.uint8))


def fraction(bad):
    import torch

    torch.cuda.set_per_process_memory_fraction(0.01)
    torch.zeros(2 * GIB if bad else 1 << 20, device="cuda", dtype=torch.uint8)


def fp8(bad):
    import torch

    a = torch.ones(64, 64 + bad, device="cuda").to(torch.float8_e4m3fn)
    one = torch.ones((), device="cuda")
    torch._scaled_mm(a, a.t(), one, one, out_dtype=torch.float16)


def triton_tiles(bad):
    """The good one needs more shared memory than Ada has."""
    import torch
    from triton_product import product

    a = torch.ones(1024, 1024, device="cuda", dtype=torch.float16)
    out = torch.empty(1024, 1024, device="cuda")
    product[8, 4](a, out, 1024, 128, 256, 128 if bad else 64, num_stages=4, num_warps=8)
    torch.cuda.synchronize()


def triton_grid(bad):
    import torch
    from triton_product import fill

    fill[1, 65535 + bad](torch.empty(1, device="cuda"))
    torch.cuda.synchronize()


def cupy_block(bad):
    import cupy

    kernel = cupy.RawKernel('extern "C" __global__ void one(float *x) { *x = 1; }', "one")
    kernel((1,), (1024 + bad,), (cupy.zeros(1, cupy.float32),))
    cupy.cuda.Device().synchronize()


def nonzero(bad):
    """Its sizes come from results, so a dry run cannot settle it."""
    import torch

    found = torch.arange(100, device="cuda").remainder(2).nonzero()
    print(found[49 + bad])


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2] == "bad")
