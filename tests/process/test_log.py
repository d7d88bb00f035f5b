"""The log of a process: folding, filtering, many processes, and faults of its own.

log_script drives the log as the hooks do, one step an argument.
"""

import fcntl
import os
import pty
import signal
import socket
import subprocess

import pytest
from harness import parse_log, run
from log_steps import SCALE, SCRIPT, start

NORM = "_Z8rms_normILi256EEvPKfPfi"


def script(*steps, options="", env=None):
    """With the log on stderr."""
    env = {"CUVET_OPTIONS": f"format=jsonl {options}", **(env or {})}
    result = run(SCRIPT, *steps, env=env)
    result.records = parse_log(result.err)
    return result


def kinds(records):
    return [record["type"] for record in records]


def test_repeats_fold_and_the_count_grows():
    result = script("start", SCALE, SCALE, "repeat:999998", "find:registers:other")
    counts = [found["count"] for found in result.findings() if found["kernel"] == "scale(float*)"]
    assert counts == [10**power for power in range(7)]
    assert (result.summary["errors"], result.summary["repeats"]) == (2, 999999)
    assert result.summary["never_ran"] == ["scale(float*)"]
    assert result.summary["final"] and result.summary["launches"] == 7


def test_a_repeat_and_advice_that_is_off_allocate_nothing():
    steps = ("allocations", "repeat:80", "find:partial-warp:k", "allocations")
    before, after = script(SCALE, "repeat:10", *steps).out.split()
    assert before == after


@pytest.mark.parametrize(
    ("options", "step", "severity", "violation"),
    [
        ("", SCALE, "error", True),
        ("", "target:registers:k", "error", False),
        ("", "find:alloc-failed", "warning", False),
        ("severity=alloc-failed=error", "find:alloc-failed", "error", True),
        ("severity=registers=note", SCALE, "note", False),
        ("", "find:partial-warp:k", None, False),
        ("advice", "find:partial-warp:k", "note", False),
        ("severity=partial-warp=warning", "find:partial-warp:k", "warning", False),
        ("only-object=libops*", SCALE, "error", True),
        ("only-object=/opt/*", SCALE, "error", True),
        ("only-object=libother.so", SCALE, None, False),
        ("only-object=libother.so", "find:init-failed", "error", True),
    ],
)
def test_what_is_shown_and_what_is_a_violation(options, step, severity, violation):
    result = script(step, "violation", options=options)
    assert [found["severity"] for found in result.findings()] == [severity] * bool(severity)
    assert result.out == ("violation\n" if violation else "none\n")


@pytest.mark.parametrize(
    ("line", "matches"),
    [
        (f"registers:{NORM}", True),
        ("registers:rms_norm<256>(float const*, float*, int)", True),
        ("registers:rms_norm<256>", True),
        ("registers:rms_norm", True),
        ("\ufeff  Registers : rms_*  # why\r", True),
        ("*:*", True),
        ("registers:rms", False),
        ("registers:libops.so", False),
        ("empty-launch:*", False),
    ],
)
def test_suppressions(tmp_path, line, matches):
    (tmp_path / "known").write_text(f"{line}\n\n# a comment\nalloc-failed:cuLaunch*\n")
    steps = ("start", f"find:registers:{NORM}", "violation", "find:alloc-failed")
    result = script(*steps, options=f"suppressions={tmp_path}/known")
    assert len(result.findings()) == (0 if matches else 1)
    assert result.out == ("none\n" if matches else "violation\n")
    assert result.summary["suppressed"] == 1 + matches
    assert result.summary["unused_suppressions"] == ([] if matches else [f"{line} (known:1)"])


def test_a_baseline_hides_only_what_it_holds(tmp_path):
    old = script("start", SCALE).err
    (tmp_path / "old").write_text(f'the program\'s own line\n{old}{{"schema":1,"type":"fin')
    steps = ("start", SCALE, "find:registers:new", "find:empty-launch:_Z5scalePf")
    result = script(*steps, options=f"baseline={tmp_path}/old")
    assert [found["rule"] for found in result.findings()] == ["registers", "empty-launch"]
    assert result.finding("registers")["symbol"] == "new"
    assert result.summary["suppressed"] == 1


def test_bad_settings_are_warned_of_once_and_the_rest_hold(tmp_path):
    (tmp_path / "known").write_text("registres:*\nempty-launch:*\n")
    options = f"advise=1 error-exitcode=3 dry-run=t4 suppressions={tmp_path}/known baseline=/no/log"
    result = script("start", SCALE, "find:empty-launch:k", options=options)
    said = [record["message"] for record in result.records if "action" in record]
    assert len(said) == 5 and said == result.summary["unchecked"]
    assert "did you mean advice?" in said[0]
    assert "needs the `cuvet run` command" in said[1] and "dry-run" in said[2]
    assert "known:1" in said[3] and "did you mean registers" in said[3]
    assert result.code == 0 and not result.summary["dry_run"]
    assert [found["rule"] for found in result.findings()] == ["registers"]


