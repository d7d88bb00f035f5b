"""Baselines, profiles, configs and suppressions, as people save and type them."""

import gzip
import json
import lzma
import random
import re

import pytest
from harness import cuvet, run
from log_steps import SCALE, SCRIPT
from logs import finding, report, start, summary


def as_baseline(*findings):
    return report(start(), *findings, summary()).out.encode()


@pytest.fixture(scope="module")
def known():
    """What the log script finds."""
    return run(SCRIPT, "start", SCALE, env={"CUVET_OPTIONS": "format=jsonl"}).err.encode()


def in_both(tmp_path, known, baseline):
    """The results of the command and of a bare preload."""
    path = tmp_path / "known"
    path.write_bytes(baseline)
    command = cuvet("report", "--baseline", path, "-", input=known.decode())
    return command, run(SCRIPT, "start", SCALE, env={"CUVET_OPTIONS": f"baseline={path}"})


SAVED = {
    "gzip": gzip.compress,
    "two gzip parts": lambda log: gzip.compress(b"hello\n") + gzip.compress(log),
    "CR": lambda log: log.replace(b"\n", b"\r"),
    "BOM and CRLF": lambda log: b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n"),
    "array": lambda log: b"[" + b",".join(log.splitlines()) + b"]",
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_baseline_is_read(tmp_path, known, saved):
    command, preload = in_both(tmp_path, known, SAVED[saved](known))
    assert (command.code, command.err) == (0, "")
    assert "1 suppressed" in command.out and "1 suppressed" in preload.err


def indented(log):
    return "".join(json.dumps(json.loads(line), indent=2) for line in log.splitlines()).encode()


UNREADABLE = {
    "xz": lzma.compress,
    "UTF-16": lambda log: log.decode().encode("utf-16"),
    "cut off": lambda log: gzip.compress(log)[:40],
    "is empty": lambda log: b"",
    "many lines": indented,
    "text format": lambda log: cuvet("report", "-", input=log.decode()).out.encode(),
    "no id": lambda log: re.sub(rb'"id":"\w+",', b"", log),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_baseline_that_hides_nothing_says_why(tmp_path, known, cause):
    command, preload = in_both(tmp_path, known, UNREADABLE[cause](known))
    assert command.code > 0 and cause in command.err
    assert preload.code == 0 and cause in preload.err and "[registers]" in preload.err


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("T4", "Tesla T4", True),
        ("T4@535", "Tesla T4", True),
        ("RTX 4090", "NVIDIA GeForce RTX 4090", True),
        ("H100 SXM 80GB", "NVIDIA H100 80GB HBM3", True),
        ("A100 SXM4 40GB", "NVIDIA A100-SXM4-40GB", True),
        ("A100 SXM4 80GB", "NVIDIA A100-SXM4-40GB", False),
        ("L4", "NVIDIA L4", True),
        ("T4", "NVIDIA L4", False),
        ("T4", "T4@535", False),
        ("Lab card", "Other card", False),
    ],
)
def test_a_baseline_knows_a_card_by_either_name(tmp_path, one, other, same):
    for stored, found in ((one, other), (other, one)):
        (tmp_path / "known").write_bytes(as_baseline(finding(device=stored)))
        records = (finding(device=found), finding(device=found, symbol="new"))
        result = report(*records, flags=("--baseline", tmp_path / "known"))
        assert (result.summary["suppressed"], result.summary["errors"]) == (same, 2 - same)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("total_memory = 12288", "is 12288 bytes, and no GPU is that small"),
        ("total_memory = 12", "as in 12GiB"),
        ("total_memory = 12288GiB", "no GPU is that large"),
        ("shared_opt_in = 99", "as in 99KiB"),
        ("total_memory = 12GiB\nshared_opt_in = 99K", None),
    ],
)
def test_a_size_in_the_wrong_unit(tmp_path, line, said):
    card = tmp_path / "card.ini"
    card.write_text(f"compute_capability = 8.6\n{line}\n")
    for result in (
        cuvet("devices", card),
        cuvet("run", "--target", card, "true"),
        run(SCRIPT, "start", env={"CUVET_OPTIONS": f"target={card}"}),
    ):
        assert result.code == 0
        assert said in result.err if said else "no GPU is" not in result.err


@pytest.mark.parametrize(
    ("line", "left_out"),
    [
        ("target = 7.5 ; 8.0", "8.0"),
        ("target = t4 # l4, a10", "l4, a10"),
        ("only-object = libops* ; libnet*", "libnet*"),
        ("target = sm_75 # T4", None),
        ("target = t4 ; the cheapest card", None),
    ],
)
def test_a_list_that_a_comment_cuts_short(tmp_path, line, left_out):
    (tmp_path / "cuvet.ini").write_text(line)
    result = cuvet("run", "--config", tmp_path / "cuvet.ini", "printenv", "CUVET_OPTIONS")
    assert result.code == 0
    if left_out:
        assert "cuvet.ini:1: " in result.err and f"'{left_out}' was left out" in result.err
        assert left_out not in result.out
    else:
        assert not result.err


def test_many_suppressions_match_as_each_would_alone(tmp_path):
    dice = random.Random(8)
    names = {"".join(dice.choices("abc_", k=dice.randint(1, 14))) for _ in range(400)}
    wildcards = {"*": ".*", "?": ".", "[ab]": "[ab]", "[!a]": "[^a]", "\\c": "c"}
    globs = {}
    for name in dice.sample(sorted(names), 150):
        parts = [dice.choice([*wildcards]) if dice.random() < 0.15 else c for c in name]
        if len(parts) > 4:
            globs["".join(parts)] = re.compile("".join(wildcards.get(part, part) for part in parts))
    (tmp_path / "s").write_text("".join(f"*:{glob}\n" for glob in globs))
    result = report(
        *(finding(symbol=name) for name in names),
        summary(),
        flags=("--suppressions", tmp_path / "s"),
    )
    shown = {name for name in names if not any(g.fullmatch(name) for g in globs.values())}
    assert {found["symbol"] for found in result.findings()} == shown
    assert 50 < len(shown) < len(names) - 50
