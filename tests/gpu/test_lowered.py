"""Lowered kernels against native ones, on a real GPU. lowered_checks.py does the work."""

import os
import shutil
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from bench.cuda_driver import Gpu
from harness import ROOT, cuvet, program, run
from ptx_forms import FORMS

pytestmark = pytest.mark.gpu

TARGETS = ("sm_50", "sm_53", "sm_60", "sm_70", "sm_75", "sm_80", "sm_89", "force")
WATCHED = (
    ("memcheck", "force"),
    ("memcheck", "sm_70"),
    ("memcheck", "sm_50"),
    ("initcheck", "force"),
    ("racecheck", "force"),
    ("synccheck", "force"),
)
CLEAN = f"{len(FORMS)} forms, 0 faults"


@pytest.fixture(scope="module")
def gpu():
    return Gpu()


@pytest.fixture(scope="module")
def checks(gpu):
    """Starts a run when it is first asked for; without xdist, all of them at once."""
    if gpu.arch < 90:
        pytest.skip("the native forms need compute capability 9.0")

    def check(tool, target):
        command = [sys.executable, ROOT / "tests/gpu/lowered_checks.py", target]
        if tool:
            watch = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"]
            command = [*watch, *command, "--small"]
        return run(*command, env={"PYTHONPATH": ROOT / "tests"}, timeout=600)

    cases = [(None, target) for target in TARGETS]
    cases += WATCHED if shutil.which("compute-sanitizer") else ()
    if "PYTEST_XDIST_WORKER" in os.environ:
        yield check
        return
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {case: pool.submit(check, *case) for case in cases}
        yield lambda *case: runs[case].result()


@pytest.mark.parametrize("target", TARGETS)
def test_every_form_equals_the_native_one_and_loses_no_update(checks, target):
    result = checks(None, target)
    assert result.out.strip() == CLEAN, result.out + result.err


@pytest.mark.parametrize(("tool", "target"), WATCHED)
def test_compute_sanitizer_finds_nothing(checks, tool, target):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    result = checks(tool, target)
    if "Device not supported" in result.out:
        pytest.skip("compute-sanitizer does not support this device")
    assert result.code == 0 and CLEAN in result.out, result.out[-4000:] + result.err


def case_kernel(gpu, target, name):
    result = cuvet("lower", "--target", target, program("atomic_cases.fatbin"), "-o", "-")
    assert f"kernel  {name}" in result.err, "it was not lowered"
    return gpu.kernel(gpu.load(result.out), name)


def test_case_11_float2_sums_are_right_when_lowered_for_an_rtx_4090(gpu):
    if gpu.arch < 89:
        pytest.skip("needs compute capability 8.9")
    total = gpu.allocate(8)
    gpu.launch(case_kernel(gpu, "rtx4090", "add_pairs"), 8, 125, total)
    assert struct.unpack("2f", gpu.download(total, 8)) == (1000.0, 2000.0)


def test_case_14_overlapping_doubles_are_right_when_lowered_for_sm_52(gpu):
    sums = gpu.allocate(160)
    gpu.launch(case_kernel(gpu, "sm_52", "add_overlapping"), 1, 10, sums)
    assert struct.unpack("20d", gpu.download(sums, 160)) == (*range(1, 11), *range(9, -1, -1))
