"""What cuvet adds to a launch and to PyTorch's start, on a real GPU, beside other tools."""

import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUVET_BUILD", ROOT / "build"))
PROGRAMS = BUILD / "programs"
CUVET = [str(BUILD / "bin/cuvet"), "run", "--log-file=/dev/null"]
ROUNDS = int(os.environ.get("ROUNDS", "5"))
EIGHT = "--target=t4,a100,a10,l4,rtx4090,h200,b200,rtx5090"


def numbers(command: list[str]) -> list[float]:
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=True)
    line = next(line for line in done.stdout.splitlines() if line[:1].isdigit())
    return [float(word) for word in line.split()]


def within_one_process() -> None:
    print("Driver API, hooked and bare launches alternating in one process")
    same = numbers([str(PROGRAMS / "launch_cost"), *"1 1 400 good".split()])
    print(f"  (without cuvet, the two halves differ by {same[1] / same[0]:.3f}x)")
    for label, flags, arguments in (
        ("one kernel", [], "1 1 400 good"),
        ("one target", ["--target=t4"], "1 1 400 good"),
        ("eight targets", [EIGHT], "1 1 400 good"),
        ("16 threads", [], "16 1 40 good"),
        ("10,000 kernels", [], "1 10000 400 good"),
        ("system-scope atomic, one pointer", [], "1 1 200 pointers"),
        ("the same refused launch", [], "1 1 4000 bad"),
    ):
        command = [*CUVET, *flags, "--", str(PROGRAMS / "launch_cost"), *arguments.split()]
        bare, hooked = numbers(command)
        print(f"  {label:34} bare {bare:7.0f} ns  cuvet {hooked:7.0f} ns  {hooked / bare:.3f}x")


def between_processes() -> None:
    print("<<<>>>, a process each, in turn; the best of 5 medians")
    static = [str(PROGRAMS / "runtime_cost_static"), "100"]
    shared = [str(PROGRAMS / "runtime_cost_shared"), "100"]
    ways = {
        "bare": static,
        "cuvet": [*CUVET, "--", *static],
        "bare, shared runtime": shared,
        "cuvet, shared runtime": [*CUVET, "--", *shared],
        "cuvet with a CUPTI callback": [*CUVET, "--static-runtime=on", "--", *static],
    }
    rounds = [{label: numbers(way)[0] for label, way in ways.items()} for _ in range(5)]
    best = {label: min(each[label] for each in rounds) for label in ways}
    best["CUDA_LAUNCH_BLOCKING=1"] = numbers(["env", "CUDA_LAUNCH_BLOCKING=1", *static])[0]
    if shutil.which("compute-sanitizer"):
        best["compute-sanitizer"] = numbers(["compute-sanitizer", static[0], "10"])[0]
    for label, time in best.items():
        bare = best["bare, shared runtime" if "shared" in label else "bare"]
        print(f"  {label:34} {time:7.0f} ns  {time / bare:.3f}x")
    spread = [each["bare"] for each in rounds]
    print(f"  (bare ranged from {min(spread):.0f} to {max(spread):.0f} ns)")


def pytorch_start() -> None:
    if not importlib.util.find_spec("torch"):
        print("PyTorch: skipped, since it is not installed")
        return
    print("PyTorch, from import to the end of its first step, in turn")
    rounds = []
    with tempfile.TemporaryDirectory() as cache:
        # A read-only installation would otherwise compile its Python on each import.
        bare = ["env", "-u", "PYTHONDONTWRITEBYTECODE", f"PYTHONPYCACHEPREFIX={cache}"]
        bare += [sys.executable, str(ROOT / "tests/gpu/workloads.py"), "first_step"]
        numbers(bare)  # fills that cache, and the page cache
        for _ in range(ROUNDS):
            rounds.append(numbers(bare) + numbers([*CUVET, "--", *bare]))
            print("  bare {:.3f} s, {:.0f} KiB  cuvet {:.3f} s, {:.0f} KiB".format(*rounds[-1]))
    time, memory, our_time, our_memory = (statistics.median(c) for c in zip(*rounds, strict=True))
    print(f"  medians: {our_time / time:.3f}x, peak memory {(our_memory - memory) / 1024:+.1f} MiB")


def main() -> None:
    devices = subprocess.run([CUVET[0], "devices", "0"], capture_output=True, text=True)
    if devices.returncode:
        print("skipped: launch costs need a real GPU")
        return
    print(" ".join(devices.stdout.splitlines()[1].split()[1:]))
    parts = {"driver": within_one_process, "runtime": between_processes, "pytorch": pytorch_start}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
