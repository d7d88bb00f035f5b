"""The real resolver, and NVIDIA's own tools in the same process."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import SHIM, cuvet, parse_log, program, run, vet
from stages import rules

pytestmark = pytest.mark.gpu


def test_resolver_gives_the_drivers_answer_or_its_wrapper(tmp_path):
    runtimes = program("lib").glob("libcudart.so.*")
    names = {n for r in runtimes for n in re.findall(rb"\0(cu[A-Z]\w+)(?=\0)", r.read_bytes())}
    assert len(names) > 400
    (tmp_path / "names").write_bytes(b"\n".join(sorted(names)))
    command = (sys.executable, Path(__file__).with_name("resolver_sweep.py"), tmp_path / "names")
    bare, result = run(*command), vet(*command, flags=("--record", tmp_path / "run.rec"))
    assert bare.code == 0, bare.err
    pairs = zip(result.out.splitlines(), bare.out.splitlines(), strict=True)
    assert [pair for pair in pairs if pair[0].removesuffix(" wrapped") != pair[1]][:10] == []
    exports = set(re.findall(r" T (cu[A-Z]\w+)$", run("nm", "-D", SHIM).out, re.M))
    answers = [line.split()[5:] for line in result.out.splitlines()]
    assert {answer[0] for answer in answers if len(answer) == 1} & exports == set()
    assert sum(len(answer) == 2 for answer in answers) > 1000


def beside(tool, options, name, scenarios, tmp_path):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    log = tmp_path / "log"
    logging = ("--format=jsonl", "--log-file", log)
    result = cuvet("run", *logging, "--", tool, *options, program(name), *scenarios)
    result.records = parse_log(log.read_text())
    return result


@pytest.mark.parametrize("name", ["faults_static13", "faults_static12", "faults_shared13"])
def test_beside_compute_sanitizer(name, tmp_path):
    result = beside("compute-sanitizer", [], name, ["bounded=129", "stray-write"], tmp_path)
    assert "Invalid __global__" in result.out, result.out + result.err
    assert "launch-bounds" in rules(result)


@pytest.mark.parametrize("name", ["faults_static13", "faults_static12"])
def test_beside_nsight_compute(name, tmp_path):
    options = ["--clock-control", "none", "--metrics", "sm__warps_launched.sum"]
    result = beside("ncu", options, name, ["grid=2", "bounded=129"], tmp_path)
    if "LibraryNotLoaded" in result.out or "ERR_NVGPUCTRPERM" in result.out:
        pytest.skip("this machine does not let Nsight Compute read counters")
    assert re.search(r"sm__warps_launched.sum +warp +16", result.out), result.out + result.err
    assert "launch-bounds" in rules(result)


def test_an_earlier_kernels_fault_blames_no_later_kernel():
    result = vet(program("faults_static13"), "stray-write", "grid=1", "bounded=1")
    assert rules(result) == ["kernel-fault"]
    assert "plain" in result.finding("kernel-fault")["suspects"][-1]


def test_a_profiler_takes_cupti_over():
    result = vet(program("faults_static12"), "grid=0", "subscribe", "block=1025")
    assert "subscribe 0" in result.out and rules(result) == ["empty-launch"]
    assert "profiler" in result.summary["unchecked"][0]


def test_devices_describes_the_card(tmp_path):
    table = cuvet("devices", "0").out
    assert re.search(r"Threads per block +1024", table) and "PCIe atomics" in table
    (tmp_path / "card.ini").write_text(cuvet("devices", "--dump", "0").out)
    assert cuvet("devices", tmp_path / "card.ini").out.splitlines()[1:] == table.splitlines()[1:]
    assert cuvet("devices", "--require", "cooperative-launch,cc>=7.0").out.startswith("0")
