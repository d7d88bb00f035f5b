"""Programs from the newest toolkit that cuvet knows, and what is newer still."""

import struct

import pytest
from auditing import audit, fatbin, fatbin_entry, kernel, ptx
from harness import check, dry_run, program
from stages import rules, statuses


def test_concatenated_entries_are_read():
    rows = audit("--kernels", program("newest_concat")).of_type("kernel")
    assert sorted((row["arch"], row["registers"] is not None) for row in rows) == [
        ("sm_107", True),
        ("sm_75", True),
        ("sm_80", False),
        ("sm_90", False),
        ("sm_90", True),
    ]
    result = check("t4,h100,vr-nvl72", program("newest_concat"), "64,0")
    assert result.results == ["ok"] * 3


def test_ptx_of_the_newest_toolkit_needs_its_driver():
    result = audit("--target", "l4@610,l4@620", program("newest_concat"))
    assert result.results == ["fails", "ok"]
    assert "driver 620" in result.finding("ptx-too-new")["fix"]


def test_tile_ir_runs_and_is_unchecked():
    result = dry_run("b200", program("newest_tile"))
    assert (statuses(result), rules(result)) == ([0], []) and result.findings("unchecked")
    assert audit("--target", "b200", program("newest_tile")).results == ["unknown"]


def test_zstandard_needs_driver_550(tmp_path):
    text = ptx(tmp_path / "k.ptx", "sm_80", kernel("k"), version="7.8").read_bytes()
    # A frame of one raw block.
    frame = struct.pack("<IBI", 0xFD2FB528, 0xA0, len(text))
    frame += (len(text) << 3 | 1).to_bytes(3, "little") + text
    entry = bytearray(fatbin_entry(frame, 80, kind=1, flags=0x8000, plain_size=len(text)))
    entry[24:28] = struct.pack("<HH", 8, 7)
    (tmp_path / "k.fatbin").write_bytes(fatbin(entry))
    result = audit("--target", "l4@535,l4@550", tmp_path / "k.fatbin")
    assert result.results == ["fails", "ok"]
    assert "driver 550" in result.finding("driver-too-old")["fix"]


@pytest.mark.parametrize("kind", [0x100, 0x200], ids=["concatenated another way", "new kind"])
def test_an_unknown_entry_is_unchecked(kind, tmp_path):
    (tmp_path / "k.fatbin").write_bytes(fatbin(fatbin_entry(b"anything", 0, kind=kind)))
    result = audit("--target", "t4", tmp_path / "k.fatbin")
    assert result.results == ["unknown"] and not result.errors


def test_an_unknown_ptx_version_is_unchecked(tmp_path):
    path = ptx(tmp_path / "k.ptx", "sm_75", kernel("k"), version="10.0")
    assert audit("--ptx-compiler=off", "--target", "t4,t4@620", path).results == [
        "unknown",
        "fails",
    ]


def test_an_unknown_gpu_or_driver_is_unchecked(tmp_path):
    (tmp_path / "next.ini").write_text("compute_capability = 13.0\n")
    targets = f"t4@700,{tmp_path}/next.ini"
    for result in (
        audit("--target", targets, program("newest_concat")),
        check(targets, program("newest_concat"), "64,0", flags=["--ptx-compiler=off"]),
    ):
        assert result.results == ["unknown", "unknown"] and not result.errors
        assert "driver is newer" in result.reasons[0] and "capability 13.0" in result.reasons[1]


@pytest.mark.parametrize(
    ("device", "launches", "codes", "broken"),
    [
        ("h100@595", "65536,0,18=2 65536,0,18=2 64,16,17=2 64,16,17=2", [0] * 4, []),
        ("h100", "65536,0,18=2 65536,0", [0, 1], ["shared-memory-opt-in"]),
        ("h100", "65536,0,18=2 65536,0,18=1", [0, 1], ["shared-memory-opt-in"]),
        ("h100", "64,16,17=2 64,16", [0, 912], ["cluster-too-large"]),
        ("t4", "65536,0,18=2 65537,0,18=2", [0, 1], ["shared-memory-limit"]),
        ("vr-nvl72", "334848,0,18=3 334848,0,18=2", [0, 1], ["shared-memory-limit"]),
    ],
)
def test_a_launch_opts_in_for_itself_alone(device, launches, codes, broken):
    result = dry_run(device, program("newest_concat"), *launches.split())
    assert (statuses(result), rules(result)) == (codes, broken)


@pytest.mark.parametrize("attribute", ["19=1", "18=5"])
def test_an_unknown_launch_attribute_is_unchecked(attribute):
    result = check("t4", program("newest_concat"), f"100000,0,{attribute}")
    assert result.results == ["unknown"] and not result.errors
    assert f"launch attribute {attribute[:2]}" in result.reasons[0]
