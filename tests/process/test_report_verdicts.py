"""`cuvet report` over the verdicts of `check` and `audit`."""

from harness import ROOT, cuvet, parse_log
from logs import finding, lines, report, verdict

SAMPLE = ROOT / "tests/data/schema1_verdicts.jsonl"


def test_verdicts_come_first_as_an_aligned_table():
    result = cuvet("report", "-", SAMPLE, SAMPLE, input=lines(finding()))
    assert result.out.startswith(
        "T4        fails  out of memory: 14.7 GiB held, 96 MiB more asked for, at train.py:41\n"
        "RTX 5090  ok     peak 14.8 of 31.4 GiB\n\ncuvet: error: "
    )


def test_a_verdict_keeps_its_fields():
    old = [each for each in parse_log(SAMPLE.read_text()) if each["type"] == "verdict"]
    new = parse_log(cuvet("report", "--format=jsonl", SAMPLE).out)
    assert len(old) > 1
    assert all(before.items() <= after.items() for before, after in zip(old, new, strict=False))


def test_a_failed_check_fails_the_report_without_any_finding():
    assert [report(verdict("T4", each)).code for each in ("ok", "unknown", "fails")] == [0, 0, 1]
    assert report(verdict("T4", "unknown"), flags=["--fail-on=unchecked"]).code == 1
    assert report(verdict("T4", "fails", input="a.whl")).code == 0


def test_a_result_of_a_later_version_is_not_a_pass():
    assert report(verdict("T4", "slow")).records[0]["result"] == "unknown"
