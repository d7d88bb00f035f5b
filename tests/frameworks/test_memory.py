"""A dry run's memory and launches, against the figures of a real H100.

With -s, these print the rows of the table in docs/memory.md.
"""

import re

import pytest
from framework_runs import PYTHON
from memory_table import DATA, MODELS, REPLAYED, dry_figures, real_figures

RECURRENT = ("lstm", "gru")  # cuDNN's workspace decides their peak


def comparable(launches):
    """Less the names of anonymous namespaces, which differ from one build of PyTorch to another."""

    def cut(found):
        return found[2][int(found[1]) :]

    return [re.sub(r"(\d+)(_GLOBAL__N_.*)", cut, launch) for launch in launches]


def assert_agree(dry):
    real = real_figures()
    for model, ours in dry.items():
        cells = (
            f"{real[model][key] >> 20:,} | {ours[key] / real[model][key] - 1:+.2%}"
            for key in ("allocated", "total")
        )
        print("|", model, "|", " | ".join(cells), f"| {len(ours['launches']):,} |")
    for model, ours in dry.items():
        slack = 0.15 if model in RECURRENT else 0.02
        assert ours["allocated"] == pytest.approx(real[model]["allocated"], rel=slack), model
        assert ours["total"] == pytest.approx(real[model]["total"], rel=0.1), model
        assert ours["outside"] == pytest.approx(real[model]["outside"], rel=0.1), model
        assert comparable(ours["launches"]) == comparable(real[model]["launches"]) != [], model


def test_models_of_each_kind(tmp_path):
    dry, result = dry_figures(PYTHON, tmp_path, [model for model in MODELS if model != REPLAYED])
    assert_agree(dry)
    assert result.errors == []


def test_generation_that_follows_a_recording(tmp_path):
    dry, result = dry_figures(PYTHON, tmp_path, [REPLAYED], ("--replay", DATA / f"{REPLAYED}.rec"))
    assert_agree(dry)
    assert result.summary["uncomputed_reads"] == 0
    total = real_figures()[REPLAYED]["total"]
    assert result.summary["estimated_memory"] == pytest.approx(total, rel=0.1)
