"""Times `cuvet audit` beside cuobjdump on NVIDIA's libraries, and compares their peak memory.

Both read the same bytes: cuobjdump reads a library's .nv_fatbin section and nothing else, so cuvet
gets that section as a file of its own, under the library's name. Each figure is the best of
several runs, taken in turn, with the files in the page cache.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CUVET = Path(os.environ.get("CUVET_BUILD", ROOT / "build")) / "bin/cuvet"
DEPS = Path(os.environ.get("CUVET_DEPS", ROOT / "build/deps"))
LIBRARIES = ("libcurand.so.10", "libnccl.so.2", "libcusparse.so.12")
FOLDERS = ("cuda13/lib", "cuda13/lib64", "wheels/lib", "wheels/../nccl/lib")
ROUNDS = int(os.environ.get("ROUNDS", "5"))

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure(command: Command) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"bench_audit: {command} ended with {child.returncode}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(title: str, commands: dict[str, Command]) -> None:
    """Prints each command's cost, and its ratios to the first's."""
    runs = [[measure(command) for command in commands.values()] for _ in range(ROUNDS)]
    print(f"\n{title:<38}  seconds      CPU  peak MiB    speed   memory")
    costs = [
        Cost(
            min(c.seconds for c in cs), min(c.cpu_seconds for c in cs), max(c.mebibytes for c in cs)
        )
        for cs in zip(*runs, strict=True)
    ]
    for name, cost in zip(commands, costs, strict=True):
        print(
            f"  {name:<36} {cost.seconds:8.3f} {cost.cpu_seconds:8.3f} {cost.mebibytes:9.0f}"
            f" {costs[0].seconds / cost.seconds:7.2f}x {cost.mebibytes / costs[0].mebibytes:7.2f}x"
        )


def against_cuobjdump(cuobjdump: str, library: Path, section: Path) -> None:
    audit: Command = [CUVET, "audit", "--target", "a100"]
    compare(
        library.name,
        {
            "cuobjdump -res-usage": [cuobjdump, "-res-usage", library],
            "cuobjdump -res-usage -arch sm_80": [
                cuobjdump,
                "-res-usage",
                "-arch",
                "sm_80",
                library,
            ],
            "audit --kernels": [*audit, "--kernels", section],
            "audit --kernels, 64 threads": [*audit, "--kernels", "--jobs", "64", section],
            "audit --target a100": [*audit, section],
            "audit --target a100, whole library": [*audit, library],
        },
    )


def ten_times(section: Path) -> None:
    larger = section.with_name(section.name + ".10")
    with larger.open("wb") as out:
        for _ in range(10):
            with section.open("rb") as one:
                shutil.copyfileobj(one, out)
    audit: Command = [CUVET, "audit", "--target", "a100", "--kernels"]
    compare(
        f"{section.name}, --kernels", {"once": [*audit, section], "ten times": [*audit, larger]}
    )


def main() -> None:
    cuobjdump = shutil.which("cuobjdump", path=DEPS / "wheels/bin") or shutil.which("cuobjdump")
    found = {p.name: p for name in LIBRARIES for f in FOLDERS if (p := DEPS / f / name).exists()}
    if not cuobjdump or len(found) < len(LIBRARIES):
        print("bench_audit: skipped: it needs cuobjdump and the libraries of `scripts/setup test`")
        return
    print(f"{len(os.sched_getaffinity(0))} cores, best of {ROUNDS}")
    with tempfile.TemporaryDirectory() as folder:
        for name, library in found.items():
            section = Path(folder) / name
            copy: Command = ["objcopy", "-O", "binary", "-j", ".nv_fatbin", library, section]
            subprocess.run(copy, check=True)
            against_cuobjdump(cuobjdump, library, section)
        ten_times(Path(folder) / LIBRARIES[-1])


if __name__ == "__main__":
    main()
