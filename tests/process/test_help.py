"""Help, the manual page, completion and docs/options.md all follow the option table."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import BUILD, CUVET, ROOT, cuvet, run

SHARE = BUILD / "share"
TABLE = re.findall(
    r'^OPTION\(\w+, "(.*?)"', (ROOT / "shim/common/options/options.def").read_text(), re.M
)


def commands():
    return re.findall(r"^  (\w+) ", cuvet("--help").out, re.M)


def options_of(command):
    return set(re.findall(r"^  (?:-\w, )?--([\w-]+)", cuvet(command, "--help").out, re.M))


def test_version_and_mistakes():
    assert re.fullmatch(r"cuvet \d+\.\d+\.\d+\n", cuvet("--version").out)
    wrong = cuvet("rnu")
    assert (wrong.code, wrong.out) == (2, "") and "did you mean run" in wrong.err
    assert cuvet().code == cuvet("run").code == 2


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        assert subprocess.run([CUVET, "--help"], stdout=full, stderr=full).returncode == 2


def test_the_docs_give_every_option_with_its_commands():
    page = (ROOT / "docs/options.md").read_text()
    rows = dict(re.findall(r"^\| `(?:-\w, )?--([\w-]+)[^`]*` \| (.*?) \|", page, re.M))
    assert list(rows) == TABLE
    for command in commands():
        documented = {name for name, takers in rows.items() if command in takers.split(", ")}
        assert documented == options_of(command) - {"help"}, command


def test_the_config_and_the_profile_in_the_docs_are_accepted(tmp_path):
    page = (ROOT / "docs/options.md").read_text()
    for name, text in re.findall(r"```\w*\n# (\S+)\n(.*?)```", page, re.S):
        (tmp_path / name).write_text(text)
    flags = ("--config", "cuvet.ini", "--simulate", "card.ini")
    result = cuvet("run", *flags, "printenv", "CUVET_OPTIONS", cwd=tmp_path)
    assert result.code == 0 and f"suppressions={tmp_path}/known.supp" in result.out, result.err


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_manual_page():
    page = run("groff", "-man", "-Tascii", "-ww", "-P-cbou", SHARE / "man/man1/cuvet.1")
    assert (page.code, page.err) == (0, "")
    assert set(TABLE) <= set(re.findall(r"--([\w-]+)", page.out))


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        ("ru", "run"),
        ("run --sim", "--simulate --simulate-arch"),
        ("run --format ''", "text jsonl"),
        ("run --on-violation = b", "block"),
        ("run --target t4,rtx409", "t4,rtx4090"),
        ("run --severity regis", "registers="),
        ("run -- ls --sim", ""),
    ],
)
def test_bash_completion(words, offers):
    script = f"""source {SHARE}/bash-completion/completions/cuvet
        COMP_WORDS=(cuvet {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _cuvet; echo "${{COMPREPLY[*]}}" """
    result = run("bash", "-c", script)
    assert (result.out, result.err) == (offers + "\n", "")


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_completion(tmp_path):
    (tmp_path / ".zshrc").write_text(
        f"fpath=({SHARE}/zsh/site-functions $fpath); autoload compinit; compinit -uD\n"
        'cuvet() { print -r -- "got $*." }\n'
    )
    ours, theirs = pty.openpty()
    env = {**os.environ, "ZDOTDIR": str(tmp_path), "TERM": "dumb"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(["zsh", "-di"], env=env, start_new_session=True, **streams) as shell:
        os.write(ours, b"cuvet ru\t--on-v\tbl\t--target t4,rtx409\t\n")
        shown = b""
        while not re.search(rb"got .*\.", shown) and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 4096)
        shell.kill()
    os.close(ours)
    os.close(theirs)
    assert b"got run --on-violation=block --target t4,rtx4090." in shown
