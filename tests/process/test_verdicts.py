"""The rules against what real drivers answered. The stand-in driver has no part in it."""

import gzip
import sys
from collections import Counter

import pytest
from harness import ROOT, program, run

RECORDINGS = sorted((ROOT / "tests/data").glob("verdicts-*.txt.gz"))
# The rules that each sweep must show on both sides of their limit.
SWEEPS = {
    "launches": """empty-launch grid-too-large block-too-large launch-bounds registers kernel-memory
        shared-memory-limit shared-memory-opt-in cooperative-too-large cluster-shape
        cluster-too-large""",
    "groups": "cooperative-too-large cluster-shape",
    "nodes": "cooperative-too-large cluster-shape cluster-too-large",
    "green": "cooperative-too-large",
    "stacks": "kernel-memory",
    "maps": "tensor-map",
    "arrays": "texture-limit",
    "textures": "texture-limit",
}
# A graph takes a node that breaks one of these, and fails when it is instantiated.
LATE_IN_GRAPH = {"registers", "kernel-memory", "cluster-too-large"}


def check(sweep, recording):
    replay = run(program("replay_verdicts"), input=recording)
    assert replay.code == 0
    accepted, refused, wrong = Counter(), Counter(), []
    for line in replay.out.splitlines():
        driver, ours, found, _, aim, form = line.split()[:6]
        found = found.split(",")[:-1]
        is_node = form == "node" or form.startswith("set-")
        alarms = set(found) - (LATE_IN_GRAPH if is_node else set())
        # Instantiating a graph with too deep a stack fails with a code of its own.
        if (form, driver, found) == ("instantiated", "999", ["kernel-memory"]):
            driver = "1"
        if driver != ours or (driver == "0" and alarms):
            wrong.append(line)
        if driver == "0":
            accepted[aim] += 1
        elif len(found) == 1:
            refused[found[0]] += 1
    assert not wrong, f"{len(wrong)} disagreements, such as:\n" + "\n".join(wrong[:20])
    for rule in SWEEPS[sweep].split():
        passed = accepted[rule] if sweep == "launches" else accepted.total()
        assert min(passed, refused[rule]) >= 100, (rule, accepted, refused)


def sweep_of(path):
    return path.name.removesuffix(".txt.gz").split("-")[-1]


def read(path):
    return gzip.decompress(path.read_bytes()).decode()


def test_the_recordings_cover_every_sweep():
    assert {sweep_of(path) for path in RECORDINGS} == set(SWEEPS)
    lines = [line for path in RECORDINGS for line in read(path).splitlines()]
    assert sum(not line.startswith(("device", "kernel")) for line in lines) >= 100_000


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_recorded_verdicts(path):
    check(sweep_of(path), read(path))


@pytest.mark.gpu
@pytest.mark.parametrize("sweep", [s for s in SWEEPS if s != "stacks"])  # it fills the card
def test_this_driver_with_another_seed(sweep):
    recording = run(sys.executable, ROOT / "tests/gpu/record_verdicts.py", sweep, 7)
    assert recording.code == 0, recording.err
    check(sweep, recording.out)
