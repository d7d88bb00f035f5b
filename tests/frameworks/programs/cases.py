"""Runs a program's cases in one process, since importing a framework takes seconds."""

import json
import sys
import traceback
from collections.abc import Callable


def run_cases(namespace: dict[str, Callable[[], object]]) -> None:
    """Runs each case_NAME, or those named as arguments. Prints {NAME: its value, or its error}."""
    names = sys.argv[1:] or [name[5:] for name in namespace if name.startswith("case_")]
    results = {}
    for name in names:
        try:
            results[name] = namespace[f"case_{name}"]()
        except Exception as error:
            traceback.print_exc()
            results[name] = f"failed: {error}"
    print(json.dumps(results))
