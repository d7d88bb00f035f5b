"""PyTorch, Triton, CuPy and JAX: the same results, and no false alarm."""

import importlib.util
import sys
from pathlib import Path

import pytest
from harness import run, vet
from stages import rules

pytestmark = pytest.mark.gpu

WORKLOADS = {
    **dict.fromkeys("training operators compiled captured green_context nccl".split(), "torch"),
    **{"triton_kernel": "triton", "cupy_arrays": "cupy", "jax_step": "jax"},
}
SHARING = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def workload(name):
    package = WORKLOADS.get(name, "torch")
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")
    return sys.executable, Path(__file__).with_name("workloads.py"), name


@pytest.mark.parametrize("name", WORKLOADS)
def test_unchanged(name):
    bare = run(*workload(name), env=SHARING)
    assert bare.code == 0, bare.err
    result = vet(*workload(name), env=SHARING)
    assert (result.code, result.out) == (0, bare.out), result.err
    assert rules(result) == [] and result.of_type("event") == [], result.records
    assert max(summary["launches"] for summary in result.of_type("summary")) > 0


def test_launch_count_equals_the_profilers():
    result = vet(*workload("profiled"))
    assert result.summary["launches"] == int(result.out) > 20


@pytest.mark.parametrize("flags", [[], ["--simulate-arch"]], ids=["limits", "arch"])
def test_training_on_a_simulated_card(flags):
    result = vet(*workload("training"), flags=["--simulate", "rtx4090", *flags])
    assert (result.code, rules(result)) == (0, []), (result.err, result.findings())


def test_targets_blame_neither_nvidia_nor_triton():
    result = vet(*workload("training"), flags=["--target", "t4,a100,rtx4090,b200"])
    assert (result.code, result.errors) == (0, [])
    result = vet(*workload("triton_kernel"), flags=["--target", "t4", "--ptx-compiler", "off"])
    notes = [finding for finding in result.findings() if finding["symbol"] == "total"]
    assert [note["rule"] for note in notes] == ["unchecked"] and "run time" in notes[0]["message"]


def test_a_fault_in_python_names_its_line():
    workload("cupy_arrays")
    kernel = "cupy.RawKernel('extern \"C\" __global__ void idle() {}', 'idle')"
    result = vet(sys.executable, "-c", f"import cupy\n{kernel}((1, 70000), (32,), ())")
    stack = result.finding("grid-too-large")["stack"]
    assert ("<string>", 2) in [(frame["file"], frame["line"]) for frame in stack]


def test_a_crash_in_pytorch_names_its_kernel_and_line():
    workload("training")
    lines = ["import torch", "x = torch.ones(9, device='cuda')", "i = torch.tensor([99]).cuda()"]
    result = vet(sys.executable, "-c", "\n".join([*lines, "y = x[i]", "y.cpu()"]))
    assert rules(result) == ["kernel-fault"]
    fault = result.finding("kernel-fault")
    assert "index" in fault["suspects"][0] or "gather" in fault["suspects"][0]
    assert fault["suspect_launches"][0]["site"].endswith("<string>:4")
