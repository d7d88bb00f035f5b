"""--record and --replay.

Without a GPU, the recorder runs above the stand-ins while the test program does its kernels' work
itself. That proves the plumbing; tests/data/readback-h100.rec comes from a real card.
"""

import os
import re
import shlex
import stat
import sys

import pytest
from harness import ROOT, cuvet, dry_run, program, vet
from pretending import PRETENDING

SAMPLE = ROOT / "tests/data/readback-h100.rec"
SAMPLE_PARTS = ["forked", "pageable", "shapes", "waits", "callbacks", "graphs", "threads", "flag"]
PARTS = [*SAMPLE_PARTS, "reused", "capture", "counted"]
HEADER_BYTES = 40


class Recorder:
    def __init__(self, path, real):
        self.path, self.real = path, real

    def record(self, *command, flags=()):
        front = () if self.real else ("sh", "-c", PRETENDING, "sh")
        return vet(*front, *command, flags=("--record", self.path, *flags))

    def replay(self, *command):
        return dry_run("t4", *command, flags=("--replay", self.path))


@pytest.fixture(params=["pretended", pytest.param("gpu", marks=pytest.mark.gpu)])
def recorder(request, tmp_path):
    return Recorder(tmp_path / "run.rec", request.param == "gpu")


@pytest.fixture
def pretender(tmp_path):
    return Recorder(tmp_path / "run.rec", False)


def readback(*parts):
    return (program("readback"), *parts)


def shell(script):
    return ("sh", "-c", script.replace("readback", shlex.quote(str(program("readback")))))


def assert_followed(result):
    assert (result.code, result.findings()) == (0, []), result.out
    assert result.of_type("summary")
    for summary in result.of_type("summary"):
        assert (summary["uncomputed_reads"], summary["left_recording"]) == (0, False)
        assert summary["replayed_reads"] == summary["recorded_reads"] > 0


def refusal(*flags):
    result = cuvet("run", *flags, "--", "echo", "ran")
    assert (result.code, result.out) == (2, "")
    return result.err


@pytest.mark.parametrize("part", PARTS)
def test_a_self_checking_program_passes(recorder, part):
    recorded = recorder.record(*readback(part))
    assert (recorded.code, recorded.findings(), recorded.summary["unchecked"]) == (0, [], [])
    replayed = recorder.replay(*readback(part))
    assert_followed(replayed)
    assert sorted(replayed.out.splitlines()) == sorted(recorded.out.splitlines())
    assert dry_run("t4", *readback(part)).code != 0


@pytest.mark.gpu
def test_a_static_runtime_with_per_thread_streams(tmp_path):
    recorder = Recorder(tmp_path / "run.rec", True)
    assert recorder.record(program("readback_per_thread"), *PARTS).code == 0
    assert_followed(recorder.replay(program("readback_per_thread"), *PARTS))


@pytest.mark.gpu
def test_recording_waits_for_nothing(tmp_path):
    recorder = Recorder(tmp_path / "run.rec", True)
    assert "busy: 1" in recorder.record(*readback("unhurried")).out
    assert_followed(recorder.replay(*readback("unhurried")))


def test_a_reset_with_a_copy_in_flight(recorder):
    assert recorder.record(*readback("reset")).summary["recorded_reads"] == 3
    assert_followed(recorder.replay(*readback("reset")))


def test_the_stored_sample_still_replays():
    """The file stands for the recordings that users keep. Never write it anew."""
    assert_followed(Recorder(SAMPLE, False).replay(*readback(*SAMPLE_PARTS)))


def test_ranks_get_their_own_values(recorder):
    ranks = "RANK={} readback pageable & RANK={} readback pageable; a=$?; wait $! && exit $a"
    assert recorder.record(*shell(ranks.format(0, 1))).code == 0
    assert_followed(recorder.replay(*shell(ranks.format(1, 0))))


def test_programs_in_a_row_get_their_own_values(recorder):
    assert recorder.record(*shell("readback flag && readback counted && readback flag")).code == 0
    assert_followed(recorder.replay(*shell("readback counted && readback flag && readback flag")))
    extra = recorder.replay(*shell("readback counted; readback counted"))
    assert [summary["uncomputed_reads"] for summary in extra.of_type("summary")] == [0, 1]


def test_threads_that_cannot_be_told_apart_count_as_uncomputed(pretender):
    assert pretender.record(*readback("twins")).code == 0
    summary = pretender.replay(*readback("twins")).summary
    assert summary["uncomputed_reads"] == summary["replayed_reads"] == 9
    assert "may get another's values" in summary["unchecked"][0]


def test_a_departure_is_named_and_the_run_goes_on(pretender):
    pretender.record(*readback("pageable", "waits"))
    result = pretender.replay(*readback("pageable", "shapes", "waits"))
    departure = result.finding("unchecked")
    assert departure["message"] == (
        "the program left the recording after 4 reads: it reads 32 bytes, "
        "where the recorded run read 16 bytes"
    )
    assert "shapes()" in departure["stack"][0]["function"]
    assert (result.summary["left_recording"], result.summary["uncomputed_reads"]) == (True, 8)


