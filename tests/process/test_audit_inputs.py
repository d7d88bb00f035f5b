"""Every kind of file that `cuvet audit` takes, whole and broken."""

import os
import pty
import shutil
import struct
import subprocess
import tarfile

import pytest
from auditing import (
    ZSTD,
    audit,
    cubin,
    fatbin,
    fatbin_entry,
    kernel,
    output_of,
    ptx,
    shared_library,
    statuses,
    vendor_library,
    zipped,
)
from harness import CUVET, cuvet, program


@pytest.fixture
def library(tmp_path):
    return shared_library(tmp_path / "libgood.so", "audit_plain.o")


def embedding(path, *modules):
    """A library that holds fat binaries as plain data."""
    arrays = (
        f"_Alignas(8) const unsigned char m{i}[] = {{{','.join(map(str, module))}}};"
        for i, module in enumerate(modules)
    )
    path.with_suffix(".c").write_text("\n".join(arrays))
    output_of("gcc", "-shared", "-o", path, path.with_suffix(".c"))
    return path


def test_a_folder_of_every_kind(library, tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    output_of(
        "ar", "rcs", tmp_path / "libstatic.a", *map(program, ("audit_plain.o", "audit_hopper.o"))
    )
    cubin(tmp_path / "deep/er/k.cubin", "sm_80", kernel("k"))
    ptx(tmp_path / "k.ptx", "sm_75", kernel("k"))
    shutil.copy(program("audit_relinked"), tmp_path / "program")
    shutil.copy(program("audit_addon.o"), tmp_path)
    shutil.copy(program("reader_facts.fatbin"), tmp_path)
    wheel = {"pkg/__init__.py": "", "pkg/libwheel.so": library.read_bytes(), "pkg/é.txt": ""}
    (tmp_path / "pkg.whl").write_bytes(zipped(wheel))
    (tmp_path / "data.npz").write_bytes(zipped({"libhidden.so": library.read_bytes()}))
    (tmp_path / "a_link.so").symlink_to("libgood.so")
    (tmp_path / "deep/loop").symlink_to("..")
    (tmp_path / "dangling").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")

    result = audit("--target", "a100", tmp_path)
    assert statuses(result) == {
        "audit_addon.o": ["native"],
        "k.cubin": ["native"],
        "k.ptx": ["jit"],
        "libgood.so": ["native"],
        "libstatic.a": ["partial"],
        "libwheel.so": ["native"],
        "program": ["native"],
        "reader_facts.fatbin": ["fails"],
    }
    assert len(result.of_type("support")) == 8 and result.err == ""
    assert f"{tmp_path}/pkg.whl/pkg/libwheel.so" in [
        row["object"] for row in result.of_type("support")
    ]


def test_a_wheel_in_a_compressed_tar_file_from_a_pipe(library, tmp_path):
    (tmp_path / "pkg.whl").write_bytes(zipped({"libwheel.so": library.read_bytes()}))
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "pkg.whl", "pkg.whl")
    with subprocess.Popen(["cat", tmp_path / "all.tar.gz"], stdout=subprocess.PIPE) as source:
        result = audit("--target", "t4", "/dev/stdin", stdin=source.stdout)
    assert statuses(result) == {"libwheel.so": ["native"]}


def test_fat_binaries_among_data_stand_in_for_each_other(tmp_path):
    def module(arch, name):
        image = cubin(tmp_path / "k.cubin", f"sm_{arch}", kernel(name))
        return fatbin(fatbin_entry(image.read_bytes(), arch))

    false_start = module(75, "k")[:40]
    modules = (module(75, "k"), false_start, module(90, "k"), module(90, "extra"))
    result = audit("--target", "t4,h100,a100", embedding(tmp_path / "libdata.so", *modules))
    assert statuses(result) == {"libdata.so": ["partial", "native", "fails"]}
    assert [found["symbol"] for found in result.findings() if found["device"] == "T4"] == ["extra"]


def test_a_data_section_need_not_start_on_an_aligned_address(tmp_path):
    """As in cuFFT."""
    path = embedding(tmp_path / "libdata.so", program("reader_facts.fatbin").read_bytes())
    whole = bytearray(path.read_bytes())
    table, count = struct.unpack_from("<Q12xH", whole, 40)
    for at in range(table + 16, table + count * 64, 64):
        address, offset, size = struct.unpack_from("<QQQ", whole, at)
        if whole[offset : offset + 4] == fatbin()[:4]:
            struct.pack_into("<QQQ", whole, at, address - 4, offset - 4, size + 4)
    assert whole != path.read_bytes()
    path.write_bytes(whole)
    assert statuses(audit("--target", "h100", path)) == {"libdata.so": ["native"]}


