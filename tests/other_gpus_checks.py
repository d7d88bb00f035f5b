"""What --target and --simulate must say of frameworks/programs/other_gpus.py, dry or on a GPU."""

import json
import re

from framework_runs import PROGRAMS
from harness import cuvet
from stages import rules

JOBS = PROGRAMS / "other_gpus.py"
TARGETS = "--target=t4,l4,a10,rtx4090,rtx5090"
FAULTY = ("large_gradient", "large_tile", "other_large_tile", "fp8")


def run_quietly(log, flags, *command, **options):
    """Runs a healthy job. Its log must fit on a screen, and hold no error or warning."""
    result = cuvet("run", "--log-file", log, *flags, "--", *command, **options)
    text = log.read_text()
    assert result.code == 0, result.err
    assert "cuvet: summary: 0 errors, 0 warnings" in text and "cuvet: trouble" not in text, text
    assert not re.search("^cuvet: (error|warning)", text, re.MULTILINE), text
    assert len(text.splitlines()) <= 20, text
    return result


def values_of(result):
    """Of the cases, all of which must have succeeded."""
    values = json.loads(result.out.splitlines()[-1])
    assert "failed" not in str(values), result.err
    return values


def source_line(words):
    lines = JOBS.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if words in line)


def check_faults(result, folder):
    """`result` is of the FAULTY cases on an H100, with TARGETS."""
    values_of(result)
    assert set(rules(result)) == {"alloc-too-large", "shared-memory-limit", "type-unsupported"}
    assert {f["device"] for f in result.findings("type-unsupported")} == {"T4", "A10"}

    # Triton does not pipeline on a T4, where both tiles fit.
    tiles = result.findings("shared-memory-limit")
    assert {f["device"] for f in tiles} == {"L4", "A10", "RTX 4090", "RTX 5090"}
    first, second = (f for f in tiles if f["device"] == "L4")
    assert (first["actual"], second["actual"], first["limit"]) == (196608, 163840, 101376)
    assert first["source"] == f"{JOBS}:{source_line('def matmul(')}"

    log, baseline = folder / "log.jsonl", folder / "known.jsonl"
    log.write_text("".join(json.dumps(record) + "\n" for record in result.records))
    baseline.write_text("".join(json.dumps(f) + "\n" for f in tiles if f["actual"] == 196608))
    text = cuvet("report", "--baseline", baseline, log).out
    assert "needs 163840 bytes" in text and "needs 196608 bytes" not in text
    assert f"kernel  matmul at other_gpus.py:{source_line('def matmul(')}\n" in text
    assert f"from case_large_gradient() at other_gpus.py:{source_line('picked.backward()')}" in text
