"""Call sites under the real runtimes, and a real torchrun."""

import sys

import pytest
from harness import ROOT, program, vet

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("name", ["call_site", "call_site_static"])
def test_call_sites_leave_out_the_runtime(name):
    source = (ROOT / "tests/programs/call_site.cu").read_text().splitlines()
    seen = {}
    for found in vet(program(name)).errors:
        mark = source[found["stack"][0]["line"] - 1].split("// ")[-1]
        seen[mark] = [frame["function"].split("(")[0] for frame in found["stack"]]
    assert seen == {
        "plain": ["cudaRender", "forward", "main"],
        "templated": ["forward", "main"],
        "allocation": ["forward", "main"],
    }


TRAIN = """\
import torch
def step():
    torch.ones(4, device="cuda")
    torch.empty(1 << 46, dtype=torch.uint8, device="cuda")
try:
    step()
except RuntimeError:
    pass
"""


def test_torchrun(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "train.py").write_text(TRAIN)
    torchrun = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2")
    here = ("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1")
    result = vet(*torchrun, *here, tmp_path / "train.py", flags=("--error-exitcode", "9"))
    assert result.code == 9, result.err
    found = [f for f in result.findings("alloc-too-large") if f["count"] == 1]
    assert sorted(finding["rank"] for finding in found) == [0, 1]
    for finding in found:
        assert ("step", 4) in [(frame["function"], frame["line"]) for frame in finding["stack"]]
