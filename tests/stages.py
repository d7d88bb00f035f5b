"""Where a test's program runs: on a real GPU, or as a dry run of an H100."""

from dataclasses import dataclass

import pytest
from harness import dry_run, program, vet


@dataclass(frozen=True)
class Stage:
    name: str
    real: bool

    def vet(self, *arguments, **options):
        command = (program(self.name), *arguments)
        return vet(*command, **options) if self.real else dry_run("h100", *command, **options)


def stages(*names):
    """Parametrises `stage` with each program on a GPU and, unless it is static, as a dry run."""
    real = [pytest.param(Stage(n, True), id=f"gpu-{n}", marks=pytest.mark.gpu) for n in names]
    dry = [pytest.param(Stage(n, False), id=f"dry-{n}") for n in names if "static" not in n]
    return pytest.mark.parametrize("stage", dry + real)


def statuses(result, call="launch"):
    """What the program printed for each such call."""
    return [int(line.split()[-1]) for line in result.out.splitlines() if line.startswith(call)]


def rules(result):
    """The errors and warnings, in order, without the records that only update a count."""
    found = result.findings()
    return [f["rule"] for f in found if f["count"] == 1 and f["severity"] != "note"]
