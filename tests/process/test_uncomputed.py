"""What a dry run says and does when a program reads results that no kernel computed."""

import sys

import pytest
from harness import cuvet, dry_run, parse_log, program

STOPPED = 3

# Python with a device: read() launches a kernel and copies its result back.
PRELUDE = """
import time
from ctypes import *
cu = CDLL("libcuda.so.1")
context, module, kernel, memory = (c_void_p() for _ in range(4))
cu.cuInit(0)
cu.cuCtxCreate_v2(byref(context), 0, 0)
ptx = b".version 7.0\\n.target sm_52\\n.address_size 64\\n.entry k(.param .u64 p) { ret; }"
cu.cuModuleLoadData(byref(module), ptx)
cu.cuModuleGetFunction(byref(kernel), module, b"k")
cu.cuMemAlloc_v2(byref(memory), c_size_t(4))
def read():
    arguments, value = (c_void_p * 1)(addressof(memory)), c_int()
    assert cu.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, arguments, None) == 0
    assert cu.cuMemcpyDtoH_v2(byref(value), memory, c_size_t(4)) == 0
    time.sleep(0.01)
    return value.value
"""


def readback(*parts, **options):
    return dry_run("t4", program("readback"), *parts, **options)


def python(folder, code):
    script = folder / "loop.py"
    script.write_text(PRELUDE + code)
    return dry_run("t4", sys.executable, script)


def assert_stopped(result):
    assert result.finding("uncomputed-result")["severity"] == "warning"
    assert (result.code, result.summary["stopped"], result.summary["final"]) == (
        STOPPED,
        True,
        True,
    )


def assert_ended(result, reads):
    assert (result.code, result.summary["warnings"], result.summary["stopped"]) == (0, 0, False)
    assert result.summary["uncomputed_reads"] == reads


@pytest.mark.parametrize(
    ("part", "reads"),
    [("pageable", 4), ("shapes", 2), ("waits", 6), ("indirect", 1), ("launched-graph", 1)],
)
def test_reads_are_counted(part, reads):
    assert readback(part).summary["uncomputed_reads"] == reads


def test_what_the_host_wrote_is_true():
    result = readback("true")
    assert "values: 7 7 1010101" in result.out
    assert_ended(result, 0)
    assert result.summary["first_uncomputed_read"] is None


def test_the_first_read_is_named():
    first = readback("true", "pageable", "shapes").summary["first_uncomputed_read"]
    assert first.startswith("a copy of 1 KiB, from ") and "pageable()" in first


def test_a_python_read_is_named_by_its_line(tmp_path):
    first = python(tmp_path, "read()").summary["first_uncomputed_read"]
    assert first == "a copy of 4 bytes, from read() at loop.py:15"


def test_managed_memory_counts_once_for_each_kernel():
    summary = readback("managed").summary
    assert summary["uncomputed_reads"] == 1
    assert summary["first_uncomputed_read"].startswith("managed or mapped memory")


def test_mapped_memory_counts_and_a_stale_address_does_not():
    assert readback("mapped").summary["uncomputed_reads"] == 1


def test_old_bytes_do_not_come_back_as_a_result():
    assert "values: 0 1010101" in readback("stale").out


@pytest.mark.parametrize("part", ["flag", "chatty", "managed-flag"])
def test_a_waiting_loop_is_stopped(part):
    result = readback(part)
    assert_stopped(result)
    assert "wait_for_" in str(result.finding("uncomputed-result")["stack"])


def test_a_waiting_loop_is_not_out_of_memory():
    result = readback("growing")
    assert_stopped(result)
    assert "filled the device's memory" in result.finding("uncomputed-result")["message"]
    assert (result.findings("alloc-failed"), result.out) == ([], "")


def test_a_note_lets_the_loop_run():
    result = readback("growing", flags=("--severity", "uncomputed-result=note"))
    assert result.finding("uncomputed-result")["severity"] == "note"
    assert (result.out, result.summary["stopped"]) == ("out of memory\n", False)


@pytest.mark.parametrize("part", ["train-printing", "train-loading"])
def test_a_loop_that_makes_progress_runs_to_its_end(part):
    assert_ended(readback(part), 100)


@pytest.mark.parametrize(
    "code",
    [
        "while not read():\n    print('still waiting')",
        "print('still waiting')\nwhile True:\n    if read():\n        break",
    ],
)
def test_a_python_loop_that_waits_is_stopped(tmp_path, code):
    result = python(tmp_path, code)
    assert_stopped(result)
    assert "still waiting" in result.out


@pytest.mark.parametrize(
    "code",
    [
        "for step in range(450):\n    read()",
        "step = 0\nwhile step < 450:\n    step += 1\n    print(read())",
    ],
)
def test_a_bounded_python_loop_runs_to_its_end(tmp_path, code):
    assert_ended(python(tmp_path, code), 450)


def test_an_empty_launch_from_an_uncomputed_count_is_no_error():
    result = readback("counted")
    assert [finding["rule"] for finding in result.findings()] == ["uncomputed-result"]
    assert (result.summary["errors"], result.summary["stopped"]) == (0, False)


def test_the_text_says_it_all():
    lines = cuvet("run", "--dry-run", "t4", "--", program("readback"), "shapes").err.splitlines()
    assert "files that the program writes will hold meaningless values" in lines[0]
    assert "of 14.7 GiB at the peak, with an estimated" in lines[2]
    assert "2 reads of results that no kernel computed" in lines[3]
    assert "a copy of 32 bytes" in lines[4]


def test_a_report_adds_processes_up(tmp_path):
    log = tmp_path / "log.jsonl"
    for device, part in [("t4", "growing"), ("h100", "shapes")]:
        flags = ("--dry-run", device, "--format", "jsonl", "--log-file", log)
        cuvet("run", *flags, "--", program("readback"), part)
    full, other = (r for r in parse_log(log.read_text()) if r["type"] == "summary")
    merged = parse_log(cuvet("report", "--format", "jsonl", log).out)[-1]
    assert merged["uncomputed_reads"] == full["uncomputed_reads"] + other["uncomputed_reads"]
    for field in ("estimated_memory", "estimated_overhead", "capacity", "stopped"):
        assert merged[field] == full[field] != other[field]
    assert merged["first_uncomputed_read"] == other["first_uncomputed_read"]


def test_the_overhead_is_that_of_a_real_h100():
    """MiB in use after each step, as the same program printed them there under driver 580."""
    real = {"context": 526, "kernel": 526, "printf": 588, "streams": 658, "allocations": 1058}
    real |= {"stack-limit": 1850, "large-frame": 2906, "reset": 526}
    h100, t4 = (
        {step: int(used) for step, used in map(str.split, result.out.splitlines())}
        for result in (dry_run(device, program("overhead")) for device in ("h100", "t4"))
    )
    assert h100 == pytest.approx(real, abs=4)
    assert t4["context"] < h100["context"] / 4
