"""An audit's verdicts against a real driver and a real PyTorch installation."""

import ctypes
import importlib.util
import json
import sys
from pathlib import Path

import pytest
from auditing import audit, number, statuses
from harness import program, run

pytestmark = pytest.mark.gpu


def this_gpu():
    driver, major, minor = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_int()
    assert driver.cuInit(0) == 0
    assert driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0) == 0
    return f"{major.value}.{minor.value}"


def test_a_device_linked_program_runs_where_the_audit_says():
    path = program("audit_relinked")
    [status] = statuses(audit("--target", this_gpu(), path))[path.name]
    assert (run(path).out == "cudaSuccess\n") == (status in ("native", "jit"))


def test_pytorch_is_served_on_the_architectures_that_it_lists():
    torch = importlib.util.find_spec("torch")
    if not torch:
        pytest.skip("needs PyTorch")
    asked = run(
        sys.executable, "-c", "import json, torch; print(json.dumps(torch.cuda.get_arch_list()))"
    )
    listed = json.loads(asked.out)
    cubins = [number(name) for name in listed if name.startswith("sm_")]
    ptx = [number(name) for name in listed if name.startswith("compute_")]
    assert cubins

    archs = [60, 70, 75, 80, 86, 89, 90, 100, 103, 110, 120, 121]
    targets = ",".join(f"sm_{arch}" for arch in archs)
    library = Path(torch.origin).parent / "lib/libtorch_cuda.so"
    result = audit("--kernels", "--target", targets, library, timeout=600)
    assert result.code in (0, 1), result.err
    rows = [row for row in result.of_type("support") if row["symbol"]]
    # Some kernels are built for one architecture alone, so it is the bulk that must agree.
    # A stub is loaded like any other kernel.
    for column, arch in enumerate(archs):
        native = any(built // 10 == arch // 10 and built <= arch for built in cubins)
        expected = "native" if native else "jit" if any(built <= arch for built in ptx) else None
        cells = [row["devices"][column]["status"] for row in rows]
        if expected:
            assert cells.count(expected) + cells.count("stub") > 0.9 * len(cells), (arch, listed)
        else:
            assert cells.count("native") + cells.count("jit") < 0.1 * len(cells), (arch, listed)
