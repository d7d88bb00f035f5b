"""Runs `cuvet lower` and ptxas, for the tests of the rewriter."""

import pytest
from harness import DEPS, cuvet, parse_log, run


def lower(device, source, *flags):
    """Lowers PTX text. The result's `out` is the new text, and `refused` the kernels left out."""
    options = ("--target", device, "--format", "jsonl", *flags)
    result = cuvet("lower", *options, "/dev/stdin", "-o", "-", input=source)
    assert result.code in (0, 1), result.err
    result.records = parse_log(result.err)
    result.refused = {record["symbol"] for record in result.findings("feature-unsupported")}
    assert result.code == bool(result.refused)
    return result


def ptxas(arch, text, folder, *flags):
    """An `arch` of compute_NN checks the text without making code. CUDA 13 starts at 7.5."""
    old = int(arch.split("_")[1].rstrip("af")) < 75
    tool = DEPS / ("cuda12" if old else "cuda13") / "bin/ptxas"
    if old and not tool.exists():
        pytest.skip("needs ptxas 12 (see scripts/setup)")
    (folder / "input.ptx").write_text(text)
    return run(tool, "-arch", arch, *flags, "input.ptx", "-o", "output.cubin", cwd=folder)


def assert_assembles(arch, text, folder, *flags):
    result = ptxas(arch, text, folder, *flags)
    assert result.code == 0, result.err[:4000]
