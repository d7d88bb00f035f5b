"""A dry run of a GPU's dumped profile prints what the GPU itself does."""

import pytest
from harness import cuvet, dry_run, program, run

pytestmark = pytest.mark.gpu

TOURS = [
    *[
        (name, part)
        for name in ("standin_runtime13", "standin_runtime12", "standin_per_thread")
        for part in ("device", "launches", "memory", "streams", "graphs", "threads")
    ],
    *[("standin_driver_api", part) for part in ("contexts", "code", "mappings")],
    *[
        (name, part)
        for name in ("standin_arrays13", "standin_arrays12")
        for part in ("properties", "limits", "shapes", "copies", "objects")
    ],
    *[
        ("standin_features", part)
        for part in ("conditional", "graph_memory", "user_objects", "values", "linker", "sharing")
    ],
]


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    dumped = cuvet("devices", "--dump", "0")
    assert dumped.code == 0, dumped.err
    path = tmp_path_factory.mktemp("profile") / "gpu.ini"
    path.write_text(dumped.out)
    return path


@pytest.mark.parametrize(("name", "part"), TOURS)
def test_dry_run_agrees_with_the_gpu(profile, name, part):
    if "no error" not in run(program("standin_runtime13"), "each").out:
        pytest.skip("the tours are built for compute capability 9.0")
    real = run(program(name), part)
    dry = dry_run(profile, program(name), part, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert real.out.endswith("done\n"), real.out + real.err
    differences = [
        f"GPU: {on_gpu}\ndry: {in_dry_run}"
        for on_gpu, in_dry_run in zip(real.out.splitlines(), dry.out.splitlines(), strict=True)
        if on_gpu != in_dry_run
    ]
    assert not differences, "\n".join(differences)
