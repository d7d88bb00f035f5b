"""What tracing call sites for the `memory` record adds to an allocation. It needs no GPU.

A log in text traces nothing, so the same dry run with each format gives the difference.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CUVET = Path(os.environ.get("CUVET_BUILD", ROOT / "build")) / "bin/cuvet"
ROUNDS = 5

# Allocates and frees 2 MiB below 25 frames of a framework, as a model's layer does.
PROGRAM = """
import ctypes, functools, time
cuda, context, block = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
source = "def layer(depth, call): return layer(depth - 1, call) if depth else call()"
exec(compile(source, "/usr/lib/python3/site-packages/torch/nn/modules/module.py", "exec"))
allocate = functools.partial(cuda.cuMemAlloc_v2, ctypes.byref(block), ctypes.c_size_t(2 << 20))

def microseconds(count):
    start = time.thread_time()
    for _ in range(count):
        assert layer(24, allocate) == cuda.cuMemFree_v2(block) == 0
    return (time.thread_time() - start) / count * 1e6

first, _, later = microseconds(1000), microseconds(8000), microseconds(20000)
print(first, later)
"""


def measure(form: str, log: Path) -> list[float]:
    flags = ["--dry-run", "t4", "--format", form, "--log-file", str(log)]
    command = [str(CUVET), "run", *flags, "--", sys.executable, "-c", PROGRAM]
    return [float(word) for word in subprocess.check_output(command).split()]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            [measure(form, Path(folder) / form) for form in ("text", "jsonl")]
            for _ in range(ROUNDS)
        ]
        assert '"type":"memory"' in (Path(folder) / "jsonl").read_text()
    for phase, name in enumerate(("while traced", "after the first thousands")):
        text, jsonl = (min(run[form][phase] for run in runs) for form in (0, 1))
        print(f"{name}: {text:.2f} us in text, {jsonl:.2f} us in jsonl, ratio {jsonl / text:.2f}")


if __name__ == "__main__":
    main()
