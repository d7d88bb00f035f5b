#!/usr/bin/env python3
"""Lists what a CUDA toolkit has and cuvet's tables lack. Exits 1 if there is anything.

Usage: scripts/compare_toolkit.py TOOLKIT      (the folder that holds bin/ptxas and include/cuda.h)
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Known, and not hooked: the preload forwards their calls and reports them as unchecked.
LEFT_UNCHECKED = {("cuLaunchHostFunc", "13010")}


def numbers(pattern: str, text: str) -> list[int]:
    """No match means that a file has changed its form, and that must not pass as nothing new."""
    found = [int(number) for number in re.findall(pattern, text, re.M)]
    if not found:
        raise ValueError(f"nothing matches {pattern}")
    return found


def source(path: str) -> str:
    return (ROOT / path).read_text()


def ptxas(toolkit: Path, flag: str) -> str:
    return subprocess.check_output([toolkit / "bin/ptxas", flag], text=True)


def versions(toolkit: Path, header: str) -> Iterator[str]:
    table = source("policy/device/driver_branch.c")
    cuda = numbers(r"^#define CUDA_VERSION (\d+)", header)[0]
    if cuda not in numbers(r"\{\d+, (\d{5}), \d+\}", table):
        yield f"CUDA {cuda // 1000}.{cuda % 1000 // 10}: policy/device/driver_branch.c"
    newest = max(numbers(r"\{\d+, \d{5}, (\d+)\}", table))
    for ptx in numbers(r"^(\d+)$", ptxas(toolkit, "--list-version").replace(".", "")):
        if ptx > newest:
            yield f"PTX {ptx // 10}.{ptx % 10}: policy/device/driver_branch.c"


def architectures(toolkit: Path) -> Iterator[str]:
    known = numbers(r"^    \{ ?(\d+), \d{4},", source("policy/device/device.c"))
    built = numbers(r"\bsm_(\d+)", ptxas(toolkit, "--help"))
    for arch in sorted(set(built) - {*known, 101}):  # CUDA 13 renamed sm_101 to sm_110
        yield f"architecture sm_{arch}: policy/device/device.c"


def launch_attributes(header: str) -> Iterator[str]:
    path = "policy/rules/launch_attributes.h"
    for prefix, last in [
        ("CU_LAUNCH_ATTRIBUTE_", "LAST_LAUNCH_ATTRIBUTE"),
        ("CU_SHARED_MEMORY_MODE_", "LAST_SHARED_MEMORY_MODE"),
        ("CU_LAUNCH_PORTABLE_CLUSTER_MODE_", "LAST_CLUSTER_MODE"),
    ]:
        known = numbers(rf"{last} = (\d+)", source(path))[0]
        for name, value in re.findall(rf"^[ ,]*({prefix}\w+) *= *(\d+)", header, re.M):
            if int(value) > known:
                yield f"{name} = {value}: {path}"


def entry_points(toolkit: Path) -> Iterator[str]:
    """New forms of the hooked calls. A new form may have another signature."""
    hooked: dict[str, set[int]] = {}
    rows = re.findall(r"\bcu\w+, (cu\w+), (\d+), \w+\)", source("hooks/hooks.def"))
    for name, version in rows:
        hooked.setdefault(name, set()).add(int(version))
    known = numbers(r"HOOKS_CUDA_VERSION = (\d+)", source("hooks/table.h"))[0]
    typedefs = (toolkit / "include/cudaTypedefs.h").read_text()
    for name, version in sorted(
        set(re.findall(r"\*PFN_(cu\w+?)_v(\d{4,})", typedefs)) - LEFT_UNCHECKED
    ):
        if name in hooked and int(version) > max(known, *hooked[name]):
            yield f"entry point {name} of version {version}: hooks/hooks.def"


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    toolkit = Path(sys.argv[1])
    try:
        header = (toolkit / "include/cuda.h").read_text()
        news = [
            *versions(toolkit, header),
            *architectures(toolkit),
            *launch_attributes(header),
            *entry_points(toolkit),
        ]
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"cannot compare with {toolkit}: {error}", file=sys.stderr)
        return 2
    print("\n".join(news) or "nothing is new")
    return 1 if news else 0


if __name__ == "__main__":
    sys.exit(main())
