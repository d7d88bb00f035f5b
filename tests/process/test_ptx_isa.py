"""The instruction table against ptxas: nothing that a target lacks is kept, nor the reverse."""

import re

import pytest
from harness import ROOT
from lowering import assert_assembles, lower, ptxas
from ptx_forms import header

REGISTERS = ".reg .pred p; .reg .b16 h; .reg .b32 r, r<8>; .reg .b64 d, d<4>;"
# The table asks for one PTX version on all targets; ptxas lets these pass earlier on some.
STRICTER = re.compile(r"cp\.async\.cg\.shared::cta|cvt.*(e4m3x2|e5m2x2)")
FIRST_LINE = len(header().splitlines()) + 1


def read_samples():
    sections = {}
    for line in (ROOT / "tests/data/ptx_samples.txt").read_text().splitlines():
        if line.startswith("["):
            lines = sections[line[1:-1]] = []
        elif not line.startswith("#"):
            lines.append(line)
    return sections


SAMPLES = read_samples()


def kernels(lines):
    """One to a line, so that ptxas's line numbers name them."""

    def vector(match):
        return "{" + ", ".join(f"{match[1].lower()}{i}" for i in range(int(match[2]))) + "}"

    for number, line in enumerate(lines):
        wide = ".reg .b128 q;" if re.search(r"\bq\b", line) else ""
        code = re.sub(r"\b([RD])([248])\b", vector, line)
        yield f".entry k{number}() {{ {REGISTERS} {wide} {code} }}\n"


def check(source, device, folder):
    lines = SAMPLES[source]
    body = "".join(kernels(lines))
    result = lower(device, header(source) + body)
    version, target = re.match(r"\.version (\S+)\n\.target (\S+)", result.out).groups()
    arch = target.replace("sm_", "compute_")
    assert_assembles(arch, result.out, folder)

    errors = ptxas(arch, header(target, version) + body, folder).err
    rejected = {int(n) - FIRST_LINE for n in re.findall(r"line (\d+); error", errors)}
    refused = {int(name[1:]) for name in result.refused}
    needless = [lines[number] for number in refused - rejected]
    assert [line for line in needless if version >= "8.1" or not STRICTER.search(line)] == []
    return target, refused


@pytest.mark.parametrize("source", SAMPLES)
def test_the_samples_are_valid_and_kept_for_their_own_target(source, tmp_path):
    assert check(source, source.rstrip("af"), tmp_path) == (source, set())


@pytest.mark.parametrize("arch", [50, 52, 53, 60, 61, 70, 72, 75, 80, 86, 87, 89, 90])
def test_older_targets(arch, tmp_path):
    target, refused = check("sm_120", f"sm_{arch}", tmp_path)
    assert target == f"sm_{arch}" and refused


@pytest.mark.parametrize(
    "device", ["t4@450", "a100@470", "sm_86@515", "l4@525", "h100@520", "h100@535", "h100@560"]
)
def test_older_drivers(device, tmp_path):
    assert check("sm_120", device, tmp_path)[1]


@pytest.mark.parametrize(
    ("source", "device", "target"),
    [
        ("sm_90a", "b200", "sm_90"),
        ("sm_100f", "rtx5090", "sm_100"),
        ("sm_120a", "sm_121", "sm_120"),
    ],
)
def test_specific_instructions_stay_with_their_target(source, device, target, tmp_path):
    assert check(source, device, tmp_path) == (target, set(range(1, len(SAMPLES[source]))))


def test_a_family_keeps_its_instructions(tmp_path):
    assert check("sm_100f", "sm_103", tmp_path) == ("sm_100f", set())
