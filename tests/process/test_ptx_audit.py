"""An audit compiles the PTX that it is asked about, and little else."""

import pytest
from auditing import audit, statuses
from compilers import PTXAS, counting, usage_by_ptxas
from harness import program, run

HEADER = ".version 7.8\n.target sm_75\n.address_size 64\n"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def with_frame(header, size):
    return f"""{header} {{
.local .align 4 .b8 __local_depot0[{size}];
.reg .b64 %at, %frame; .reg .b32 %value;
mov.u64 %at, %clock64; mov.u64 %frame, __local_depot0; add.u64 %at, %at, %frame;
st.local.b32 [%at], 1; ld.local.b32 %value, [%frame+8]; st.global.b32 [%at], %value;
ret;
}}
"""


@pytest.fixture
def stacks(tmp_path):
    path = tmp_path / "stacks.ptx"
    path.write_text(
        HEADER
        + with_frame(".func deep()", 300_000)
        + with_frame(".entry small()", 1200)
        + ".entry calls_deep() { call deep; ret; }\n"
    )
    return path


def compiled_rows(result):
    rows = [row for row in result.of_type("kernel") if row["kind"] == "jit"]
    return sorted((row["arch"], row["symbol"], row["registers"], row["shared"]) for row in rows)


def test_the_inventory_has_the_numbers_of_ptxas_for_each_target():
    result = audit("--kernels", "--target", "t4,l4,rtx4090", program("ptx_kernels"))
    whole = usage_by_ptxas(program("ptx_kernels.ptx"), 89)
    assert compiled_rows(result) == sorted(("sm_89", n, *u[:2]) for n, u in whole.items())
    assert result.code == 0 and result.findings() == []


def test_a_plain_audit_compiles_only_kernels_with_a_large_stack(tmp_path, stacks):
    _, runs = counting(tmp_path)
    env = {"CUDA_HOME": tmp_path}
    assert audit(program("ptx_kernels"), "--kernels", env=env).code == 0 and runs() == 0
    result = audit("--target", "t4,l4,rtx4090", stacks, env=env)
    assert runs() == 2 and result.code == 1
    found = [(f["rule"], f["kernel"], f["device"]) for f in result.findings()]
    assert found == [("kernel-memory", "calls_deep", name) for name in ("L4", "RTX 4090")]

    cubin = tmp_path / "stacks.cubin"
    assert run(PTXAS, "-arch=sm_89", stacks, "-o", cubin).code == 0
    exact = audit("--target", "l4", cubin).finding("kernel-memory")
    assert result.findings()[0]["actual"] == exact["actual"] >= 300_000


def test_off_compiles_nothing(stacks):
    result = audit("--kernels", "--target", "l4", "--ptx-compiler", "off", stacks)
    assert (compiled_rows(result), result.findings()) == ([], [])
    assert statuses(result) == {"stacks.ptx": ["jit"]}


def test_a_missing_compiler_is_mentioned_once(tmp_path, stacks):
    result = audit("--ptx-compiler", tmp_path, stacks, program("ptx_kernels"))
    assert result.code == 0 and "pip install 'cuvet[ptx]'" in result.finding("unchecked")["message"]


def test_a_long_inventory_is_compiled_whole_only_on_request(tmp_path):
    many = tmp_path / "many.ptx"
    many.write_text(HEADER + "".join(f".entry k{i}() {{ ret; }}\n" for i in range(101)))
    result = audit("--kernels", "--target", "l4", many)
    assert len(compiled_rows(result)) == 100
    assert "--ptx-compiler auto" in result.finding("unchecked")["message"]
    result = audit("--kernels", "--target", "l4", "--ptx-compiler", "auto", many)
    assert len(compiled_rows(result)) == 101 and result.findings() == []