def test_events_and_trouble():
    result = script("start", "event:fallback", "event:repair", *["trouble:x", "unseen:y"] * 2)
    actions = [record["action"] for record in result.records if "action" in record]
    assert actions == ["fallback", "repair", "trouble"]
    assert (result.summary["substituted"], result.summary["unchecked"]) == (1, ["x", "y"])


@pytest.mark.parametrize(
    ("env", "rank"),
    [
        ({}, None),
        ({"SLURM_PROCID": 3}, 3),
        ({"PMI_RANK": 4, "SLURM_PROCID": 0}, 4),
        ({"OMPI_COMM_WORLD_RANK": 5, "SLURM_PROCID": 0}, 5),
        ({"RANK": 6, "LOCAL_RANK": 2, "OMPI_COMM_WORLD_RANK": 1, "SLURM_PROCID": 0}, 6),
        ({"RANK": 0, "OMPI_COMM_WORLD_RANK": 7}, 7),
        ({"RANK": "gold"}, None),
    ],
)
def test_host_pid_and_rank(tmp_path, env, rank):
    script(SCALE, options=f"log-file={tmp_path}/%h.%r.%p.%%", env=env)
    (log,) = tmp_path.iterdir()
    (record,) = parse_log(log.read_text())
    assert (record["rank"], record["host"]) == (rank, socket.gethostname())
    assert log.name == f"{record['host']}.{rank or 0}.{record['pid']}.%"


@pytest.mark.parametrize("through", ["file", "pipe"])
def test_64_killed_processes_share_one_log(tmp_path, through):
    """Each record is several times what a pipe keeps together, or holds."""
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    options = f"log-file={tmp_path}/log" if through == "file" else ""
    steps = ("start", "many:3:9000", "kill")
    processes = [start(*steps, options=options, stderr=writer) for _ in range(64)]
    os.close(writer)
    with open(reader) as pipe:
        piped = pipe.read()
    assert {process.wait() for process in processes} == {-signal.SIGKILL}
    records = parse_log(piped if through == "pipe" else (tmp_path / "log").read_text())
    for process in processes:
        own = [record for record in records if record["pid"] == process.pid]
        assert kinds(own) == ["start", "finding", "finding", "finding"]


def test_an_idle_service_writes_summaries_and_exact_counts():
    steps = ("start", SCALE, "repeat:41", "wait")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with start(*steps, options="summary-interval=1", **pipes) as service:
        records = []
        while kinds(records).count("summary") < 2:
            records += parse_log(service.stderr.readline())
        service.kill()
    assert [record["count"] for record in records if "count" in record] == [1, 10, 42]
    assert not records[-1]["final"] and records[-1]["repeats"] == 41


def test_abort_writes_the_summary_first():
    result = script("start", SCALE, "abort")
    assert result.code == -signal.SIGABRT
    assert result.summary["final"] and result.summary["errors"] == 1


def test_a_finding_after_the_final_summary_is_written():
    assert kinds(script("late", "start").records) == ["start", "summary", "finding"]


def test_a_forked_child_keeps_its_own_log():
    silent = script("start", SCALE, "fork")
    assert kinds(silent.records) == ["start", "finding", "summary"]
    result = script("start", SCALE, "repeat:5", "fork", "start", "repeat:2")
    child, parent = result.of_type("summary")
    assert child["pid"] != parent["pid"]
    assert (child["errors"], child["repeats"], parent["repeats"]) == (1, 1, 5)


def test_threads_count_exactly_while_another_forks():
    result = script("start", "crowd:500:40")
    assert result.code == 0
    assert len(result.findings("empty-launch")) == 40
    assert (result.summary["errors"], result.summary["repeats"]) == (20, 16 * 500 * 2 - 20)
    counts = [found["count"] for found in result.findings() if found["symbol"] == "k7"]
    assert counts == [1, 10, 100]


def test_the_first_call_comes_from_a_thread_with_a_tiny_stack(tmp_path):
    (tmp_path / "card.ini").write_text("compute_capability = 8.6\n")
    (tmp_path / "config").write_text("target = card.ini, t5\n")
    result = script("small-stack", options=f"config={tmp_path}/config log-file={tmp_path}/no/log")
    assert result.finding("registers")["kernel"] == "small(float*)"


def test_a_constructor_waits_for_a_thread_that_logs():
    result = script(f"load:{SCRIPT.parent}/liblog_constructor.so", options="summary-interval=9")
    assert any(frame["line"] for frame in result.finding("registers")["stack"])


def test_memory_is_bounded_however_many_findings_differ():
    result = run(
        SCRIPT,
        *("many:5000:8000", "peak", "many:5000:8001", "peak", "violation"),
        env={"CUVET_OPTIONS": "log-file=/dev/null"},
    )
    before, after, violation = result.out.split()
    assert int(after) - int(before) < 1024
    assert violation == "violation"


