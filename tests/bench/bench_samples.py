"""How many of NVIDIA's cuda-samples reach their end in a dry run.

CUVET_SAMPLES names the folder in which CMake has built them; this script builds nothing. Arguments
name single samples. Each is run in its own folder, on two H100s.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CUVET = Path(os.environ.get("CUVET_BUILD", ROOT / "build")) / "bin/cuvet"
SECONDS = 300
WAIVED = 2  # the exit status of a sample that finds a feature missing
ARGUMENTS = {"ptxgen": ["test.ll", "-arch=compute_75"]}
# How the samples' own macros report a call that failed.
FAILED_CALL = re.compile(r"CUDA error|checkCudaErrors|API error|getLastCudaError|CUDA Error")

PASSES = "ends with status 0"
FAILS_ITS_CHECK = "ends by rejecting results that were not computed"


def find_samples(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("Samples/*/*/*")
        if path.is_file() and os.access(path, os.X_OK) and not path.suffix
    )


def run_dry(sample: Path, folder: Path) -> tuple[int | None, str, list[dict[str, Any]]]:
    """The exit status, or None after the time limit; the start of stderr; and cuvet's records."""
    log, stderr = folder / "log.jsonl", folder / "stderr"
    command = [CUVET, "run", "--dry-run", "h100,h100", "--format", "jsonl", "--log-file", log, "--"]
    # Some print a line for each of 64 million wrong values, so stdout is not kept.
    with stderr.open("w") as errors:
        process = subprocess.Popen(
            [*map(str, command), f"./{sample.name}", *ARGUMENTS.get(sample.name, [])],
            cwd=sample.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    status: int | None = None
    try:
        status = process.wait(SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    with stderr.open(errors="replace") as errors:
        return status, errors.read(1 << 20), list(map(json.loads, log.read_text().splitlines()))


def outcome(status: int | None, stderr: str, records: list[dict[str, Any]]) -> str:
    for record in records:
        if record["type"] == "trouble":
            return f"stopped: {record['message'].split(',')[0]}"
    if status is None or status < 0:
        return "stopped: " + (signal.Signals(-status).name if status else "time limit")
    for line in stderr.splitlines():
        if FAILED_CALL.search(line):
            return f"stopped: {line[-120:]}"
    if status == 0:
        return PASSES
    if status != WAIVED and any(record.get("uncomputed_reads") for record in records):
        return FAILS_ITS_CHECK
    return f"stopped: exit status {status}"


def main() -> None:
    folder = os.environ.get("CUVET_SAMPLES")
    if not folder:
        print("skipped: CUVET_SAMPLES does not name a build of NVIDIA's cuda-samples")
        return
    samples = [s for s in find_samples(Path(folder)) if s.name in sys.argv or not sys.argv[1:]]
    if not samples:
        sys.exit(f"{folder} has no built samples under Samples/")
    outcomes: Counter[str] = Counter()
    for sample in samples:
        with tempfile.TemporaryDirectory() as scratch:
            status, stderr, records = run_dry(sample, Path(scratch))
        result = outcome(status, stderr, records)
        outcomes[result.split(":")[0]] += 1
        rules = {r["rule"] for r in records if r["type"] == "finding" and r["severity"] != "note"}
        print(f"{sample.name:36} {result}", *(f"[{rule}]" for rule in sorted(rules)), flush=True)
    print()
    for result, count in outcomes.most_common():
        print(f"{count:4} {result}")
    reached = outcomes[PASSES] + outcomes[FAILS_ITS_CHECK]
    print(f"{reached} of {len(samples)} reach their end ({reached / len(samples):.0%}; target 90%)")


if __name__ == "__main__":
    main()
