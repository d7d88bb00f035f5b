"""A shell command that runs a program as if on a GPU, so that it can be recorded."""

from harness import BUILD, cuvet, program

# `cuvet run` refuses to record a dry run, so the stand-ins are added behind its back.
STAND_INS = ":".join(
    str(BUILD / "lib/cuvet" / name) for name in ("libcudart.so.13", "libcuda.so.1")
)
PRETENDING = (
    f'export PRETEND=1 LD_PRELOAD="$LD_PRELOAD:{STAND_INS}" '
    'CUVET_OPTIONS="$CUVET_OPTIONS dry-run=h100"; exec "$@"'
)


def recorded(path, part):
    """Records one part of the `readback` program."""
    app = ("sh", "-c", PRETENDING, "sh", program("readback"), part)
    assert cuvet("run", "--record", path, "--", *app).code == 0
    return path
