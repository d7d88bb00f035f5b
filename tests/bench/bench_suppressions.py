"""How `cuvet report` grows with the lines of a suppression file, and with a crafted C++ name."""

import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path

from crafted_names import CRAFTED

ROOT = Path(__file__).resolve().parents[2]
CUVET = Path(os.environ.get("CUVET_BUILD", ROOT / "build")) / "bin/cuvet"
FINDINGS = 20_000
SHAPES = {
    "a name": "registers:ops::kernel_{}",
    "a prefix": "registers:ops::kernel_{}<*",
    "a part, for any rule": "*:*kernel_{}<*",
    "wildcards on both sides": "*:*::k?rnel_{}<fl*>*",
}


def write_log(path: Path, symbols: list[str]) -> None:
    usual = {"schema": 1, "type": "finding", "rule": "registers", "severity": "error", "pid": 1}
    path.write_text("".join(json.dumps({**usual, "symbol": name}) + "\n" for name in symbols))


def report(*arguments: str | Path) -> tuple[float, int]:
    """The least CPU seconds of three runs, and how many findings were suppressed."""
    times = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run([CUVET, "report", "--format=jsonl", *arguments], capture_output=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times), json.loads(done.stdout.splitlines()[-1])["suppressed"]


def suppressions(log: Path, rules: Path) -> None:
    names = [f"kernel_{n}" for n in range(FINDINGS)]
    write_log(log, [f"_ZN3ops{len(name)}{name}IfEEvPT_i" for name in names])
    print(f"{FINDINGS:,} findings; CPU seconds")
    print(f"{'each line matches':28} {'100 lines':>10} {'10,000 lines':>13} {'ratio':>6}")
    for shape, line in SHAPES.items():
        times = []
        for count in (100, 10_000):
            rules.write_text("".join(line.format(n) + "\n" for n in range(count)))
            seconds, suppressed = report("--suppressions", rules, log)
            assert suppressed == count
            times.append(seconds)
        print(f"{shape:28} {times[0]:10.2f} {times[1]:13.2f} {times[1] / times[0]:6.2f}")


def crafted_names(log: Path) -> None:
    write_log(log, ["_Z5scalePf"])
    plain = report(log)[0]
    print("\none crafted name of 1 to 40 levels; the slowest, against a plain name")
    for trick, make in CRAFTED.items():
        times = []
        for levels in range(1, 41):
            write_log(log, [make(levels)])
            times.append(report(log)[0])
        print(f"{trick:28} {max(times):10.3f} s {max(times) / plain:18.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        suppressions(Path(folder) / "log.jsonl", Path(folder) / "rules.supp")
        crafted_names(Path(folder) / "log.jsonl")
