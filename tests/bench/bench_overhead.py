"""What cuvet costs, as far as that can be measured without a GPU, over the stand-in driver."""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("CUVET_BUILD", Path(__file__).resolve().parents[2] / "build"))
PROGRAMS = BUILD / "programs"
SHIM = BUILD / "lib/libcuvet.so"
EIGHT = "target=t4,a100,a10,l4,rtx4090,h200,b200,rtx5090"


def environment(options: str, preload: bool = True) -> dict[str, str]:
    return {
        **os.environ,
        "LD_PRELOAD": str(SHIM) if preload else "",
        "LD_LIBRARY_PATH": str(BUILD / "lib/cuvet"),
        "CUVET_OPTIONS": f"dry-run=h100 log-file=/dev/null ptx-compiler=off {options}",
    }


def profile(command: list[str], options: str) -> tuple[int, int]:
    """The instructions run inside libcuvet.so, and the calls that leave it for the C library."""
    with tempfile.NamedTemporaryFile("r") as out:
        tool = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={out.name}"]
        tool += ["--compress-strings=no", "--compress-pos=no"]
        subprocess.run(tool + command, env=environment(options), check=True, capture_output=True)
        instructions = calls = 0
        ours = is_call = to_libc = False
        for line in out:
            if line.startswith("ob="):
                ours = line.strip().endswith("libcuvet.so")
            elif line.startswith("cob="):
                to_libc = "libc.so" in line
            elif line.startswith("calls="):
                calls += int(re.split("[= ]", line)[1]) if ours and to_libc else 0
                is_call, to_libc = True, False
            elif line[:1].isdigit():
                instructions += int(line.split()[1]) if ours and not is_call else 0
                is_call = False
    return instructions, calls


def per_call() -> None:
    if not shutil.which("valgrind"):
        print("instructions: skipped, since valgrind is not installed")
        return
    print("Added by cuvet to each call (callgrind; a long run less a short one)")
    for label, command, options, each in (
        ("warm launch, driver API", "stress launch", "", 1),
        ("  with eight targets", "stress launch", EIGHT, 1),
        ("  with --on-violation block", "stress launch", "on-violation=block", 1),
        ("  each of 2,000 kernels in turn", "stress many", "", 1),
        ("  cuLaunchKernelEx", "stress configured", "", 1),
        ("  cuLaunchKernelEx, with a cluster", "stress cluster", "", 1),
        ("warm launch, shared runtime", "runtime_cost_shared", "", 250),
        ("  cudaLaunchKernelEx", "runtime_cost_shared configured", "", 250),
        ("  the same cooperative launch", "runtime_cost_shared cooperative", "", 250),
        ("the same refused launch", "stress refuse", "", 1),
    ):
        words = f"{PROGRAMS}/{command}".split()
        short, long = (profile([*words, str(n // each)], options) for n in (20_000, 70_000))
        instructions, calls = ((b - a) / 50_000 for a, b in zip(short, long, strict=True))
        print(f"  {label:34} {instructions:5.0f} instructions, {calls:.2f} calls to libc")


def seconds(command: list[str], env: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def allocations() -> None:
    print("Added to each allocation, by the number that are live (best of 3)")
    for count in (10_000, 100_000, 1_000_000):
        command = [str(PROGRAMS / "stress"), "allocate", str(count)]
        bare, ours = (
            min(seconds(command, environment("", preload)) for _ in range(3))
            for preload in (False, True)
        )
        print(f"  {count:9,} blocks {(ours - bare) / count * 1e9:6.0f} ns")


def start_up() -> None:
    ways = [environment("", preload) for preload in (False, True)]
    rounds = [[seconds(["/bin/true"], env) for env in ways] for _ in range(500)]
    bare, ours = (statistics.median(column) * 1e3 for column in zip(*rounds, strict=True))
    print(
        f"A process without CUDA (medians of 500): {bare:.2f} ms, with cuvet {ours - bare:+.2f} ms"
    )


if __name__ == "__main__":
    per_call()
    allocations()
    start_up()
