"""--target and --simulate raise no false alarm on real frameworks and on NVIDIA's samples."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
from harness import vet
from other_gpus_checks import FAULTY, JOBS, TARGETS, check_faults, run_quietly, values_of

pytestmark = pytest.mark.gpu

MODES = {"targets": [TARGETS], "t4": ["--simulate=t4"], "l4": ["--simulate=l4", "--simulate-arch"]}
modes = pytest.mark.parametrize("mode", MODES)

# What Triton asks for to compile case_triton for an H100, a T4 and an L4.
TRITON_SHARED = {"targets": 65536, "t4": 16384, "l4": 49152}

# Each sizes a grid from the occupancy calculator, or picks a kernel by architecture.
SAMPLES = (
    "simpleAWBarrier simpleOccupancy reductionMultiBlockCG bf16TensorCoreGemm "
    "dmmaTensorCoreGemm tf32TensorCoreGemm"
).split()


def need(*packages):
    for package in packages:
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")


def run_jobs(folder, mode, *jobs):
    need("torch", "triton", "cupy")
    return values_of(run_quietly(folder / "log", MODES[mode], sys.executable, JOBS, *jobs))


@modes
@pytest.mark.parametrize("jobs", ["training attention cupy", "compiled"])
def test_healthy_jobs(mode, jobs, tmp_path):
    run_jobs(tmp_path, mode, *jobs.split())


@modes
def test_triton_compiles_as_for_the_device_and_runs(mode, tmp_path):
    values = run_jobs(tmp_path, mode, "triton", "autotuned")
    assert values["triton"] == [TRITON_SHARED[mode], 1024]
    assert values["autotuned"][1] == 1024


def test_caching_allocators(tmp_path):
    """One after the other, since each takes 16 GiB."""
    for mode in ("targets", "t4"):
        (tmp_path / mode).mkdir()
        run_jobs(tmp_path / mode, mode, "freed_tensors", "freed_arrays")


@modes
def test_jax(mode, tmp_path):
    need("jax")
    command = (sys.executable, Path(__file__).with_name("workloads.py"), "jax_step")
    # Its pool is then larger than a T4, and leaves the card to other tests.
    env = {"XLA_PYTHON_CLIENT_MEM_FRACTION": 0.2}
    assert float(run_quietly(tmp_path / "log", MODES[mode], *command, env=env).out) > 0


def test_hard_coded_faults_stay_errors(tmp_path):
    need("torch", "triton")
    check_faults(vet(sys.executable, JOBS, *FAULTY, flags=[TARGETS]), tmp_path)


@pytest.mark.parametrize("mode", ["targets", "t4"])
@pytest.mark.parametrize("name", SAMPLES)
def test_cuda_samples(name, mode, tmp_path):
    built = os.environ.get("CUVET_SAMPLES")
    found = list(Path(built).glob(f"Samples/*/{name}/{name}")) if built else []
    if not found:
        pytest.skip("CUVET_SAMPLES does not name a build of cuda-samples, for all architectures")
    run_quietly(tmp_path / "log", MODES[mode], found[0])
