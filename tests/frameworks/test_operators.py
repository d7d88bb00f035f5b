"""Why a run on a GPU need not unpack PyTorch's own operators (cache/kernel_state.c)."""

import collections
import re

from framework_runs import SITE
from harness import program, run


def test_no_operator_breaks_a_rule_on_code_without_crashing():
    lines = run(program("control_survey"), SITE / "torch/lib/libtorch_cuda.so").out.splitlines()
    assert int(lines[-1].split()[0]) > 100_000
    operators, others = collections.defaultdict(list), set()
    for image, symbol, what in map(str.split, lines[:-1]):
        if re.match("_ZN2at6native|_ZN43_GLOBAL__N__.*_SoftMax_cu_", symbol):
            operators[what].append((image, symbol))
        else:
            others.add(what)
    assert set(operators) == {"only-traps", "no-work"}
    assert {"system-atomic", "no-work"} <= others
    # One that only asserts does no work in any image, so it is no stub.
    counts = collections.Counter(symbol for _, symbol in operators["no-work"])
    assert set(counts.values()) == {len({image for image, _ in operators["no-work"]})}
    # Nor may any other kernel of PyTorch be taken for one that can hang.
    assert "barrier" not in others
