"""Triton, torch.compile, CuPy and Numba, which all build kernels for the device that they find."""

from framework_runs import assert_all_modelled, dry_cases, troubles


def test_torch_compile_is_judged_for_five_targets():
    flags = ["--target=t4,l4,a10,rtx4090,rtx5090"]
    result, _ = dry_cases("h100", "other_gpus", "compiled", flags=flags)
    assert result.findings() == [] and result.summary["launches"] > 0
    assert_all_modelled(result)


def test_triton_tunes_and_inductor_compiles_without_touching_the_users_caches(tmp_path):
    home, mine = tmp_path / "home", tmp_path / "mine"
    home.mkdir()
    env = {"HOME": home, "XDG_CACHE_HOME": "", "TMPDIR": tmp_path, "TORCHINDUCTOR_CACHE_DIR": mine}
    result, cases = dry_cases("l4", "compilers", env=env)
    assert cases["autotune"] in ([89, 32], [89, 128]), result.err
    assert cases["compile"] >= 2, result.err
    assert result.summary["graph_launches"] > 0
    assert_all_modelled(result)
    ours = home / ".cache/cuvet"
    assert list(ours.glob("triton/*/matmul.autotune.json"))
    assert list(ours.glob("inductor/*/*.py"))
    assert [
        path for path in tmp_path.rglob("*") if path.is_file() and ours not in path.parents
    ] == []


def test_cupy_and_numba_run_and_a_bad_launch_is_caught():
    result, cases = dry_cases("l4", "arrays")
    assert "CUDA_ERROR_INVALID_VALUE" in cases.pop("numba_too_many_threads")
    assert cases == {
        "cupy_kernels": [[1024], [], [1024], [1024]],
        "cupy_libraries": [[32, 32], [32, 17], [32, 32], [32], [32], [32, 32], [32, 32]],
        "cupy_sparse": [[16], [16, 16], [16, 16]],
        "numba": [[8, 9], 65536],
    }, result.err
    assert [error["rule"] for error in result.errors] == ["block-too-large"]
    assert troubles(result) == []