def test_a_loop_past_the_end_is_stopped(pretender):
    pretender.record(*readback("pageable"))
    result = pretender.replay(*readback("pageable", "growing"))
    assert result.finding("unchecked")["message"].endswith("the recording has no more reads")
    assert result.summary["stopped"]
    assert "record again" in result.finding("uncomputed-result")["fix"]


def test_true_values_need_no_recording(pretender):
    pretender.record(*readback("pageable"))
    result = pretender.replay(*readback("true", "pageable"))
    assert_followed(result)
    assert "made with other arguments" in result.summary["unchecked"][0]


def test_large_reads_give_way_to_the_limit(pretender):
    recorded = pretender.record(*readback("noise", "pageable"), flags=("--record-limit", "1"))
    assert "large reads are left out" in recorded.summary["unchecked"][0]
    result = pretender.replay(*readback("noise", "pageable"))
    assert (result.code, result.summary["left_recording"]) == (0, False)
    assert result.summary["uncomputed_reads"] == 1


def test_the_file_never_passes_its_limit(pretender):
    recorded = pretender.record(*readback("many"), flags=("--record-limit", "1"))
    assert (recorded.code, recorded.out) == (0, "passed\n")
    assert "has reached its limit of 1 MiB" in recorded.summary["unchecked"][-1]
    assert 1000 << 10 < pretender.path.stat().st_size <= 1 << 20
    assert pretender.replay(*readback("many")).summary["left_recording"]


def test_the_file_is_private_and_compressed(pretender):
    pretender.path.touch(0o666)
    pretender.record(*readback("reused"))
    assert stat.S_IMODE(pretender.path.stat().st_mode) == 0o600
    assert pretender.path.stat().st_size < 20 * 1024 * 0.6


def test_an_old_recording_stays_until_cuda_starts(pretender):
    pretender.record(*readback("flag"))
    before = pretender.path.read_bytes()
    assert vet("true", flags=("--record", pretender.path)).code == 0
    assert pretender.path.read_bytes() == before
    pretender.record(*readback("counted"))
    assert pretender.path.stat().st_size < len(before)


def test_a_file_that_goes_away_does_not_harm_the_program(pretender):
    result = pretender.record(*shell(f"rm {pretender.path}; readback pageable"))
    assert result.code == 0
    assert "This process is not recorded" in result.summary["unchecked"][0]


def test_without_record_a_look_up_gets_the_drivers_own_function(pretender):
    script = """
from ctypes import *
cu, found = CDLL("libcuda.so.1"), c_void_p()
cu.cuGetProcAddress(b"cuLaunchHostFunc", byref(found), 12000, c_uint64(0))
for address in (found, cast(cu.cuStreamAddCallback, c_void_p)):
    info = (c_char_p * 4)()
    CDLL(None).dladdr(address, info)
    print(info[0].decode())
"""
    command = (sys.executable, "-c", script)
    assert re.findall(r"libcu\w+", dry_run("t4", *command).out) == ["libcuda"] * 2
    assert re.findall(r"libcu\w+", pretender.record(*command).out) == ["libcuvet"] * 2


def test_damage_anywhere_is_refused(pretender):
    pretender.record(*readback("counted", "shapes"))
    good = pretender.path.read_bytes()
    assert len(good) > 4 * HEADER_BYTES
    for at in range(0, len(good), 3):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 0x10]) + good[at + 1 :]):
            pretender.path.write_bytes(bad)
            message = refusal("--dry-run", "t4", "--replay", pretender.path)
            assert re.search("is damaged|is cut short|is not a recording|has format", message)


def test_an_entry_whose_writer_was_killed_is_ignored(pretender):
    pretender.record(*readback("flag"))
    good = pretender.path.read_bytes()
    pretender.path.write_bytes(good + good[HEADER_BYTES : HEADER_BYTES + 9])
    assert_followed(pretender.replay(*readback("flag")))
    pretender.path.write_bytes(good + good)
    assert "several recordings" in refusal("--dry-run", "t4", "--replay", pretender.path)


def test_mistakes_are_named(tmp_path):
    notes, empty, pipe = tmp_path / "notes.txt", tmp_path / "empty.rec", tmp_path / "pipe"
    notes.write_text("precious")
    os.mkfifo(pipe)
    vet("true", flags=("--record", empty))
    assert "exists and is not a recording" in refusal("--record", notes)
    assert notes.read_text() == "precious"
    assert "not a regular file" in refusal("--record", pipe)
    assert "cannot write" in refusal("--record", tmp_path / "no/such.rec")
    assert "also the file of --log-file" in refusal("--record", empty, "--log-file", empty)
    assert "computes nothing to record" in refusal("--dry-run", "t4", "--record", empty)
    assert "replay needs dry-run" in refusal("--replay", empty)
    assert "never started CUDA" in refusal("--dry-run", "t4", "--replay", empty)
    assert "not a regular file" in refusal("--dry-run", "t4", "--replay", pipe)
    assert "No such file" in refusal("--dry-run", "t4", "--replay", tmp_path / "missing")