def test_a_full_disk_moves_the_log_to_stderr():
    result = script("start", SCALE, options="log-file=/dev/full")
    assert "No space left" in result.records[0]["message"]
    assert kinds(result.records[1:]) == ["start", "finding", "summary"]


def test_the_log_goes_on_when_there_is_room_again(tmp_path):
    steps = ("file-limit:100", SCALE, "file-limit:-1", "find:registers:later")
    result = script(*steps, options=f"log-file={tmp_path}/log")
    assert result.code == 0 and result.finding("registers")["symbol"] == "_Z5scalePf"
    cut, whole = (tmp_path / "log").read_text().splitlines()
    assert len(cut) == 100 and parse_log(whole)[0]["symbol"] == "later"


def test_with_no_descriptor_left(tmp_path):
    result = script("descriptor-limit:3", SCALE, options=f"log-file={tmp_path}/log")
    assert "Too many open files" in result.records[0]["message"] and result.finding("registers")


def test_a_named_pipe_that_nobody_reads(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    result = script(SCALE, options=f"log-file={tmp_path}/pipe")
    assert "nothing reads it" in result.records[0]["message"] and result.finding("registers")


def test_a_broken_pipe_raises_no_signal():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("start", SCALE, "repeat:10", stderr=writer)
    os.close(writer)
    assert process.wait() == 0


def test_the_logs_descriptor_is_closed_and_reused(tmp_path):
    steps = ("start", f"reuse:3:{tmp_path}/data", SCALE)
    assert script(*steps, options=f"log-file={tmp_path}/log").code == 0
    assert (tmp_path / "data").read_text() == ""
    assert kinds(parse_log((tmp_path / "log").read_text())) == ["start", "finding", "summary"]


@pytest.mark.parametrize(
    "steps", [("start", "reuse:2:{}"), ("start", "python-open:{}"), ("python-open:{}", "start")]
)
def test_descriptor_2_is_closed_and_reused(tmp_path, steps):
    assert script(*[step.format(tmp_path / "data") for step in steps], SCALE).code == 0
    assert (tmp_path / "data").read_text() == ""


def test_a_log_named_by_its_descriptor_does_not_follow_the_number(tmp_path):
    reader, writer = os.pipe()
    steps = ("start", f"reuse:3:{tmp_path}/data", SCALE)
    options = f"log-file=/dev/fd/{writer}"
    with start(*steps, options=options, pass_fds=[writer], stderr=subprocess.PIPE) as process:
        assert kinds(parse_log(process.stderr.read()))[1:] == ["finding", "summary"]
    os.close(reader)
    os.close(writer)
    assert (tmp_path / "data").read_text() == ""


def test_records_wait_while_stderr_is_swapped(tmp_path):
    result = script("start", f"capture:{tmp_path}/captured", SCALE, "release")
    assert kinds(result.records) == ["start", "finding", "summary"]
    assert (tmp_path / "captured").read_text() == ""


def test_a_rotated_log_is_made_anew(tmp_path):
    log = tmp_path / "log"
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with start("start", "wait", SCALE, options=f"log-file={log}", **pipes) as service:
        service.stdout.readline()
        log.rename(tmp_path / "log.1")
    assert kinds(parse_log(log.read_text())) == ["finding", "summary"]


@pytest.mark.parametrize("lasting", [False, True])
def test_each_allocation_fails_in_turn(tmp_path, lasting):
    (tmp_path / "known").write_text("empty-launch:*\n")
    (tmp_path / "old").write_text(script("find:registers:old").err)
    (tmp_path / "card.ini").write_text("compute_capability = 8.6\n")
    (tmp_path / "config").write_text(
        "target = t4, card.ini\nsuppressions = known\nbaseline = old\nsubstitute = k=known:k\n"
    )
    env = {"CUVET_OPTIONS": f"config={tmp_path}/config log-file=/dev/stderr"}
    steps = ("start", SCALE, "violation", "repeat:9", "event:repair", "find:alloc-failed")
    total = int(run(SCRIPT, *steps, "allocations", env=env).out.split()[1])
    assert total > 100
    for number in range(0, total + 20, 5 if lasting else 1):
        result = run(SCRIPT, f"fail:{number}:{10**9 if lasting else number}", *steps, env=env)
        assert (result.code, result.out) == (0, "violation\n"), number
        assert "[registers]" in result.err or "out of memory" in result.err, number


@pytest.mark.parametrize(
    ("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_only_on_a_terminal(env, coloured):
    env = {"CUVET_OPTIONS": "", "TERM": "xterm", "NO_COLOR": "", **env}
    assert "\x1b" not in run(SCRIPT, SCALE, env=env).err
    ours, theirs = pty.openpty()
    start(SCALE, env=env, stderr=theirs).wait()
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"error" in shown and (b"\x1b[" in shown) == coloured
