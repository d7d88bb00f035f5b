"""`cuvet check` for this card, against what each program really does on it."""

import importlib.util
import os
import sys

import pytest
from harness import ROOT, check, cuvet, program, run, vet

pytestmark = pytest.mark.gpu

COMPILED = """grid block empty bounds registers shared opt-in cooperative cluster-shape cluster-size
    allocation negative array self-check""".split()
PYTHON = """training attention tensor held fraction fp8 triton_tiles triton_grid cupy_block
    nonzero""".split()
READS_RESULTS = {"self-check", "nonzero"}


@pytest.fixture(scope="module")
def target():
    return "h200" if "H200" in cuvet("devices").out else "h100"


def command_of(name, side):
    if name in COMPILED:
        return program("check_cases"), name, side
    if not all(map(importlib.util.find_spec, ["torch", "triton", "cupy"])):
        pytest.skip("needs PyTorch, Triton and CuPy")
    if (name, side) == ("held", "bad") and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("fills the card, so it cannot run beside other tests")
    return sys.executable, ROOT / "tests/frameworks/programs/check_cases.py", name, side


@pytest.mark.parametrize("side", ["good", "bad"])
@pytest.mark.parametrize("name", COMPILED + PYTHON)
def test_the_verdict_is_what_the_card_does(target, name, side, tmp_path):
    command = command_of(name, side)
    real = run(*command)
    assert (real.code == 0) == (side == "good"), real.err
    result = check(target, *command)
    if name in READS_RESULTS:
        assert result.results == ["unknown"], result.reasons
        vet(*command, flags=["--record", tmp_path / "reads"])
        result = check(target, *command, flags=["--replay", tmp_path / "reads"])
    assert result.results == ["ok" if side == "good" else "fails"], (result.reasons, real.err)
