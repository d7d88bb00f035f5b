"""Findings under pytest, with and without the plugin's --cuvet."""

import re
import sys

import pytest
from harness import BUILD, CUVET, ROOT, cuvet, dry_run, program, run

SUITE = """
import ctypes, subprocess, pytest

cuda = ctypes.CDLL("libcuda.so.1")
context, module = ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
assert not cuda.cuModuleLoadData(ctypes.byref(module), b'''.version 7.0
.target sm_75
.address_size 64
.visible .entry idle() { ret; }
.visible .entry own() { .local .u32 x; .reg .u64 a; .reg .u32 r;
  mov.u64 a, x; cvta.local.u64 a, a; atom.add.u32 r, [a], 1; ret; }''')

def launch(name, block):
    kernel = ctypes.c_void_p()
    cuda.cuModuleGetFunction(ctypes.byref(kernel), module, name)
    cuda.cuLaunchKernel(kernel, 1, 1, 1, block, 1, 1, 0, None, None, None)

def test_good(): launch(b"idle", 32)

@pytest.mark.parametrize("case", ["a (b)", "c"])
def test_block(case): launch(b"idle", 2000)

@pytest.mark.parametrize("case", [1, 2])
def test_atomic(case): launch(b"own", 32)

def test_child(): subprocess.run([FAULTS, "grid=0"], capture_output=True)

def test_still_good(): launch(b"idle", 64)
"""
OFFENDERS = {
    "test_block[a (b)]": "block-too-large",
    "test_block[c]": "block-too-large",
    "test_atomic[1]": "atomic-local-memory",
    "test_atomic[2]": "atomic-local-memory",
    "test_child": "empty-launch",
}
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
WITH_PLUGIN = (*PYTEST, "-p", "pytest_cuvet")
ENVIRONMENT = {"PYTHONPATH": ROOT / "shim/python", "PYTHONDONTWRITEBYTECODE": 1}


@pytest.fixture
def suite(tmp_path):
    faults = f"FAULTS = {str(program('faults_shared13'))!r}\n"
    (tmp_path / "test_gpu.py").write_text(faults + SUITE)
    return tmp_path


def test_findings_name_each_offending_test(suite):
    result = dry_run("h100", *PYTEST, cwd=suite)
    assert result.code == 0, result.out
    named = {(f["test"], f["rule"]) for f in result.errors}
    assert named == {(f"test_gpu.py::{test}", rule) for test, rule in OFFENDERS.items()}
    assert len({f["id"] for f in result.findings("block-too-large")}) == 1


def test_a_report_names_each_too(suite):
    flags = ["--dry-run=h100", "--format=jsonl", "--log-file=log"]
    assert cuvet("run", *flags, "--", *PYTEST, cwd=suite).code == 0
    report = cuvet("report", "log", cwd=suite).out
    assert [test for test in OFFENDERS if f"test_gpu.py::{test}\n" not in report] == []


@pytest.mark.parametrize("workers", [0, 2])
def test_findings_of_passing_tests_outlive_the_capture(suite, workers):
    result = cuvet("run", "--dry-run=h100", "--", *PYTEST, "-n", workers, cwd=suite)
    assert result.code == 0, result.out
    assert "test_gpu.py::test_block[c]" in result.err and "[block-too-large]" in result.err


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("preloaded", [False, True])
def test_the_plugin_fails_those_tests(suite, workers, preloaded):
    environment = {**ENVIRONMENT, "CUVET_OPTIONS": "dry-run=h100", "PATH": BUILD / "bin"}
    start = (CUVET, "run", "--") if preloaded else ()
    result = run(*start, *WITH_PLUGIN, "--cuvet", "-n", workers, cwd=suite, env=environment)
    assert result.code == 1 and "5 failed, 2 passed" in result.out, result.out + result.err
    for test, rule in OFFENDERS.items():
        failure = re.search(rf"_ {re.escape(test)} _+\n(?:\[gw.*\n)?(.*)", result.out)
        assert failure[1].startswith("cuvet: error: ") and f"[{rule}]" in failure[1]


def test_the_plugin_follows_suppressions_and_is_off_by_default(suite):
    (suite / "known").write_text("*:*\n")
    start = ("run", "--dry-run=h100")
    assert cuvet(*start, "--", *WITH_PLUGIN, cwd=suite, env=ENVIRONMENT).code == 0
    hidden = (*start, "--suppressions=known", "--", *WITH_PLUGIN, "--cuvet")
    assert cuvet(*hidden, cwd=suite, env=ENVIRONMENT).code == 0


def test_a_finding_at_import_fails_the_collection(suite):
    with open(suite / "test_gpu.py", "a") as file:
        file.write('launch(b"idle", 0)\n')
    result = cuvet(
        "run", "--dry-run=h100", "--", *WITH_PLUGIN, "--cuvet", cwd=suite, env=ENVIRONMENT
    )
    assert result.code == 2 and "[empty-launch]" in result.out
