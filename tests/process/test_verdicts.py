"""The Launch rules against what real drivers answered. The stand-in driver has no part in it."""

import gzip
import sys
from collections import Counter

import pytest
from harness import ROOT, program, run

RECORDINGS = sorted((ROOT / "tests/data").glob("verdicts-*.txt.gz"))
REFUSABLE = """empty-launch grid-too-large block-too-large launch-bounds registers kernel-memory
    shared-memory-limit shared-memory-opt-in cooperative-too-large cluster-shape
    cluster-too-large""".split()


def check(recording):
    replay = run(program("replay_verdicts"), input=recording)
    assert replay.code == 0
    accepted, refused, wrong = Counter(), Counter(), []
    lines = replay.out.splitlines()
    for line in lines:
        driver, ours, found, _, aim, form = line.split()[:6]
        found = found.split(",")[:-1]
        # A graph takes a node that is short of registers or stack, and fails later.
        alarms = set(found) - ({"registers", "kernel-memory"} if form == "node" else set())
        # Instantiating the graph then fails, for too deep a stack with a code of its own.
        if (form, driver, found) == ("instantiated", "999", ["kernel-memory"]):
            driver = "1"
        if driver != ours or (driver == "0" and alarms):
            wrong.append(line)
        if driver == "0":
            accepted[aim] += 1
        elif len(found) == 1:
            refused[found[0]] += 1
    assert not wrong, f"{len(wrong)} disagreements, such as:\n" + "\n".join(wrong[:20])
    assert len(lines) >= 10_000
    assert all(accepted[rule] >= 100 and refused[rule] >= 100 for rule in REFUSABLE), (
        accepted,
        refused,
    )


def test_there_are_recordings():
    assert RECORDINGS


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_recorded_verdicts(path):
    check(gzip.decompress(path.read_bytes()).decode())


@pytest.mark.gpu
def test_this_driver_with_another_seed():
    recording = run(sys.executable, ROOT / "tests/gpu/record_verdicts.py", 7)
    assert recording.code == 0, recording.err
    check(recording.out)
