"""More distinct findings than a process keeps."""

import pytest
from harness import cuvet, parse_log, run
from log_steps import SCRIPT

FLOOD = "many:1100:8000"  # `registers`, with names that make each take 24 KB
BUG = "find:grid-too-large:the_real_bug"


def logged(tmp_path, options, *steps):
    log = tmp_path / "log.jsonl"
    env = {"CUVET_OPTIONS": f"format=jsonl log-file={log} {options}"}
    result = run(SCRIPT, "start", *steps, env=env)
    result.records = parse_log(log.read_text())
    return result


@pytest.mark.parametrize("kind", ["note", "warning", "suppressed", "hidden"])
def test_nothing_takes_an_errors_room(tmp_path, kind):
    (tmp_path / "supp").write_text("registers:*\n")
    options = {"suppressed": f"suppressions={tmp_path}/supp", "hidden": "only-object=libother.so"}
    bug = "find:init-failed" if kind == "hidden" else BUG
    result = logged(tmp_path, options.get(kind, f"severity=registers={kind}"), FLOOD, bug)
    assert len(result.errors) == result.summary["errors"] == 1
    assert result.summary["suppressed"] == (1100 if kind == "suppressed" else 0)
    assert cuvet("report", tmp_path / "log.jsonl").code == 1


@pytest.mark.parametrize("severity", ["note", "warning", "error"])
def test_what_is_not_logged_is_counted_once(tmp_path, severity):
    result = logged(tmp_path, f"severity=registers={severity}", FLOOD, FLOOD)
    field = f"{severity}s_not_logged"
    assert result.summary[field] == 1100 - len(result.findings()) > 0
    merged = cuvet("report", "--format=jsonl", tmp_path / "log.jsonl").out
    again = cuvet("report", "--format=jsonl", "-", input=merged).out
    for summary in (result.summary, parse_log(merged)[-1], parse_log(again)[-1]):
        assert summary[field] == result.summary[field]
        assert summary.get(f"{severity}s", 1100) == 1100
        assert len(summary["unchecked"]) == 1
    assert f"{severity}s not logged" in cuvet("report", tmp_path / "log.jsonl").out[-2000:]


@pytest.mark.parametrize(("severity", "codes"), [("warning", [0, 1]), ("error", [1, 1])])
def test_what_is_not_logged_fails_the_gate(tmp_path, severity, codes):
    logged(tmp_path, f"severity=registers={severity}", FLOOD)
    (tmp_path / "supp").write_text("registers:*\n")
    report = ("report", "--suppressions", tmp_path / "supp", tmp_path / "log.jsonl")
    assert [cuvet(*report, "--fail-on", level).code for level in ("error", "warning")] == codes


def test_an_error_waits_behind_many_notes_while_stderr_is_swapped(tmp_path):
    steps = ("start", f"capture:{tmp_path}/captured", "many:100:8000", BUG, "release")
    result = run(SCRIPT, *steps, env={"CUVET_OPTIONS": "severity=registers=note format=jsonl"})
    assert "the_real_bug" in result.err
