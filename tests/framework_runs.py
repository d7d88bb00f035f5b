"""Dry runs of the programs in tests/frameworks/programs, with the frameworks' own Python."""

import json

from harness import BUILD, DEPS, ROOT, dry_run

PYTHON = DEPS / "frameworks/bin/python"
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


def assert_all_modelled(result):
    assert result.of_type("trouble") == []
    assert result.errors == []
