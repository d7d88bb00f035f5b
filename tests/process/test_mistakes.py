"""The mistakes that people make on a command line: each is named, and no file is lost."""

import shutil

import pytest
from harness import ROOT, cuvet, program


@pytest.mark.parametrize(
    "command",
    ["", "run", "audit", "report", "devices", "explain", "lower --target t4 -o -"],
)
def test_an_error_message_escapes_control_characters(command):
    said = cuvet(*command.split(), "a\x1b[2J\nb").err
    assert "a\\x1b[2J\\x0ab" in said and "\x1b" not in said


def test_an_option_error_escapes_control_characters():
    said = cuvet("run", "--config", "a\x1b[2J\nb").err
    assert "[2J" in said and "\x1b" not in said and said.count("\n") == 1


@pytest.mark.parametrize(
    "command",
    [
        "audit --log-file first second",
        "audit --log-file first .",
        "lower --target t4 -o out.ptx --log-file first second",
        "report --log-file first -",
        "run --log-file first true",
    ],
)
@pytest.mark.parametrize("built", ["audit_pairs.o", "atomic_cases.fatbin"])
def test_a_log_is_not_written_over_code(command, built, tmp_path):
    for name in ("first", "second"):
        shutil.copy(program(built), tmp_path / name)
    result = cuvet(*command.split(), cwd=tmp_path, input="")
    assert result.code == 2 and "first, which is code" in result.err
    assert (tmp_path / "first").read_bytes() == program(built).read_bytes()


@pytest.mark.parametrize("command", ["audit", "report", "lower --target t4 -o -"])
def test_a_log_is_not_written_over_an_input(command, tmp_path):
    (tmp_path / "in").write_text("precious")
    result = cuvet(*command.split(), "--log-file", "./in", "in", cwd=tmp_path)
    assert result.code == 2 and "is to be read" in result.err
    assert (tmp_path / "in").read_text() == "precious"


def test_a_program_may_be_given_the_log(tmp_path):
    (tmp_path / "log").write_text("earlier")
    assert cuvet("run", "--log-file", "log", "cat", "log", cwd=tmp_path).out == "earlier"


@pytest.mark.parametrize(
    ("typed", "device"),
    [
        ("Tesla T4", "t4"),
        ("NVIDIA A100-SXM4-40GB", "a100-40gb"),
        ("NVIDIA GeForce RTX 4090@535", "rtx4090@535"),
        ("nvidia-l4", "l4"),
    ],
)
def test_a_device_may_carry_its_brand(typed, device):
    assert cuvet("devices", typed).out.split()[:2] == ["Device", device]


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("run --simulate t4,a100 -- true", 2, "one device is wanted"),
        ("run --target t4 h100 -- true", 127, "commas and no spaces"),
        ("devices --require cc>8.0 t4", 2, "the only comparison is >="),
        ("devices nvidia", 2, "unknown device 'nvidia'"),
    ],
)
def test_the_cause_is_named(command, code, said):
    result = cuvet(*command.split())
    assert result.code == code and said in result.err


def test_a_report_replaces_an_earlier_report_but_not_a_runs_log(tmp_path):
    log = (ROOT / "tests/data/schema1.jsonl").read_text()
    for name in ("0.jsonl", "1.jsonl"):
        (tmp_path / name).write_text(log)
    result = cuvet("report", "--log-file", "0.jsonl", "1.jsonl", cwd=tmp_path)
    assert result.code == 2 and (tmp_path / "0.jsonl").read_text() == log
    merge = ("report", "--format=jsonl", "--log-file", "merged", "1.jsonl")
    assert [cuvet(*merge, cwd=tmp_path).code for _ in range(2)] == [1, 1]
