"""Failures that CUDA users have met, each as a dry run on the card where they met it."""

import pytest
from harness import cuvet, dry_run, program
from stages import rules, statuses


def faults(device, *scenarios, **options):
    return dry_run(device, program("faults_shared13"), *scenarios, **options)


def test_unchecked_launch_with_a_tall_grid():
    result = cuvet("run", "--dry-run", "t4", "--", program("faults_shared13"), "grid-y=65536")
    assert "error: grid.y is 65536; the limit is 65535 [grid-too-large]" in result.err
    assert "plain in faults_shared13" in result.err and "faults.cu:" in result.err
    assert "never ran  plain" in result.err
    assert (result.code, result.out) == (0, "launch 1\nend 0\n")


def test_grid_that_follows_the_input():
    grown = faults("h100", "grid-y=8192", "grid-y=32768", flags=["--advice"])
    assert grown.finding("grid-headroom")["actual"] == 32768
    steady = faults("h100", "grid-y=32768", "grid-y=32768", flags=["--advice"])
    assert steady.findings("grid-headroom") == []


def test_empty_input():
    assert "surface at a later call" in faults("l4", "grid=0").finding("empty-launch")["message"]


def test_too_many_registers():
    finding = faults("rtx4090", "hungry=512").finding("registers")
    assert "162 registers" in finding["message"] and "memory is not the cause" in finding["message"]
    assert "at most 384 threads" in finding["fix"]


def test_tile_tuned_for_hopper():
    assert faults("h100", "opt-in=106496", "tile=106496").findings() == []
    result = faults("rtx5090", "opt-in=106496", "tile=106496")
    assert result.finding("shared-memory-limit")["limit"] == 101376


def test_tile_too_large_for_turing():
    finding = faults("t4", "tile=81920").finding("shared-memory-limit")
    assert (finding["actual"], finding["limit"]) == (81920, 65536)


def test_missing_opt_in():
    fix = faults("a100", "tile=55296").finding("shared-memory-opt-in")["fix"]
    assert "cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 55296)" in fix


def test_another_thread_lowers_the_limit():
    result = faults("a100", "tile=1024", "opt-in-elsewhere=4", "tile=1024")
    message = result.finding("shared-memory-opt-in")["message"]
    assert "set to 4, lowered by thread" in message and "cudaFuncSetAttribute" in message
    assert f"thread {result.summary['pid']} " not in message
    assert "race" in result.finding("shared-memory-opt-in")["fix"]


def test_a_thread_that_lowers_its_own_limit_is_no_race():
    result = faults("a100", "tile=1024", "opt-in=4", "tile=1024")
    assert "race" not in result.finding("shared-memory-opt-in")["fix"]


def test_sizes_that_wrapped_in_32_bits():
    held, wrapped = f"malloc={12 << 30}", 2**32 - 3072
    failed = faults("t4", held, f"malloc={wrapped}").finding("alloc-failed")
    assert "-3072" in failed["message"] and failed["fix"].startswith("look for an overflow")
    scaled = faults("t4", f"malloc={wrapped * 8}").finding("alloc-too-large")
    assert "-3072 elements of 8 bytes" in scaled["message"]
    assert "-3072" in faults("t4", f"tile={wrapped}").finding("shared-memory-limit")["message"]
    assert "overflow" not in faults("t4", held, f"malloc={2**32}").finding("alloc-failed")["fix"]
    assert "overflow" in faults("t4", "grid=0").finding("empty-launch")["fix"]


def test_size_that_went_negative():
    finding = faults("a100", f"malloc={2**64 - 2**30}").finding("alloc-negative")
    assert finding["actual"] == -(2**30) and "-1073741824" in finding["message"]


@pytest.mark.parametrize("name", ["faults_shared13", "faults_shared12"])
def test_prefetch_without_concurrent_managed_access(name):
    result = dry_run("orin", program(name), "prefetch")
    assert "device number is not at fault" in result.finding("managed-memory")["message"]
    assert statuses(result, "prefetch") == [101]
    assert dry_run("h100", program(name), "prefetch").findings() == []


@pytest.mark.parametrize(("name", "branch"), [("faults_shared12", 525), ("faults_shared13", 580)])
def test_driver_older_than_the_runtime(name, branch):
    result = dry_run("v100@470", program(name), "grid=1", "malloc=4")
    assert rules(result) == ["driver-too-old"]
    assert f"driver {branch} or later" in result.finding("driver-too-old")["fix"]
    assert statuses(result) == [35]


def test_ptx_newer_than_the_driver(tmp_path):
    (tmp_path / "card.ini").write_text("compute_capability = 10.0\ncuda_version = 12.3\n")
    result = dry_run(tmp_path / "card.ini", program("faults_shared12"), "grid=1", "bounded=1")
    assert statuses(result) == [222, 222]
    assert [f["symbol"] for f in result.findings("ptx-too-new")] == ["plain", "bounded"]
    assert "driver 550 or later" in result.errors[0]["fix"]


def test_ptx_alone_is_judged_by_a_compiler():
    result = faults("b200", "hungry=1024")
    assert (statuses(result), rules(result)) == ([701], ["registers"])
    result = faults("b200", "hungry=1024", flags=["--ptx-compiler=off"])
    assert rules(result) == [] and "only PTX" in result.finding("unchecked")["message"]
