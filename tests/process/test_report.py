"""`cuvet report`: merging, logs as they really arrive, and exit codes."""

import gzip
import json
import random
import resource
import subprocess

import pytest
from harness import BUILD, CUVET, cuvet, parse_log, run
from logs import audited, finding, lines, nasty_log, record, report, start, summary, support

WHOLE = (start(), finding(), summary(errors=1))


def test_one_fault_on_many_ranks_is_one_entry():
    ranks = [0, 1, 2, 3, 5, 8, 9]
    counts = [finding(rank, count=count, second=rank) for rank in ranks for count in (1, 10, 100)]
    random.Random(1).shuffle(counts)
    ends = [summary(rank, errors=1, repeats=99) for rank in ranks]
    result = report(*map(start, ranks), *counts, *ends)
    found = result.finding("grid-too-large")
    assert (found["count"], found["at_least"], found["processes"]) == (700, False, 7)
    assert (found["ranks"], found["hosts"]) == ("0-3,5,8-9", ["node0", "node1", "node2"])
    assert found["first_time"] == "2026-01-02T03:04:00.000Z"
    assert found["last_time"] == "2026-01-02T03:04:09.000Z"
    totals = [result.summary[key] for key in ("errors", "repeats", "launches", "processes")]
    assert (totals, result.code) == ([1, 699, 35, 7], 1)


def test_ranks_in_any_order_make_the_same_runs():
    ranks = random.Random(2).sample(range(300), 200)
    told = report(*map(finding, ranks)).finding("grid-too-large")["ranks"]
    runs = [[int(end) for end in run.split("-")] for run in told.split(",")]
    assert [rank for run in runs for rank in range(run[0], run[-1] + 1)] == sorted(ranks)
    assert all(left[-1] + 1 < right[0] for left, right in zip(runs, runs[1:], strict=False))


def test_real_processes_that_share_a_file(tmp_path):
    log = tmp_path / "job.jsonl"
    for rank in range(5):
        env = {"CUVET_OPTIONS": f"format=jsonl log-file={log}", "RANK": rank, "LOCAL_RANK": rank}
        steps = ("start", "find:registers:_Z5scalePf", f"repeat:{30 + rank}")
        run(BUILD / "unit/log_script", *steps, env={**env, "WORLD_SIZE": 5})
    result = cuvet("report", log)
    assert result.out.count("[registers]") == 1
    assert "  seen    165 times in 5 processes, ranks 0-4, on " in result.out
    assert "  never ran  scale(float*)\n" in result.out


def test_a_count_between_powers_of_ten_is_a_lower_bound():
    both = (finding(), finding(count=10), finding(symbol="other"))
    result = report(start(), *both, summary(errors=2, repeats=36))
    assert [(each["count"], each["at_least"]) for each in result.errors] == [(10, True), (1, True)]
    assert result.summary["repeats"] == 36


def test_install_paths_fold_but_other_faults_do_not():
    result = report(
        finding(0),
        finding(1, object="/home/b/libops.so.2", actual=70000),
        finding(2, device="L4"),
        finding(2, symbol="other"),
        finding(2, rule="registers"),
    )
    assert [each["processes"] for each in result.findings()] == [2, 1, 1, 1]


def test_two_gpus_of_one_model_add_up():
    found = report(finding(device_number=0, count=10), finding(device_number=1)).errors
    assert [(each["count"], each["processes"]) for each in found] == [(11, 1)]


def test_the_most_severe_comes_first_and_then_the_earliest():
    result = report(
        finding(symbol="a", severity="warning", second=1),
        finding(symbol="b", second=9),
        finding(symbol="c", second=5),
    )
    assert [each["symbol"] for each in result.findings()] == ["c", "b", "a"]


def test_a_restarted_container_is_another_process_but_a_log_given_twice_is_not():
    again = (start(second=30), finding(second=31), summary(second=32, errors=1))
    for log in (WHOLE + again, WHOLE + again + WHOLE + again):
        result = report(*log)
        assert (result.errors[0]["count"], result.summary["launches"]) == (2, 10)
        assert (result.summary["processes"], result.summary["unfinished"]) == (2, 0)


def test_only_a_summary_before_a_start_record_shows_an_earlier_process():
    warned = record("event", action="trouble", message="a bad option")
    assert report(warned, start(second=30), summary(second=31)).summary["processes"] == 1
    result = report(summary(final=False), start(second=30), summary(second=31))
    assert (result.summary["processes"], result.summary["launches"]) == (2, 10)


def test_rotated_logs_in_the_wrong_order():
    late = (finding(count=10, second=40), summary(second=50, errors=1, repeats=9))
    result = report(*late, start(), finding(second=1), summary(final=False, launches=1, errors=1))
    assert (result.errors[0]["count"], result.summary["launches"]) == (10, 5)
    assert result.summary["processes"] == 1 and not result.summary["unchecked"]


