"""`cuvet report` over a million records: its time beside Python's JSON parser, and its memory."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CUVET = Path(os.environ.get("CUVET_BUILD", ROOT / "build")) / "bin/cuvet"
FIXTURE = ROOT / "tests/data/schema1.jsonl"
RECORDS = 1_000_000

# Each gives the rank, the fault and the count of record n.
Shape = Callable[[int], tuple[int, int, int]]
SHAPES: dict[str, Shape] = {
    "64 ranks, 100 faults": lambda n: (n % 64, n // 64 % 100, n // 6400 + 1),
    "2,000 ranks, 500 faults, no repeats": lambda n: (n % 2000, n // 2000, 1),
    "every record another fault": lambda n: (0, n, 1),
}


def write_log(path: Path, shape: Shape, records: int) -> int:
    """Varies a real finding. Returns how many faults the log holds."""
    real = next(r for r in map(json.loads, FIXTURE.read_text().splitlines()) if r.get("grid"))
    marks = {"host": "node@H", "rank": "@R", "kernel": "kernel_@K(float*)", "count": "@C"}
    line = json.dumps({**real, **marks}, separators=(",", ":")).replace("%", "%%") + "\n"
    for mark, field in {"@H": "host", '"@R"': "rank", "@K": "fault", '"@C"': "count"}.items():
        line = line.replace(mark, f"%({field})d")
    faults = 0
    with path.open("w") as log:
        for rank, fault, count in map(shape, range(records)):
            log.write(line % {"host": rank // 8, "rank": rank, "fault": fault, "count": count})
            faults = max(faults, fault + 1)
    return faults


def peak_of(pid: int) -> float:
    """In MiB; 0 once it has ended. wait4() would count this script's memory from before exec."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def report(log: Path, faults: int) -> tuple[float, float]:
    """CPU seconds and peak MiB. The small pipe holds the command while its memory is read."""
    child = subprocess.Popen([CUVET, "report", log], stdout=subprocess.PIPE, pipesize=4096)
    assert child.stdout
    entries, peak = 0, 0.0
    for line in child.stdout:
        if line.startswith(b"  seen "):
            if entries % 1000 == 0:
                peak = max(peak, peak_of(child.pid))
            entries += 1
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert (child.returncode, entries) == (1, faults)
    return usage.ru_utime + usage.ru_stime, peak


def parse(log: Path) -> float:
    start = time.process_time()
    with log.open() as lines:
        for line in lines:
            json.loads(line)
    return time.process_time() - start


def main() -> None:
    print(f"cuvet report, {RECORDS:,} records; ratios are to a tenth of the log and to json.loads")
    print(f"{'':36} {'log MiB':>8} {'CPU s':>6} {'x tenth':>8} {'x parse':>8} {'MiB':>6} x tenth")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.jsonl"
        for name, shape in SHAPES.items():
            tenth_seconds, tenth_peak = report(log, write_log(log, shape, RECORDS // 10))
            seconds, peak = report(log, write_log(log, shape, RECORDS))
            print(
                f"{name:36} {log.stat().st_size / 2**20:8.0f} {seconds:6.1f}"
                f" {seconds / tenth_seconds:8.1f} {seconds / parse(log):8.2f}"
                f" {peak:6.1f} {peak / tenth_peak:7.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
