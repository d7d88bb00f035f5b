"""No output destroys an input, a failed command keeps the old output, and a log can be removed."""

import os
import shutil
import stat
import subprocess

import pytest
from auditing import kernel, ptx
from harness import CUVET, cuvet, parse_log, program, run
from log_steps import SCALE, SCRIPT
from log_steps import start as start_script
from logs import finding, lines, start, summary
from pretending import PRETENDING, recorded

RUN_LOG = lines(start(), finding(id="0123456789abcdef"), summary())
FILES = {
    "known.jsonl": RUN_LOG,
    "known.supp": "*:k\n",
    "cuvet.ini": "advice = yes\n",
    "card.ini": "compute_capability = 8.6\n",
    "train.py": "print('ran')\n",
    "job": "#!/bin/sh\necho ran\n",
    "data.csv": "1,2\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    ptx(tmp_path / "a.ptx", "sm_75", kernel("k"), version="8.0")
    recorded(tmp_path / "a.rec", "pageable")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("words", "victim"),
    [
        ("run --baseline known.jsonl --log-file OUT true", "known.jsonl"),
        ("audit --baseline known.jsonl --log-file OUT a.ptx", "known.jsonl"),
        ("report --suppressions known.supp --log-file OUT known.jsonl", "known.supp"),
        ("audit --config cuvet.ini --log-file OUT a.ptx", "cuvet.ini"),
        ("run --target t4,card.ini@535 --log-file OUT true", "card.ini"),
        ("audit --reference card.ini --log-file OUT a.ptx", "card.ini"),
        ("run --dry-run t4 --replay a.rec --log-file OUT true", "a.rec"),
        ("run --log-file OUT python3 train.py", "train.py"),
        ("check --target t4 --log-file OUT python3 train.py", "train.py"),
        ("check --target t4 --log-file OUT cat data.csv", "data.csv"),
        ("check --target t4 --replay a.rec --log-file OUT true", "a.rec"),
        ("run --log-file OUT python3 -m train", "train.py"),
        ("run --log-file OUT sh job", "job"),
        ("run --log-file OUT -- echo --input=data.csv", "data.csv"),
        ("run --record OUT cat a.rec", "a.rec"),
        ("lower --target card.ini -o OUT a.ptx", "card.ini"),
        ("lower --target t4 --config cuvet.ini -o OUT a.ptx", "cuvet.ini"),
        ("lower --target t4 -o OUT a.ptx", "a.ptx"),
    ],
)
def test_an_output_may_not_be_an_input(folder, words, victim):
    (folder / "soft").symlink_to(victim)
    (folder / "hard").hardlink_to(folder / victim)
    before = contents(folder)
    for name in (victim, "soft") if "-m" in words else (victim, "soft", "hard"):
        result = cuvet(*words.replace("OUT", name).split(), cwd=folder)
        assert (result.code, result.out) == (2, "") and f"{name}, which " in result.err
        assert contents(folder) == before


def test_two_outputs_may_not_be_one_file(folder):
    result = cuvet(*"lower --target t4 -o new --log-file ./new a.ptx".split(), cwd=folder)
    assert result.code == 2 and "also the file of" in result.err
    assert not (folder / "new").exists()


def test_a_bare_preload_does_not_log_into_its_baseline(folder):
    options = "baseline=known.jsonl log-file=known.jsonl"
    result = run(SCRIPT, SCALE, env={"CUVET_OPTIONS": options}, cwd=folder)
    assert "also the file of baseline" in result.err and "[registers]" in result.err
    assert (folder / "known.jsonl").read_text() == RUN_LOG


