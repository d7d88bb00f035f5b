"""What --record adds to a GPT-2 training step. The processes take turns, so that drift cancels."""

import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CUVET = Path(os.environ.get("CUVET_BUILD", ROOT / "build")) / "bin/cuvet"
PROGRAM = [sys.executable, str(Path(__file__).with_name("training_step.py")), "8"]
TURNS = 12
STEPS = 5
TARGET = 1.05


def turn(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(STEPS, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main() -> None:
    if not shutil.which("nvidia-smi") or not importlib.util.find_spec("transformers"):
        print("skipped: needs a GPU, PyTorch and transformers")
        return
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "steps.rec"
        commands = {
            "bare": PROGRAM,
            "cuvet run": [str(CUVET), "run", *PROGRAM],
            "cuvet run --record": [str(CUVET), "run", "--record", str(recording), *PROGRAM],
        }
        processes = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            for command in commands.values()
        ]
        turns = [[turn(process) for process in processes] for _ in range(1 + TURNS)][1:]
        for process in processes:
            process.communicate()
            assert process.returncode == 0
        medians = [statistics.median(column) for column in zip(*turns, strict=True)]
        for name, seconds in zip(commands, medians, strict=True):
            print(f"{name:20} {seconds * 1000:7.2f} ms a step {seconds / medians[0]:6.3f} x")
        print(f"target: at most {TARGET} x; the recording has {recording.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
