"""`cuvet check`: one verdict for each target, from dry runs."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import CUVET, ROOT, check, cuvet, program, run


def case(name, side="good"):
    return program("check_cases"), name, side


def shell(script, first=("grid", "good")):
    """A script that runs after a program which uses CUDA."""
    return "sh", "-c", f'"$@"; {script}', "sh", *case(*first)


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


def test_the_table_comes_first_and_then_each_cause_once():
    result = cuvet("check", "--target", "t4,l4,h100", "--", *case("opt-in"))
    rows = result.out.splitlines()[:3]
    assert result.code == 1
    assert rows[0].startswith("T4 ") and " fails " in rows[0] and "65536" in rows[0]
    assert rows[1].startswith("L4 ") and " fails " in rows[1] and "101376" in rows[1]
    assert rows[2].startswith("H100 ") and " ok " in rows[2] and "peak " in rows[2]
    assert result.out.count("cuvet: error: ") == 1 and "  seen " not in result.out, result.out


@pytest.mark.parametrize(
    "name, rule",
    [
        ("grid", "grid-too-large"),
        ("block", "block-too-large"),
        ("empty", "empty-launch"),
        ("bounds", "launch-bounds"),
        ("registers", "registers"),
        ("shared", "shared-memory-opt-in"),
        ("cooperative", "cooperative-too-large"),
        ("cluster-shape", "cluster-shape"),
        ("allocation", "alloc-too-large"),
        ("array", "texture-limit"),
    ],
)
def test_both_sides_of_a_limit_with_nvccs_defaults(name, rule):
    good = check("h100", *case(name))
    assert (good.code, good.results, good.findings()) == (0, ["ok"], []), good.reasons
    bad = check("h100", *case(name, "bad"))
    assert (bad.code, bad.results) == (1, ["fails"])
    assert f"[{rule}]" in bad.reasons[0]


def test_the_fields_of_a_verdict():
    verdict = check("t4", *case("allocation")).of_type("verdict")[0]
    assert (verdict["device"], verdict["exit_status"], verdict["uncomputed_reads"]) == ("T4", 0, 0)
    assert 256 << 20 < verdict["peak_memory"] < 1 << 30
    assert 14 << 30 < verdict["capacity"] <= 16 << 30


def test_a_failed_allocation_fails_only_a_program_that_it_ends():
    solver = program("example_portable")
    assert check("t4", solver).reasons == [
        "out of memory: 12 GiB held, 4 GiB more asked for, at portable.cu:29"
    ]
    survived = check("t4", "sh", "-c", f"{solver}; exit 0")
    assert survived.results == ["ok"]
    assert survived.reasons[0].endswith("; it went on after an allocation of 4 GiB failed")


def test_a_finding_fails_a_program_that_exits_with_0():
    result = check("t4", *shell("exit 0", ("grid", "bad")))
    assert (result.code, result.results) == (1, ["fails"])


def test_suppressions_and_severities_decide_what_fails(tmp_path):
    (tmp_path / "known").write_text("grid-too-large:*\n")
    command = shell("exit 0", ("grid", "bad"))
    assert check("t4", *command, flags=["--suppressions", tmp_path / "known"]).results == ["ok"]
    lowered = ["--severity", "grid-too-large=warning"]
    assert check("t4", *command, flags=lowered).reasons[0].endswith("; 1 warning")
    assert check("t4", *command, flags=[*lowered, "--fail-on", "warning"]).results == ["fails"]


def test_its_own_report_serves_as_a_baseline(tmp_path):
    command = shell("exit 0", ("grid", "bad"))
    (tmp_path / "known.jsonl").write_text(check("t4,l4", *command).out)
    again = check("t4,l4", *command, flags=["--baseline", tmp_path / "known.jsonl"])
    assert (again.code, again.results) == (0, ["ok", "ok"])


def test_a_repair_applies():
    assert (
        check("h100", *case("shared", "bad"), flags=["--repair", "shared-memory-opt-in"]).code == 0
    )


@pytest.mark.parametrize(
    "script, reason",
    [
        (
            "echo 'Error: no tile fits' >&2; echo bye >&2; exit 4",
            "exit status 4: Error: no tile fits",
        ),
        ("printf '\\033[31mtest FAILED\\033[0m\\n'; exit 1", "exit status 1: test FAILED"),
        (f"echo Error. {'x' * 60}. Try less.; exit 1", f"exit status 1: Error. {'x' * 60}"),
        ("echo last words; exit 1", "exit status 1: last words"),
        ("kill -SEGV $$", "killed by a signal (Segmentation fault)"),
        (
            "echo 'FAILED a.py::b - no'; echo '1 failed'; exit 1",
            "exit status 1: FAILED a.py::b - no",
        ),
    ],
)
def test_the_programs_own_failure_is_quoted(script, reason):
    result = check("t4", *shell(script))
    assert (result.code, result.results, result.reasons) == (1, ["fails"], [reason])


def test_a_python_exception_is_quoted_with_the_users_line(tmp_path):
    (tmp_path / "train.py").write_text("import json\n\njson.loads('x')\n")
    result = check("t4", *shell(f"{sys.executable} {tmp_path}/train.py"))
    assert result.reasons == [
        "json JSONDecodeError: Expecting value: line 1 column 1 (char 0), at train.py:3"
    ]


def test_a_long_error_line_is_cut_between_characters():
    reason = check("t4", *shell(f"echo error:{'é' * 5000} >&2; exit 1")).reasons[0]
    assert reason.endswith("é...") and len(reason) < 120


def test_a_program_without_cuda_is_never_ok():
    result = check("t4,l4", "true")
    assert (result.code, result.results) == (3, ["unknown", "unknown"])
    assert result.reasons[0].startswith("nothing was checked")
    assert check("t4", "false").reasons == ["exit status 1 (before it used CUDA)"]


def test_a_stripped_static_runtime_is_unknown():
    result = check("h100", program("faults_static13"), "grid=1")
    assert (result.code, result.results) == (3, ["unknown"])
    assert "cannot run dry" in result.reasons[0] and ". " not in result.reasons[0]
    text = cuvet("check", "--target", "t4,l4", program("faults_static13"), "grid=1").out
    assert text.count("do not strip it") == 1, text


@pytest.mark.parametrize("side", ["good", "bad"])
def test_a_failure_after_an_uncomputed_result_is_unknown(side):
    result = check("t4,l4", *case("self-check", side))
    assert (result.code, result.results) == (3, ["unknown", "unknown"])
    assert "--record FILE" in result.reasons[0]
    assert result.of_type("verdict")[0]["uncomputed_reads"] == 1


def test_it_fails_all_the_same_if_another_target_succeeds():
    script = '[ "$CUVET_DRY_RUN" = l4 ]'
    result = check("t4,l4", *shell(script, ("self-check", "good")))
    assert (result.code, result.results) == (1, ["fails", "ok"])


def is_alive(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().rsplit(") ")[-1][0] != "Z"


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_timeout_ends_the_program_and_its_children(tmp_path):
    script = f"sleep 100 & echo $! > {tmp_path}/pid; wait"
    result = check("t4", "sh", "-c", script, flags=["--timeout", "1"])
    assert (result.code, result.results) == (3, ["unknown"])
    assert "--timeout" in result.reasons[0] and result.records[0]["exit_status"] is None
    wait_for(lambda: not is_alive(int((tmp_path / "pid").read_text())))


def test_an_interrupt_leaves_no_process_and_no_file(tmp_path):
    pid = tmp_path / "pid"
    script = f"sleep 100 & echo $! > {pid}; wait"
    process = subprocess.Popen([CUVET, "check", "--target", "t4,l4", "sh", "-c", script])
    wait_for(lambda: pid.exists() and pid.read_text())
    process.terminate()
    assert process.wait(30) == -signal.SIGTERM
    wait_for(lambda: not is_alive(int(pid.read_text())))
    assert list((tmp_path / "tmp").iterdir()) == []


def test_targets_run_one_at_a_time_unless_jobs_says_otherwise(tmp_path):
    alone = f"mkdir {tmp_path}/lock && sleep 0.1 && rmdir {tmp_path}/lock"
    assert check("t4,l4,a10", *shell(alone)).code == 0
    meet = f"cd {tmp_path}; touch $CUVET_DRY_RUN; until [ -e t4 -a -e l4 ]; do sleep 0.02; done"
    assert check("t4,l4", *shell(meet), flags=["--jobs", "2", "--timeout", "60"]).code == 0


def test_the_programs_output_is_shown_on_request_and_kept_after_a_failure(tmp_path):
    quiet = cuvet("check", "--target", "t4", *shell("echo hello"))
    assert "hello" not in quiet.out + quiet.err and list((tmp_path / "tmp").iterdir()) == []
    shown = check("t4,l4", *shell("echo hello $CUVET_DRY_RUN"), flags=["--show-output"])
    assert "for T4:\nhello t4\n" in shown.err and "for L4:\nhello l4\n" in shown.err
    failed = cuvet("check", "--target", "t4", *shell("echo hello; exit 1"))
    kept = Path(failed.err.split()[-1]) / "1-t4.stdout"
    assert kept.read_text() == "hello\n" and kept.stat().st_mode & 0o077 == 0


def test_each_run_gets_the_whole_of_a_file_on_stdin(tmp_path):
    (tmp_path / "input").write_text("word\n")
    with (tmp_path / "input").open() as source:
        assert check("t4,l4", *shell('[ "$(cat)" = word ]'), stdin=source).code == 0


def test_progress_is_shown_only_on_a_terminal():
    command = [CUVET, "check", "--target", "t4,l4", *case("grid")]
    assert run(*command).err == ""
    ours, theirs = pty.openpty()
    subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    )
    assert b"dry run 2 of 2, for L4" in os.read(ours, 1 << 16)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["true"], "name the GPUs"),
        (["--target", "t4"], "name a program"),
        (["--target", "t5", "true"], "t5"),
        (["--target", "t4", "--jobs", "0", "true"], "--jobs"),
        (["--target", "t4", "--simulate", "l4", "true"], "simulate"),
        (["--target", "t4", "--replay", "/nonexistent", "true"], "/nonexistent"),
        (["--target", "t4,l4", "./no-such-program"], "cannot run ./no-such-program"),
    ],
)
def test_bad_usage(arguments, message):
    result = cuvet("check", *arguments)
    assert (result.code, result.out) == (2, "") and result.err.count(message) >= 1


def test_an_output_that_cannot_be_written_is_refused_before_any_run(tmp_path):
    flags = ["--target", "t4", "--log-file", tmp_path / "missing/report"]
    result = cuvet("check", *flags, "touch", tmp_path / "ran")
    assert result.code == 2 and not (tmp_path / "ran").exists()


def test_a_target_is_run_once_and_may_be_a_profile(tmp_path):
    (tmp_path / "my card.ini").write_text("[device]\ncompute_capability = 8.6\nname = Ours\n")
    result = check(f"t4,T4,{tmp_path}/my card.ini", *case("grid"))
    assert [verdict["device"] for verdict in result.of_type("verdict")] == ["T4", "Ours"]


def test_a_dry_run_of_unlike_gpus_points_to_check():
    assert "cuvet check" in cuvet("run", "--dry-run", "l4,t4", *case("grid")).err
    assert "cuvet check" not in cuvet("run", "--dry-run", "t4,t4", *case("grid")).err


def test_the_ci_recipe_of_the_manual(tmp_path):
    recipe = (ROOT / "docs/staging.md").read_text().split("```sh\n")[1].split("```")[0]
    recipe = recipe.replace("python train.py --steps 2", str(program("example_portable")))
    env = {"PATH": f"{CUVET.parent}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary.md"}
    assert run("bash", "-ec", recipe, env=env, cwd=tmp_path).code == 1
    assert "out of memory: 12 GiB held" in (tmp_path / "summary.md").read_text()
    assert (tmp_path / "cuvet.xml").read_text().count("<failure") >= 3
