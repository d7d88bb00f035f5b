"""What cuvet makes of PTX, against what the driver's own compiler makes of it."""

import pytest
from compilers import KERNELS, described
from harness import cuvet, dry_run, program, run, vet

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    path = tmp_path_factory.mktemp("ptx") / "real.profile"
    path.write_text(cuvet("devices", "--dump", "0").out)
    return path


def both(profile, name, *steps):
    real = run(program(name), *steps)
    dry = dry_run(profile, program(name), *steps)
    assert (real.code, dry.code, dry.summary["unchecked"]) == (0, 0, []), real.err + dry.err
    return real, dry


@pytest.mark.parametrize("name", ["ptx_kernels", "ptx_kernels_capped"])
def test_the_estimates_are_the_drivers_numbers(profile, name):
    """Another version of the compiler may differ by a few registers, and by what it spills."""
    real, dry = map(described, both(profile, name, *KERNELS))
    assert list(real) == list(dry) == KERNELS
    for kernel in KERNELS:
        registers, shared, stack = real[kernel][:3]
        assert dry[kernel][:3] == (
            pytest.approx(registers, abs=8),
            shared,
            pytest.approx(stack, rel=0.15, abs=16),
        ), kernel


@pytest.mark.parametrize("name", ["ptx_kernels", "ptx_kernels_capped"])
def test_the_same_launches_are_refused(profile, name):
    blocks = [
        f"{k}:{n}" for k in ("light", "heavy", "bounded", "calling") for n in (256, 288, 1024)
    ]
    real, dry = both(profile, name, *blocks, "tiled:32:7104", "tiled:32:7105")
    assert dry.out == real.out
    assert (" 701\n" in real.out) == (name == "ptx_kernels")


def test_a_live_run_leaves_nothing_of_nvccs_default_build_unchecked():
    result = vet(program("ptx_kernels"), "heavy:256", "tiled:32", flags=("--target", "l4,b200"))
    assert (result.code, result.findings(), result.summary["unchecked"]) == (0, [], [])
