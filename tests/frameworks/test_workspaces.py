"""The stand-ins' workspaces, against those of cuDNN 9.19 and cuFFT 12.0 on a real H100.

To record them anew, on a GPU: python programs/library_sizes.py h100_workspaces.jsonl
"""

import json
from math import prod
from pathlib import Path

from framework_runs import PROGRAMS, dry_python

RECORDED = Path(__file__).with_name("h100_workspaces.jsonl")
MIB = 1 << 20


def operand_bytes(input_shape, filter_shape, stride, element, _):
    strided = [size // stride if size > 1 else 1 for size in input_shape[2:]]
    output = input_shape[0] * filter_shape[0] * prod(strided)
    return (prod(input_shape) + prod(filter_shape) + output) * element


def test_workspaces_are_close_to_the_real_ones():
    result = dry_python("h100", PROGRAMS / "library_sizes.py", RECORDED)
    assert result.code == 0, result.err
    close = {}
    for lines in zip(RECORDED.read_text().splitlines(), result.out.splitlines(), strict=True):
        (kind, arguments, real), (_, _, dry) = map(json.loads, lines)
        if kind == "convolution":
            slack = [max(operand_bytes(*arguments) / 10, 4 * MIB)] * 3
        elif kind == "recurrent":
            slack = [0, real[1] * 0.15, real[2] * 0.15, real[3] * 0.001]
        elif kind == "fft":
            slack = [max(real[0] * 0.02, MIB)]
        else:
            slack = [0]
        close.setdefault(kind, []).extend(
            abs(ours - theirs) <= most for ours, theirs, most in zip(dry, real, slack, strict=True)
        )
    shares = {kind: sum(hits) / len(hits) for kind, hits in close.items()}
    print(shares, {kind: len(hits) for kind, hits in close.items()})
    assert shares["convolution"] >= 0.85
    assert shares["recurrent"] >= 0.99
    assert (shares["attention"], shares["fft"]) == (1, 1)