def test_interim_summaries_are_replaced_not_added():
    early = summary(final=False, launches=2, never_ran=["a"])
    result = report(start(), early, summary(final=False, launches=9), summary(1, never_ran=["b"]))
    assert (result.summary["launches"], result.summary["never_ran"]) == (14, ["b"])


def test_idle_kernels_and_unused_suppressions_need_every_rank_to_agree():
    lists = [{"never_launched": names, "unused_suppressions": names} for names in ("ab", "bc")]
    ends = [summary(i, **{k: list(v) for k, v in each.items()}) for i, each in enumerate(lists)]
    result = report(*ends)
    assert result.summary["never_launched"] == result.summary["unused_suppressions"] == ["b"]


def test_events_fold():
    event = {"action": "fallback", "kernel": "k()", "message": "lowered for sm_75"}
    (told,) = report(*(record("event", rank, **event) for rank in range(3))).of_type("event")
    assert told["count"] == 3


@pytest.mark.parametrize(
    "template",
    [
        "[1,0]<stderr>:{}\n",
        "[pod/a-1/main] 2026-01-02T03:04:05.123456789Z {}\n",
        " 3: {}\r\n",
        "\ufeff{}\n",
        "{}/data/train is open\n",
        'epoch 1: 50%|#####| {{"loss": 0.5}} {{"unclosed \r{}\n',
        "\0\0\0{} and the program goes on\n",
        '{{"schema": 1, "type": "summary", "loss": 2}}\n{{"schema": "v2"}}\n\n{}\n',
    ],
)
def test_prefixes_and_the_programs_own_lines(template):
    result = report(*(template.format(lines(each).strip()) for each in WHOLE))
    assert result.records == report(*WHOLE).records and not result.err


def test_records_that_a_tool_has_reformatted():
    result = report(*(json.dumps(each, sort_keys=True) + "\n" for each in WHOLE))
    assert result.records == report(*WHOLE).records


def test_a_log_cut_off_anywhere():
    last = lines(finding(symbol="lost", stack=[{"function": "f"}]))
    for cut in range(10, len(last) - 1, 23):
        result = report(start(), finding(), last[:cut])
        assert [each["symbol"] for each in result.findings()] == ["_Z5scalePf"]
        skipped, unfinished = result.summary["unchecked"]
        assert "line 3" in skipped and "1 process has no final summary" in unfinished
        # Another process goes on writing straight after the cut-off record.
        result = report(start(), last[:cut], finding(1))
        assert [each["symbol"] for each in result.findings()] == ["_Z5scalePf"]


def test_a_last_line_needs_no_newline():
    assert report(lines(finding()).strip()).errors


def test_a_missing_summary_fails_only_when_asked():
    assert report(start()).code == 0
    assert report(start(), flags=("--fail-on", "unchecked")).code == 1
    assert report(start(), summary(), flags=("--fail-on", "unchecked")).code == 0


def test_the_tail_of_a_log_does_not_pass_as_clean():
    result = report(finding(1), summary(0, errors=2), summary(1, errors=1))
    assert result.summary["errors"] == 3
    assert "count 2 errors that these logs do not hold" in result.summary["unchecked"][0]
    assert report(summary(errors=1)).code == 1


def test_policy_options(tmp_path):
    warning = finding(severity="warning")
    assert report(warning).code == 0
    assert report(warning, flags=("--fail-on", "warning")).code == 1
    assert report(warning, flags=("--severity", "grid-too-large=error")).code == 1
    assert report(*WHOLE, flags=("--only-object", "libother*")).code == 0
    advice = finding(rule="partial-warp", severity="note")
    assert not report(advice).findings() and report(advice, flags=["--advice"]).findings()

    (tmp_path / "known").write_text("grid-too-large:scale*\nregisters:*\n")
    result = report(*WHOLE, finding(1), flags=("--suppressions", tmp_path / "known"))
    assert (result.code, result.summary["suppressed"], result.findings()) == (0, 1, [])
    assert result.summary["unused_suppressions"] == ["registers:* (known:2)"]

    (tmp_path / "base").write_text(report(*WHOLE).out)
    moved = finding(7, object="/elsewhere/libops.so.3")
    result = report(moved, finding(symbol="new"), flags=("--baseline", tmp_path / "base"))
    assert [each["symbol"] for each in result.findings()] == ["new"]


def test_reports_can_be_merged_again():
    def job(*ranks):
        return [each for r in ranks for each in (finding(r, count=10), summary(r, errors=1))]

    halves = report(report(*job(0, 1, 2)).out, report(*job(4, 5)).out)
    assert halves.records == report(*job(0, 1, 2, 4, 5)).records


