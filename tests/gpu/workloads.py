"""Real frameworks at work: `workloads.py NAME` prints results that must not depend on cuvet."""

import hashlib
import os
import resource
import sys
import tempfile
import time

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"


def digest(array):
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]


def trainer():
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten(2),
        nn.Linear(900, 64), nn.LayerNorm(64), nn.GELU(), nn.Flatten(), nn.Linear(2048, 10),
    ).cuda()  # fmt: skip
    optimiser = torch.optim.Adam(model.parameters())
    images, labels = torch.randn(16, 3, 32, 32).cuda(), torch.randint(10, (16,)).cuda()

    def step():
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimiser.step()
        return loss.item()

    return step


def training():
    step = trainer()
    losses = [step() for _ in range(5)]
    assert losses[-1] < losses[0]
    print(losses)


def first_step():
    """Seconds from before the import to the end of the first step, and peak KiB."""
    start = time.perf_counter()
    trainer()()
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def profiled():
    """Prints how many kernels PyTorch's profiler saw, over all that the process does on the GPU."""
    import json

    import torch

    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        trainer()()
        torch.cuda.synchronize()
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        profile.export_chrome_trace(trace.name)
        with open(trace.name) as written:
            print(sum(event.get("cat") == "kernel" for event in json.load(written)["traceEvents"]))


def operators():
    import torch

    torch.manual_seed(0)
    x = torch.randn(4, 8, 256, 64, device="cuda", dtype=torch.bfloat16)
    square = torch.randn(256, 256, device="cuda")
    for result in (
        torch.nn.functional.scaled_dot_product_attention(x, x, x),
        x @ x.transpose(-1, -2),
        torch.fft.rfft(square).abs(),
        torch.linalg.inv(square),
        square.sort().values,
        square.topk(5).values,
        square.relu().to_sparse_csr() @ torch.eye(256, device="cuda"),
        torch.bincount(square.abs().long().flatten()),
        square.cpu().pin_memory().cuda(non_blocking=True),
    ):
        print(digest(result.float().cpu().numpy()))


def compiled():
    import torch

    torch.manual_seed(0)
    function = torch.compile(lambda x: (x.sin() * 2).softmax(-1))
    print(digest(function(torch.randn(64, 512, device="cuda")).cpu().numpy()))


def captured():
    import torch

    x = torch.eye(256, device="cuda") * 2
    (x @ x).sum().item()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = (x @ x).tanh().sum()  # tanh is first used, and so first looked at, while capturing
    for _ in range(3):
        graph.replay()
    print(y.item())


def green_context():
    import torch

    x = torch.ones(1024, device="cuda")
    context = torch.cuda.green_contexts.GreenContext.create(num_sms=16, device_id=0)
    context.set_context()
    y = (x * 3).sum()
    context.pop_context()
    print(y.item(), (x * 3).sum().item())


def nccl():
    import torch
    import torch.distributed as group

    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        group.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
        x, y = torch.arange(4096.0, device="cuda"), torch.empty(4096, device="cuda")
        group.all_reduce(x, group.ReduceOp.AVG)
        group.all_to_all_single(y, x)
        print(y.sum().item())
        group.destroy_process_group()


def triton_kernel():
    global tl  # Triton looks a kernel's names up among its module's globals
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def total(values, out, BLOCK: "tl.constexpr"):
        block = tl.load(values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
        tl.atomic_add(out, tl.sum(block))

    out = torch.zeros(1, device="cuda")
    total[(8,)](torch.ones(8192, device="cuda"), out, BLOCK=1024)
    print(out.item())


def cupy_arrays():
    import cupy

    x = cupy.arange(65536, dtype="float32").reshape(256, 256)
    print(digest((cupy.sort(cupy.sin(x) @ x).sum(0)).get()))


def jax_step():
    import jax
    import jax.numpy as jnp

    assert jax.default_backend() == "gpu"
    gradient = jax.jit(jax.grad(lambda w: jnp.tanh(w @ w).sum()))
    print(float(gradient(jnp.eye(128) / 2).sum().round(1)))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
