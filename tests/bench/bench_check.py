"""What `cuvet check` adds to each dry run. It needs no GPU."""

import os
import statistics
import subprocess
import time
from pathlib import Path

BUILD = Path(os.environ.get("CUVET_BUILD", Path(__file__).resolve().parents[2] / "build"))
CUVET = BUILD / "bin/cuvet"
PROGRAM = [str(BUILD / "programs/check_cases"), "grid", "good"]
TARGETS = ["t4", "l4", "a100", "h100", "rtx5090"]
ROUNDS = 21


def seconds(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([CUVET, *arguments, "--", *PROGRAM], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    alone, together = [], []
    for _ in range(ROUNDS):
        alone.append(sum(seconds("run", "--dry-run", target) for target in TARGETS))
        together.append(seconds("check", "--target", ",".join(TARGETS)))
    run, check = (statistics.median(times) * 1000 / len(TARGETS) for times in (alone, together))
    print(f"a dry run: {run:.1f} ms by itself, {check:.1f} ms in check ({check / run:.2f}x)")


if __name__ == "__main__":
    main()