@pytest.mark.parametrize("first", ["run", "after output", "audit", "only output"])
def test_a_report_does_not_replace_the_first_of_its_logs(folder, first):
    chatter = "epoch 1: loss 0.25\n" * 1000
    audited = cuvet("audit", "--format=jsonl", folder / "a.ptx").out
    log = {"run": RUN_LOG, "after output": chatter + RUN_LOG, "audit": audited}.get(first, chatter)
    (folder / "rank0.log").write_text(log)
    (folder / "rank1.log").write_text(RUN_LOG)
    result = cuvet(*"report --format html --log-file rank0.log rank1.log".split(), cwd=folder)
    assert result.code == 2 and "rank0.log, which is" in result.err
    assert (folder / "rank0.log").read_text() == log


@pytest.mark.parametrize(
    "words",
    [
        "audit --format jsonl --log-file data.csv typo.so",
        "audit --format jsonl --log-file data.csv a.ptx typo.so",
        "report --log-file data.csv known.jsonl typo.jsonl",
        "check --target t4 --log-file data.csv ./typo",
        "check --target t4 --log-file new.txt ./typo",
        "lower --target t4 -o data.csv typo.ptx",
        "run --record a.rec ./typo",
        "run --record a.rec true",
    ],
)
def test_a_typo_leaves_the_old_output(folder, words):
    before = contents(folder)
    result = cuvet(*words.split(), cwd=folder)
    assert "typo" in result.err or "recorded nothing" in result.err
    assert contents(folder) == before


def test_a_failed_programs_recording_is_kept_beside_the_old_one(folder):
    old = (folder / "a.rec").read_bytes()
    app = (program("readback"), "flag")
    failing = ("sh", "-c", PRETENDING.replace('exec "$@"', '"$@"; exit 3'), "sh", *app)
    result = cuvet("run", "--record", "a.rec", "--", *failing, cwd=folder)
    assert result.code == 3 and "left as it was (the program failed)" in result.err
    assert (folder / "a.rec").read_bytes() == old
    assert cuvet("run", "--dry-run", "t4", "--replay", folder / "a.rec.new", *app).code == 0


def test_a_replaced_file_keeps_its_link_and_its_permissions(folder):
    (folder / "latest").symlink_to("data.csv")
    (folder / "data.csv").chmod(0o640)
    assert cuvet("audit", "--log-file", "latest", "a.ptx", cwd=folder).code == 0
    assert (folder / "latest").is_symlink()
    assert (folder / "data.csv").read_text() == cuvet("audit", "a.ptx", cwd=folder).out
    assert stat.S_IMODE((folder / "data.csv").stat().st_mode) == 0o640


def test_pipes_devices_and_descriptors_are_written_directly(folder):
    expected = cuvet("audit", "a.ptx", cwd=folder).out
    assert cuvet("audit", "--log-file", "/dev/stdout", "a.ptx", cwd=folder).out == expected
    assert cuvet("audit", "--log-file", "/dev/null", "a.ptx", cwd=folder).code == 0
    os.mkfifo(folder / "pipe")
    with subprocess.Popen([CUVET, "audit", "--log-file", "pipe", "a.ptx"], cwd=folder):
        assert (folder / "pipe").read_text() == expected
    for name in ("/dev/stdout", "/dev/stderr"):
        with (folder / "redirected").open("w+") as file:
            command = [CUVET, "audit", "--log-file", name, "a.ptx"]
            subprocess.run(command, cwd=folder, stdout=file, stderr=file, check=True)
            file.seek(0)
            assert file.read() == expected


@pytest.mark.parametrize("comes_back", [False, True])
def test_records_outlive_the_logs_folder(tmp_path, comes_back):
    log = tmp_path / "logs/log"
    log.parent.mkdir()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with start_script("start", "wait", SCALE, options=f"log-file={log}", **pipes) as child:
        child.stdout.readline()
        shutil.rmtree(log.parent)
        if comes_back:
            log.parent.mkdir()
        said = child.communicate("\n")[1]
    records = parse_log(log.read_text() if comes_back else said)
    assert [record["type"] for record in records] == ["event", "finding", "summary"][comes_back:]
    assert not said if comes_back else "logging to stderr" in records[0]["message"]
