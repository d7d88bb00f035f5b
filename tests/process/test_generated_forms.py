"""What the newest ptxas accepts is refused, or is accepted by an older one once it is lowered."""

import re

import pytest
from generated_forms import generate, kernels, rejected
from harness import DEPS
from lowering import assert_assembles, lower
from ptx_forms import header

NEWEST = DEPS / "newest/nvidia/cu13/bin/ptxas"
VERSION = "9.5"

# Each has only words that older forms have too, or else is not a word of an opcode.
NEWER = [
    "mul.bf16x2.bf16x2.f16x2 r, r, r;",
    "add.sat.u32 r, r, r;",
    "add.sat.s16x2 r, r, r;",
    "add.rn.f32x2.f16x2.f32x2 d, r, d;",
    "cvt.rz.satfinite.e4m3x2.f32 h, r, r;",
    "cvt.rn.satfinite.e4m3x2.bf16x2 h, r;",
    "cvt.rn.bf16x2.e4m3x2 r, h;",
    "ld.mmio.acquire.sys.global.u32 r, [d];",
    "mov.u32 r, %locality_domain_id;",
]


def text_of(target, lines):
    return header(target, VERSION) + "".join(kernels(lines))


def valid(target, lines, folder):
    errors = rejected(NEWEST, target, text_of(target, lines), folder)
    return [line for number, line in enumerate(lines) if number not in errors]


def check(source, lines, device, folder):
    result = lower(device, text_of(source, lines))
    version, target = re.match(r"\.version (\S+)\n\.target (\S+)", result.out).groups()
    ptxas = DEPS / ("cuda12" if version <= "8.4" else "cuda13") / "bin/ptxas"
    if ptxas.exists():
        errors = rejected(ptxas, target, result.out, folder)
        assert {lines[number]: why for number, why in errors.items()} == {}, device
        assert len(result.refused) < len(lines)
    return ptxas.exists()


def test_generated_forms(tmp_path):
    lines = generate(100)
    plain = valid("sm_120", lines, tmp_path)
    assert len(plain) > 3000
    devices = ("sm_120@580", "h100@580", "t4@580", "l4@550", "a100@470", "sm_70@535", "sm_50@550")
    checked = [check("sm_120", plain, device, tmp_path) for device in devices]
    rest = sorted(set(lines) - set(plain))
    rest = [line for line in rest if re.match("tcgen05|cp|cvt|mma|redux|..matrix|cluster", line)]
    for source, devices in (
        ("sm_100f", ("b200@580", "b200@570")),
        ("sm_107a", ("sm_120@580",)),
        ("sm_120f", ("sm_120@580", "h100@580")),
    ):
        specific = valid(source, rest, tmp_path)
        assert len(specific) > 30
        checked += [check(source, [*specific, "exit;"], device, tmp_path) for device in devices]
    if not all(checked):
        pytest.skip("the older drivers need ptxas 12 (see scripts/setup)")


@pytest.mark.parametrize("device", ["t4", "h100@580", "sm_120@580"])
def test_newer_forms_of_known_words_are_refused_by_name(device, tmp_path):
    assert valid("sm_107a", NEWER, tmp_path) == NEWER
    findings = lower(device, text_of("sm_107a", NEWER)).findings("feature-unsupported")
    named = {NEWER[int(f["symbol"][1:])]: f["message"].split()[0] for f in findings}
    assert named.keys() == set(NEWER) and all(name in line for line, name in named.items())


def test_a_volatile_local_array_runs_on_an_older_driver(tmp_path):
    lines = ["st.volatile.local.u32 [d], r;", "ld.volatile.local.v2.b32 {r0, r1}, [d+8];"]
    result = lower("t4@580", text_of("sm_75", lines))
    assert not result.refused
    assert_assembles("sm_75", result.out, tmp_path)


def test_a_ratio_in_a_modifier_costs_only_its_kernel():
    lines = ["tcgen05.ld.spcompress.sync.aligned.32x32b.x4.max.sp::2:4.f32.b2 r, r, [r];", "exit;"]
    assert lower("t4", text_of("sm_107a", lines)).refused == {"k0"}
