"""Dry runs of the programs in tests/frameworks/programs, with the frameworks' own Python."""

import json

from harness import BUILD, DEPS, ROOT, dry_run

PYTHON = DEPS / "frameworks/bin/python"
SITE = next(DEPS.glob("frameworks/lib/python*/site-packages"), DEPS)
PROGRAMS = ROOT / "tests/frameworks/programs"


def dry_python(device, *arguments, env=None, timeout=600, **options):
    """`cuvet run --dry-run DEVICE -- python ARGUMENT...`, with its caches in the build folder."""
    env = {"XDG_CACHE_HOME": BUILD / "cache", "PYTHONPATH": PROGRAMS, **(env or {})}
    return dry_run(device, PYTHON, *arguments, env=env, timeout=timeout, **options)


def dry_cases(device, name, *cases, **options):
    """Runs a program that uses cases.py. Returns the result, and the value of each case."""
    result = dry_python(device, PROGRAMS / f"{name}.py", *cases, **options)
    assert result.code == 0, result.err
    return result, json.loads(result.out.splitlines()[-1])


def troubles(result):
    """What the run could not do, such as a call with no model."""
    return [event["message"] for event in result.of_type("event") if event["action"] == "trouble"]


def assert_all_modelled(result):
    assert troubles(result) == []
    assert result.errors == []
