"""The models of the memory table in docs/memory.md: on a real GPU, and as a dry run.

On an otherwise idle H100, with a Python that has PyTorch, this writes the real figures anew:
    PYTHONPATH=tests python tests/memory_table.py tests/data/memory-h100
"""

import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, CUVET, ROOT, dry_run

SCRIPT = ROOT / "tests/frameworks/programs/memory_models.py"
DATA = ROOT / "tests/data/memory-h100"
FIGURES = "figures.json.xz"
MODELS = "gpt2 sort mlp resnet50 mobilenet llama bert t5 unet3d vit lstm recommender".split()
MODELS += "convnext densenet swin gru whisper smallcnn".split()
REPLAYED = "llama"  # its path depends on what it reads back
AT_ONCE = 6


def traced(python, traces, *models):
    """The command, with the tracer of launches in front of every other preload."""
    script = 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"'
    tracer = BUILD / "programs/liblaunch_trace.so"
    return ["sh", "-c", script, tracer, python, SCRIPT, traces, *models]


def figures_of(output, trace, used_by_others=0):
    allocated, most_reserved, used, reserved = map(int, output.split())
    outside = used - used_by_others - reserved
    return {
        "allocated": allocated,
        "total": most_reserved + outside,
        "outside": outside,
        "launches": trace.read_text().splitlines(),
    }


def real_figures():
    return json.loads(lzma.decompress((DATA / FIGURES).read_bytes()))


def dry_figures(python, traces, models, flags=()):
    """Each model's figures in a dry run, and that run."""
    result = dry_run("h100", *traced(python, traces, *models), flags=flags, input="", timeout=900)
    assert result.code == 0, result.err
    lines = result.out.splitlines(keepends=True)
    outputs = zip(models, lines[0::2], lines[1::2], strict=True)
    return {model: figures_of(a + b, traces / model) for model, a, b in outputs}, result


def start(model, folder, traces):
    record = [CUVET, "run", "--record", folder / f"{model}.rec", "--"] if model == REPLAYED else []
    command = record + traced(sys.executable, traces, model)
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def measure_together(processes, traces):
    """They share the GPU and then leave it in turn. What each one's exit frees is what it held."""
    for process in processes.values():
        print(file=process.stdin, flush=True)
    outputs = {model: process.stdout.readline() for model, process in processes.items()}
    for model, process in processes.items():
        outputs[model] += process.communicate("", timeout=120)[0]
        assert process.returncode == 0, model
    left_behind = [int(output.split()[2]) for output in outputs.values()][1:] + [0]
    return {
        model: figures_of(outputs[model], traces / model, used)
        for model, used in zip(processes, left_behind, strict=True)
    }


def measure(folder, traces):
    processes = [(model, start(model, folder, traces)) for model in MODELS]
    figures = {}
    for first in range(0, len(MODELS), AT_ONCE):
        figures |= measure_together(dict(processes[first : first + AT_ONCE]), traces)
    (folder / FIGURES).write_bytes(lzma.compress(json.dumps(figures, indent=0).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1]), Path(scratch))
