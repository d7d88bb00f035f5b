"""NVIDIA's PTX compilers, and what they say when they are run by hand."""

import re
import tempfile
from pathlib import Path

import pytest
from auditing import tool
from harness import DEPS, run

PTXAS = Path(tool("ptxas")).resolve()
KERNELS = (
    "light heavy bounded calling bounded_calling tiled stacked dividing printing recursing pointing"
    " uneven"
).split()


def nvjitlink():
    for folder in ("cuda13/lib", "cuda13/lib64", "wheels/lib"):
        if (path := DEPS.resolve() / folder / "libnvJitLink.so.13").exists():
            return path
    pytest.skip("needs nvJitLink: run scripts/setup test")


def old_ptxas():
    path = DEPS.resolve() / "cuda12/bin/ptxas"
    return path if path.exists() else pytest.skip("needs nvcc 12 (see scripts/setup)")


def usage_in(binary):
    """Each kernel's (registers, static shared bytes, stack bytes), as cuobjdump lists them."""
    listing = run(tool("cuobjdump"), "-res-usage", binary).out
    rows = re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\w+) SHARED:(\d+)", listing)
    assert rows, listing
    return {
        name: (int(registers), int(shared), int(stack) if stack.isdigit() else 0)
        for name, registers, stack, shared in rows
    }


def usage_by_ptxas(ptx, arch, *flags, ptxas=PTXAS):
    """The same for the whole of a PTX file, without the 1 KiB that sm_90 and later reserve."""
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "whole.cubin"
        compiled = run(ptxas, f"-arch=sm_{arch}", *flags, ptx, "-o", cubin)
        assert compiled.code == 0, compiled.err
        usage = usage_in(cubin)
    reserved = 1024 if arch >= 90 else 0
    return {
        name: (r, max(shared - reserved, 0), stack) for name, (r, shared, stack) in usage.items()
    }


def described(result):
    """What ptx_kernels printed of each kernel: registers, shared, stack, threads, blocks."""
    rows = [line.split() for line in result.out.splitlines()]
    return {row[0]: tuple(map(int, row[1:])) for row in rows if len(row) == 6}


def counting(folder, before=""):
    """A ptxas that first runs these shell commands, and a function that counts its runs."""
    script, runs = folder / "ptxas", folder / "runs"
    script.write_text(
        f'#!/bin/sh\nPATH=/usr/bin:/bin\necho >>{runs}\n{before}\nexec {PTXAS} "$@"\n'
    )
    script.chmod(0o755)
    runs.touch()
    return script, lambda: len(runs.read_text())
