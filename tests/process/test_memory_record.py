"""The `memory` record: device memory over a run, and who held it at the peak."""

import sys

import pytest
from harness import cuvet, dry_run, parse_log, program
from logs import lines, memory, report

MIB, GIB = 1 << 20, 1 << 30
PRELUDE = """\
import ctypes as c; cuda = c.CDLL("libcuda.so.1"); cuda.cuInit(0); context = c.c_void_p()
cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0); cuda.cuCtxSetCurrent(context)
block = lambda: c.c_uint64(); size = c.c_size_t; MIB = 1 << 20; GIB = 1 << 30
alloc, free = cuda.cuMemAlloc_v2, cuda.cuMemFree_v2
"""
FIRST_LINE = PRELUDE.count("\n") + 1


@pytest.fixture
def traced(tmp_path):
    def traced(*steps, flags=()):
        script = tmp_path / "train.py"
        script.write_text(PRELUDE + "\n".join(steps))
        result = dry_run("t4", sys.executable, script, flags=flags)
        assert result.code == 0, result.err
        (record,) = result.of_type("memory")
        return record

    return traced


def holders(record):
    return [
        (site["stack"][0]["line"] - FIRST_LINE, site["bytes"], site["blocks"])
        for site in record["sites"]
    ]


def test_sites_are_those_of_the_peak_and_not_of_the_end(traced):
    record = traced(
        "early = block(); alloc(c.byref(early), size(3 * GIB)); free(early)",
        "weights = block(); alloc(c.byref(weights), size(GIB))",
        "batch = [block(), block()]; [alloc(c.byref(each), size(2 * GIB)) for each in batch]",
        "[free(each) for each in batch]",
        "late = block(); alloc(c.byref(late), size(3 * GIB))",
        flags=("--target", "l4"),
    )
    assert (record["device"], record["peak"], record["refused"]) == ("T4", 5 * GIB, None)
    assert holders(record) == [(2, 4 * GIB, 2), (1, GIB, 1)]
    assert [point[2] // GIB for point in record["points"]] == [3, 0, 1, 3, 5, 3, 1, 4]
    assert record["sites"][0]["stack"][0]["file"].endswith("/train.py")
    assert [each["name"] for each in record["targets"]] == ["L4"]
    assert 14 * GIB < record["capacity"] < 16 * GIB < record["targets"][0]["capacity"]


def test_a_long_run_keeps_its_peak_in_few_points(traced):
    record = traced(
        "one = block()",
        "for step in range(20000):",
        "    alloc(c.byref(one), size(GIB if step == 12345 else 4096)); free(one)",
    )
    calls = [point[1] for point in record["points"]]
    assert 100 < len(calls) <= 257 and calls == sorted(set(calls)) and calls[-1] == 40000
    assert [point[1:] for point in record["points"] if point[2] > 4096] == [[24691, GIB]]
    assert holders(record) == [(2, GIB, 1)]


def test_a_refused_request_is_recorded(traced):
    record = traced(
        "alloc(c.byref(block()), size(10 * GIB))", "alloc(c.byref(block()), size(8 * GIB))"
    )
    refused = record["refused"]
    assert (record["peak"], refused["point"][2], refused["bytes"]) == (10 * GIB, 10 * GIB, 8 * GIB)
    assert refused["stack"][0]["line"] == FIRST_LINE + 1


def test_native_code_is_named_by_its_own_function():
    result = dry_run("t4", program("faults_shared13"), f"allocators={4 * MIB}", f"malloc={GIB}")
    (record,) = result.of_type("memory")
    (site,) = record["sites"]
    assert (record["peak"], site["bytes"]) == (GIB, GIB)
    assert site["stack"][0]["object"].endswith("/faults_shared13")


def test_a_report_keeps_the_highest_process_of_each_model():
    records = [memory(0, "T4", 1, 2), memory(1, "T4", 7, 1), memory(2, "T4", 3), memory(3, "L4", 5)]
    merged = report(*records)
    kept = merged.of_type("memory")
    assert [(each["device"], each["peak"] // GIB) for each in kept] == [("T4", 7), ("L4", 5)]
    assert (kept[0]["points"], kept[0]["sites"]) == (records[1]["points"], records[1]["sites"])
    again = cuvet("report", "--format=jsonl", "-", input=lines(*merged.records))
    assert [each for each in parse_log(again.out) if each["type"] == "memory"] == kept
