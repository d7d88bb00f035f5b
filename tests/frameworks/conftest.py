import os

import pytest
from framework_runs import PYTHON


@pytest.fixture(scope="session", autouse=True)
def frameworks_are_wanted():
    if not os.environ.get("CUVET_FRAMEWORKS"):
        pytest.skip("needs PyTorch and other frameworks: run scripts/test --frameworks")
    assert PYTHON.exists(), f"{PYTHON} is missing: run scripts/setup frameworks"