def test_an_audits_records_pass_through_once():
    fault = {"rule": "no-kernel-image", "severity": "error", "device": "T4", "message": "none"}
    log = (
        support("a/libx.so", None, T4="fails"),
        audited("kernel", symbol="k", object="a/libx.so", kind="ptx", arch="sm_80", atomics=[]),
        audited("finding", object="a/libx.so", **fault),
        audited("finding", object="b/libx.so", **fault),
    )
    result = report(*log, *log)
    assert [each["type"] for each in result.records[:2]] == ["support", "kernel"]
    assert [(each["object"], each["count"]) for each in result.errors] == [
        ("a/libx.so", 1),
        ("b/libx.so", 1),
    ]
    assert result.summary["processes"] == 0 and not result.summary["unchecked"]


def test_logs_of_a_later_version():
    result = report(finding(rule="new-rule", extra={"a": 1}), record("new-type"), summary(errors=1))
    assert result.code == 1 and "rule new-rule" in result.finding("unchecked")["message"]
    result = report(*WHOLE, {**finding(), "schema": 2})
    assert result.code == 2 and "line 4 has a schema after 1" in result.err


def test_what_cannot_be_read_is_named_and_the_rest_reported(tmp_path):
    (tmp_path / "good").write_text(lines(*WHOLE))
    text = run(BUILD / "unit/log_script", "find:registers:k").err
    (tmp_path / "text").write_text("hello\n" + text)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(lines(*WHOLE).encode())[:-30])
    for name, why in [
        ("absent", "No such file"),
        (".", "Is a directory"),
        ("text", "line 2 is a record in the text format"),
        ("cut.gz", "truncated"),
    ]:
        result = cuvet("report", name, "good", cwd=tmp_path)
        assert result.code == 2 and result.err.startswith(f"cuvet: {name}: ") and why in result.err
        assert "[grid-too-large]" in result.out and f"unchecked  {name}: " in result.out


def test_no_records_is_not_clean(tmp_path):
    for log in ("", "only the program's own lines\n"):
        result = report(log)
        assert result.code == 2 and "standard input: no whole record" in result.err
    assert cuvet("report").code == 2
    (tmp_path / "empty").touch()
    assert report(start(), summary(), flags=[tmp_path / "empty"]).code == 0


def test_a_compressed_log(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(lines(*WHOLE).encode()))
    assert cuvet("report", "--format", "jsonl", tmp_path / "log.gz").out == report(*WHOLE).out


def test_a_log_is_never_overwritten_by_its_report(tmp_path):
    log = tmp_path / "run.jsonl"
    log.write_text(lines(*WHOLE))
    result = cuvet("report", "--log-file", log, log)
    assert result.code == 2 and log.read_text() == lines(*WHOLE)


@pytest.mark.parametrize("form", ["text", "jsonl", "sarif", "html", "markdown", "junit"])
def test_output_that_is_lost_is_an_error(form):
    for path, why in [("/dev/full", "No space left"), ("/no/such/folder", "No such file")]:
        result = cuvet("report", "--format", form, "--log-file", path, "-", input=lines(*WHOLE))
        assert result.code == 2 and f"cannot write {path}: {why}" in result.err


def test_names_stay_text_whatever_bytes_they_hold():
    def written(form):
        command = [CUVET, "report", "--format", form, "-"]
        return subprocess.run(command, input=nasty_log(), capture_output=True).stdout.decode()

    text = written("text")
    assert "\\x1b[2J\\x0a\\u202e\\xff" in text and text.replace("\n", "").isprintable()
    (found,) = [each for each in parse_log(written("jsonl")) if each["type"] == "finding"]
    assert "\x1b[2J\n\u202e\\xff" in found["kernel"]
    assert cuvet("report", "absent\x1b[2J").err.startswith("cuvet: absent\\x1b[2J: ")


def capped(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))


@pytest.mark.parametrize(
    ("piece", "times"),
    [("x", 100 << 20), ("[", 1 << 20), ("{},", 5 << 20), ('{"schema":1,"a":', 1 << 20)],
    ids=["long", "deep", "wide", "false-starts"],
)
def test_a_line_past_the_limits_is_skipped(piece, times):
    line = '{"schema":1,"type":"finding","rule":"registers","a":[' + piece * times + "0]}\n"
    result = report(line, *WHOLE, preexec_fn=capped(100), timeout=30)
    assert [each["rule"] for each in result.findings()] == ["grid-too-large"]
    assert "line 1" in result.summary["unchecked"][0]


def test_a_long_record_of_names_full_of_punctuation_is_read():
    names = [f"k{number}<{'1, ' * 40}{{lambda()#1}}>(int [3])" for number in range(30_000)]
    assert report(start(), summary(never_ran=names)).summary["never_ran"] == names


def test_memory_does_not_follow_the_text_of_the_findings(tmp_path):
    log = [finding(symbol=f"k{number}", fix=f"{number:>20000}") for number in range(2000)]
    result = report(*log, preexec_fn=capped(24), env={"TMPDIR": tmp_path})
    assert [int(each["fix"]) for each in result.findings()] == list(range(2000))
    assert not list(tmp_path.iterdir())
    result = report(*log[:300], env={"TMPDIR": tmp_path / "absent"})
    assert (result.code, result.out) == (2, "") and "set TMPDIR" in result.err
