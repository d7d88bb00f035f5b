"""PyTorch programs whose path depends on results, with and without a recording.

The stored recording and output come from a real H100:
    cuvet run --record control-flow-h100.rec -- python control_flow.py CASES > control-flow-h100.txt
"""

from framework_runs import PROGRAMS, dry_python
from harness import ROOT

SCRIPT = PROGRAMS / "control_flow.py"
STORED = ROOT / "tests/data/control-flow-h100"
CASES = ["selection", "generate", "solver", "training"]


def test_a_recording_from_one_gpu_steers_a_dry_run_of_another():
    result = dry_python("t4", SCRIPT, *CASES, flags=("--replay", STORED.with_suffix(".rec")))
    assert (result.code, result.out) == (0, STORED.with_suffix(".txt").read_text()), result.err
    assert result.out.startswith("143 100 13\n")
    summary = result.summary
    assert (summary["uncomputed_reads"], summary["left_recording"]) == (0, False)
    assert summary["replayed_reads"] == summary["recorded_reads"]


def test_without_one_training_ends_and_generate_is_stopped():
    result = dry_python("t4", SCRIPT, "training", "generate")
    assert result.out.startswith("0.0\n" * 5)
    assert "generate" in [
        frame["function"] for frame in result.finding("uncomputed-result")["stack"]
    ]
    assert (result.code, result.summary["stopped"]) == (3, True)
    assert result.findings("alloc-failed") == result.errors == []
    assert "training() at control_flow.py" in result.summary["first_uncomputed_read"]
