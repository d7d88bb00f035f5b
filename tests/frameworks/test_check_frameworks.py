"""`cuvet check` on PyTorch and Triton jobs that run on some GPUs and not on others."""

from framework_runs import PROGRAMS, PYTHON
from harness import BUILD, check


def check_case(targets, name):
    command = PYTHON, PROGRAMS / "check_cases.py", name, "good"
    env = {"XDG_CACHE_HOME": BUILD / "cache"}
    return check(targets, *command, env=env, timeout=600)


def test_memory_that_a_t4_lacks():
    result = check_case("t4,l4", "held")
    assert (result.code, result.results) == (1, ["fails", "ok"])
    assert result.reasons[0].startswith("out of memory: 14 GiB held, 1 GiB more asked for, at ")


def test_a_tile_that_triton_refuses():
    result = check_case("l4", "triton_tiles")
    assert result.results == ["fails"]
    assert result.reasons[0].startswith("triton OutOfResources: ")
    assert "147456" in result.reasons[0] and "101376" in result.reasons[0]


def test_fp8_before_ada():
    assert check_case("a10,l4", "fp8").results == ["fails", "ok"]
