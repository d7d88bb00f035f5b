"""The reports for a pull request and for a CI server."""

import subprocess
from xml.etree import ElementTree

from harness import CUVET, cuvet, program
from logs import audited, finding, lines, memory, nasty_log, summary, verdict

CHECK = (
    verdict("T4", "fails", "out of memory, at train.py:41"),
    verdict("L4", "ok", "peak 14.8 of 22.0 GiB"),
    verdict("A10", "unknown", "the time ran out"),
    finding(0),
    finding(1, device="A10"),
    finding(2, rule="stub-kernel", severity="warning", message="it only traps"),
    memory(0, "T4", 1, 14),
)


def written(form, *records, flags=()):
    return cuvet("report", "--format", form, *flags, "-", input=lines(*records)).out


def raw(form, log):
    command = [CUVET, "report", "--format", form, "-"]
    return subprocess.run(command, input=log, capture_output=True).stdout.decode()


def outcomes(document):
    """Each case's name with its one element, after the suites' counts have been checked."""
    root = ElementTree.fromstring(document.encode())
    for suite in root:
        counts = [len(suite.findall(f"*/{tag}")) for tag in ("*", "failure", "error", "skipped")]
        assert counts == [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")]
    return {case.get("name"): case[0] for case in root.iter("testcase")}


def tags(document):
    return {name: element.tag for name, element in outcomes(document).items()}


def test_markdown_opens_on_the_verdicts_and_gives_each_cause_once():
    text = written("markdown", *CHECK)
    assert text.startswith(
        "## cuvet report\n\n| GPU | Result | Why |\n|---|---|---|\n"
        "| T4 | **fails** | out of memory, at train.py:41 |\n| L4 | ok | peak 14.8 of 22.0 GiB |\n"
    )
    assert text.count("grid.y is 65536") == 1 and "T4, A10" in text
    assert text.index("<details open><summary><b>error") < text.index("<b>warning")
    assert "| 7 GiB | step() at train.py:41 |" in text


def test_markdown_has_a_row_for_each_input_of_an_audit():
    paths = [program(name) for name in ("audit_plain.o", "audit_addon.o")]
    flags = ("--target", "t4,a10", "--format=markdown")
    result = cuvet("audit", *flags, *(path.name for path in paths), cwd=paths[0].parent)
    assert result.code == 1
    assert "| Input | T4 | A10 |\n|---|---|---|\n| audit\\_plain.o | ok | ok |\n" in result.out
    assert "- fails on T4: audit\\_addon.o has no code for sm\\_75\n" in result.out


def test_markdown_fits_a_comment_and_says_what_it_left_out():
    many = [finding(kernel=f"k{n}()", severity="warning") for n in range(1500)]
    rows = [verdict("T4", "fails", "x" * 200, input=f"in{n}") for n in range(1500)]
    text = written("markdown", *rows, *many, finding(kernel="worst()"))
    assert len(text) < 65536 and "worst()" in text and "1 error, 1500 warnings" in text
    assert text.count("Left out for lack of room") == 4 and "500 more findings" in text


def test_names_stay_text_in_markdown():
    name = "a|b*c*<i>[d](e) @all #1 `"
    text = written("markdown", verdict(name, "fails", name), finding(kernel="````", message="```"))
    spelt = "a\\|b\\*c\\*\\<i\\>\\[d\\](e) @<!---->all \\#<!---->1 \\`"
    assert f"| {spelt} | **fails** | {spelt} |\n" in text and "\n`````text\n" in text
    text = raw("markdown", nasty_log())
    outside_blocks = "".join(text.split("```")[::2])
    assert "<img" not in outside_blocks.replace("\\<", "") and text.replace("\n", "").isprintable()


def test_junit_has_a_case_for_each_verdict_and_cause():
    document = written("junit", *CHECK, *(summary(rank) for rank in range(3)))
    assert tags(document) == {
        "T4": "failure",
        "L4": "system-out",
        "A10": "skipped",
        "grid-too-large: scale(float*) in libops.so": "failure",
        "stub-kernel: scale(float*) in libops.so": "system-out",
        "summary": "system-out",
    }
    assert outcomes(document)["T4"].get("message") == "out of memory, at train.py:41"


def test_junit_follows_fail_on_and_a_baseline():
    accepted = verdict("T4", "fails", input="a.whl", accepted=True)
    log = (*CHECK, accepted, summary(unchecked=["a graph"]))
    usual = tags(written("junit", *log))
    strict = tags(written("junit", *log, flags=["--fail-on=unchecked"]))
    assert usual["a.whl on T4"] == strict["a.whl on T4"] == "skipped"
    for name in ("A10", "not checked: a graph", "stub-kernel: scale(float*) in libops.so"):
        assert (usual[name] != "failure", strict[name]) == (True, "failure")


def test_junit_fails_when_the_command_does(tmp_path):
    assert tags(written("junit", summary(errors=2)))["summary"] == "failure"
    result = cuvet("audit", "--format=junit", program("audit_plain.o"), tmp_path / "absent")
    assert (result.code, tags(result.out)[str(tmp_path / "absent")]) == (2, "error")


def test_an_audits_kernels_make_one_case():
    found = [
        audited("finding", rule="stub-kernel", device="T4", object="/l/lib.so", kernel=f"k{n}()")
        for n in range(30)
    ]
    case = outcomes(written("junit", *found))["stub-kernel in lib.so"]
    assert "k0()" in case.text and "30 like this on T4" in case.text


def test_names_stay_text_in_junit():
    log = nasty_log() + lines(verdict('"&\uffff]]>', "fails")).encode()
    names = list(outcomes(raw("junit", log)))
    assert names[1] == '"&\\uffff]]>' and "</script><img src=x" in names[0]
