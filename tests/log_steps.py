"""log_script drives the log of a process as the hooks do, one step an argument."""

import os
import subprocess

from harness import BUILD

SCRIPT = BUILD / "unit/log_script"
SCALE = "find:registers:_Z5scalePf"


def start(*steps, options="", env=None, **streams):
    env = {**os.environ, "CUVET_OPTIONS": f"format=jsonl {options}", **(env or {})}
    return subprocess.Popen([SCRIPT, *steps], env=env, text=True, **streams)
