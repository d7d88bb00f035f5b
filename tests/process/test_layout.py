"""scripts/check_includes.py, which scripts/lint runs on the project itself."""

import sys

import pytest
from harness import ROOT, run

CLEAN = {
    "policy/base/a.h": "",
    "policy/base/b.h": "policy/base/a.h",
    "shim/log/c.c": "policy/base/b.h",
}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, ""),
        ({"policy/base/a.c": "policy/base/b.h"}, "include cycle: policy/base/"),
        ({"shim/log/c.h": "shim/x/d.h", "shim/x/e.c": "shim/log/f.h"}, "include cycle: shim/"),
        ({"policy/base/z.c": "hooks/h.h"}, "policy/base may not include hooks"),
        ({"shim/x/e.c": "policy/base/a.h"}, "shim/x includes policy/base, which"),
    ],
)
def test_cycles_and_unlinked_includes_fail(tmp_path, change, fault):
    for name, header in {**CLEAN, **change}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')
    (tmp_path / "shim/log/CMakeLists.txt").write_text("folder_library(LINKS policy_base)\n")
    result = run(sys.executable, ROOT / "scripts/check_includes.py", tmp_path)
    assert (result.code != 0) == bool(fault) and fault in result.err