def test_a_library_with_no_section_table(library):
    whole = bytearray(library.read_bytes())
    whole[40:48] = bytes(8)
    library.write_bytes(whole)
    assert statuses(audit("--target", "t4", library)) == {"libgood.so": ["native"]}


BROKEN = {
    "cut.so": (lambda good: good[: len(good) // 2], "truncated"),
    "head.so": (lambda good: good[:20], "truncated"),
    "32-bit.so": (lambda good: good[:4] + b"\1" + good[5:], "64-bit"),
    "cut.fatbin": (lambda _: program("reader_facts.fatbin").read_bytes()[:-8], "truncated"),
    "cut.whl": (lambda good: zipped({"lib.so": good})[:-200], "truncated or damaged"),
    "cut.a": (lambda good: b"!<arch>\n" + b"x.o/".ljust(48) + b"9999999   `\n" + good, "truncated"),
    "bad.ptx": (lambda _: b".version 8.0\n.target sm_75\n.entry k( {", "PTX"),
    "notes.txt": (lambda _: b"not code", "not an ELF file"),
    "empty.so": (lambda _: b"", "empty"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_and_the_others_are_audited(library, tmp_path, name):
    spoil, reason = BROKEN[name]
    (tmp_path / name).write_bytes(spoil(library.read_bytes()))
    result = audit("--target", "t4", tmp_path / name, library)
    assert result.code == 2
    assert reason in result.err.split(f"/{name}: ")[1]
    assert statuses(result)["libgood.so"] == ["native"]
    assert statuses(result).get(name, ["unknown"]) == ["unknown"]


def test_a_missing_file_is_named(library):
    result = audit("/no/such/file", library)
    assert result.code == 2 and "/no/such/file: cannot be read: No such file" in result.err


def test_a_damaged_image_makes_only_its_device_unknown(tmp_path):
    good = cubin(tmp_path / "k.cubin", "sm_80", kernel("k")).read_bytes()
    path = tmp_path / "k.fatbin"
    path.write_bytes(fatbin(fatbin_entry(good, 80), fatbin_entry(b"junk", 75, 2, ZSTD, 100)))
    assert audit("--target", "a100", path).code == 0
    result = audit("--target", "t4", path)
    assert result.code == 2 and "the cubin for sm_75: its Zstandard data is damaged" in result.err
    assert statuses(result) == {"k.fatbin": ["unknown"]}


def test_a_broken_file_found_in_a_folder_is_unchecked(library, tmp_path):
    (tmp_path / "cut.so").write_bytes(library.read_bytes()[:5000])
    finding = audit(tmp_path).finding("unchecked")
    assert finding["object"].endswith("/cut.so") and "truncated" in finding["message"]
    assert (audit(tmp_path).code, audit("--fail-on", "unchecked", tmp_path).code) == (0, 1)


def test_no_gpu_code_is_not_a_pass(library, tmp_path):
    (tmp_path / "void").mkdir()
    plain = shutil.which("true")
    for path in (plain, tmp_path / "void"):
        result = cuvet("audit", path)
        assert (result.code, result.out) == (2, "") and "no GPU code" in result.err
    beside = cuvet("audit", plain, library)
    assert (beside.code, beside.err) == (0, f"cuvet: {plain}: no GPU code\n")


def test_control_characters_in_names_are_escaped(library, tmp_path):
    shared_library(tmp_path / "lib\x1b[2J.so", "audit_addon.o")
    (tmp_path / "\x1b[2Jcut.so").write_bytes(library.read_bytes()[:99])
    result = cuvet("audit", tmp_path / "\x1b[2Jcut.so", tmp_path)
    assert "[2J" in result.out and "\x1b" not in result.out + result.err


def test_progress_shows_on_a_terminal_and_is_wiped(tmp_path):
    ours, theirs = pty.openpty()
    command = [CUVET, "audit", "--jobs", "1", vendor_library("libcusparse.so.12")]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env={"TERM": "xterm"}
    ) as run:
        os.close(theirs)
        report = run.communicate(timeout=120)[0]
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    assert b"% of libcusparse.so.12" in shown and shown.endswith(b"\r\x1b[K")
    assert b"%" not in report
