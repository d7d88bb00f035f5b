"""The host memory and time that a dry GPT-2 training step takes.

The baseline is the same process without cuvet, which builds the model and stops short of the GPU.
So the added time includes PyTorch's own host work for the step, and is an upper bound.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CUVET = Path(os.environ.get("CUVET_BUILD", ROOT / "build")) / "bin/cuvet"
FRAMEWORKS = Path(os.environ.get("CUVET_DEPS", ROOT / "build/deps")) / "frameworks/bin/python"
PYTHON = FRAMEWORKS if FRAMEWORKS.exists() else Path(sys.executable)
STEP = [str(PYTHON), str(Path(__file__).with_name("training_step.py"))]
ROUNDS = int(os.environ.get("CUVET_ROUNDS", "5"))


def dry(device: str, batch: int) -> list[str]:
    return [str(CUVET), "run", "--dry-run", device, "--log-file", os.devnull, *STEP, str(batch)]


def measure(command: list[str]) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and the peak resident GiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        process.stdin.write(b"1\n")
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def main() -> None:
    if subprocess.run([PYTHON, "-c", "import torch, transformers"], capture_output=True).returncode:
        print("skipped: needs PyTorch and transformers (scripts/setup frameworks)")
        return
    commands = {
        "baseline, with no step": [*STEP, "0"],
        "dry l4, batch 8": dry("l4", 8),
        "dry h200, batch 64": dry("h200", 64),
    }
    rounds = [[measure(command) for command in commands.values()] for _ in range(ROUNDS)]
    rows = [
        list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)
    ]
    for name, (seconds, cpu, peak) in zip(commands, rows, strict=True):
        print(
            f"{name:24} {seconds:6.2f} s ({seconds - rows[0][0]:+.2f}),"
            f" CPU {cpu:6.2f} s ({cpu - rows[0][1]:+.2f}), {peak:.2f} GiB of host memory"
        )
    print(f"medians of {ROUNDS}; targets: at most 2 s more, and 1.5 GiB")


if __name__ == "__main__":
    main()
