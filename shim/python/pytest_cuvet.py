"""The pytest plugin: `pytest --cuvet` fails each test during which a failing finding occurs.

libcuvet.so appends the text of each such finding to a file that this plugin names in the
environment, so the programs that a test starts count too. Each xdist worker has its own file.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import sys
import sysconfig
import tempfile
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

FINDINGS_VARIABLE = "CUVET_PYTEST_FINDINGS"
LONGEST_WAIT_SECONDS = 120


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cuvet").addoption(
        "--cuvet",
        action="store_true",
        help="fail a test in which cuvet has a failing finding; options come from CUVET_OPTIONS",
    )


def is_preloaded() -> bool:
    return b"/libcuvet.so" in Path("/proc/self/maps").read_bytes()


def restart_under_cuvet(config: pytest.Config) -> None:
    """A preload can only be added to a new process."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    command = shutil.which("cuvet", path=path)
    program = Path(sys.argv[0])
    is_module = program.parts[-2:] == ("pytest", "__main__.py")
    if not command:
        raise pytest.UsageError("--cuvet: the cuvet command is not on PATH")
    if not is_module and program.name not in ("pytest", "py.test"):
        raise pytest.UsageError("--cuvet: start this program with `cuvet run --`")
    if "CUVET_STDERR" in os.environ and "libcuvet.so" in os.environ.get("LD_PRELOAD", ""):
        raise pytest.UsageError("--cuvet: libcuvet.so cannot be loaded into this Python")
    capture: Any = config.pluginmanager.getplugin("capturemanager")
    if capture:
        capture.stop_global_capturing()
    start = ["-m", "pytest"] if is_module else [sys.argv[0]]
    arguments = getattr(sys, "orig_argv", [sys.executable, *start, *sys.argv[1:]])[1:]
    os.execv(command, [command, "run", "--", sys.executable, *arguments])


class Findings:
    """Adds what the preload has found to the report of the phase that has just ended."""

    def __init__(self) -> None:
        self.file = tempfile.NamedTemporaryFile(prefix="cuvet-pytest-")
        os.environ[FINDINGS_VARIABLE] = self.file.name

    def wait_for_compiler(self) -> None:
        """A process holds a shared lock while launches of it wait for PTX to be compiled."""
        end = time.monotonic() + LONGEST_WAIT_SECONDS
        while time.monotonic() < end:
            try:
                fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.005)
            else:
                fcntl.flock(self.file, fcntl.LOCK_UN)
                return

    def add_to(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        self.wait_for_compiler()
        text = self.file.read().decode(errors="backslashreplace").rstrip()
        if not text:
            return
        if report.failed or hasattr(report, "wasxfail"):
            report.sections.append(("cuvet", text))
        else:
            report.outcome = "failed"
            report.longrepr = text

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        self.add_to((yield).get_result())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        self.add_to((yield).get_result())

    def pytest_unconfigure(self) -> None:
        os.environ.pop(FINDINGS_VARIABLE, None)
        self.file.close()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py, which may already use CUDA."""
    if early_config.known_args_namespace.cuvet:
        if not is_preloaded():
            restart_under_cuvet(early_config)
        early_config.pluginmanager.register(Findings(), "cuvet-findings")


def pytest_configure(config: pytest.Config) -> None:
    """An xdist worker gets its options only now."""
    if config.getoption("cuvet") and not config.pluginmanager.has_plugin("cuvet-findings"):
        if not is_preloaded():
            raise pytest.UsageError("--cuvet: start this program with `cuvet run --`")
        config.pluginmanager.register(Findings(), "cuvet-findings")
