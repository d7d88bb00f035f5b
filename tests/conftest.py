import ctypes
import os

import pytest
from harness import BUILD, DEPS

# Every machine that built the tests has this ptxas. What it says stays out of the user's own cache.
os.environ["CUDA_HOME"] = str(DEPS.resolve() / "cuda13")
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def pytest_collection_modifyitems(items):
    needy = [item for item in items if item.get_closest_marker("gpu")]
    if needy and not has_gpu():
        for item in needy:
            item.add_marker(pytest.mark.skip(reason="needs a real GPU"))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """The programs that our tests run are not to know that they run under pytest."""
    for name in ("PYTEST_CURRENT_TEST", "PYTEST_VERSION"):
        os.environ.pop(name, None)
