"""The dry run's estimate of what the driver takes, against the driver. It needs an idle GPU."""

import pytest
from harness import cuvet, dry_run, program, run

pytestmark = pytest.mark.gpu


def mebibytes(result):
    return {step: int(used) for step, used in map(str.split, result.out.splitlines())}


def test_overhead_is_within_a_tenth(tmp_path):
    profile = tmp_path / "gpu.ini"
    profile.write_text(cuvet("devices", "--dump", "0").out)
    real, dry = (
        mebibytes(run(program("overhead"))),
        mebibytes(dry_run(profile, program("overhead"))),
    )
    if real["reset"] != real["context"]:
        pytest.skip("another process is using the GPU")
    assert dry == pytest.approx(real, rel=0.1)
