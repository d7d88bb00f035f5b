"""Ordinary programs under --fallback auto: dry, and with their results on a GPU before sm_120."""

import shutil
import sys

import pytest
from bench.cuda_driver import Gpu
from harness import ROOT, cuvet, dry_run, parse_log, program, run, vet
from lowering import lower
from ptx_forms import header

AUTO = ("--fallback", "auto")
NOTHING_STALE = "status 0, ptxVersion 120, 0 stale\n"
CALLER = """.extern .func f(.param .u64 p);
.visible .entry k(.param .u64 total) {
    .reg .b64 a; .param .u64 p; ld.param.u64 a, [total]; st.param.u64 [p], a; call f, (p);
}"""
CALLEE = """.visible .func f(.param .u64 p) {
    .reg .b64 a; .reg .f32 x, y; .reg .b32 r; ld.param.u64 a, [p]; mov.f32 x, 1.0; mov.f32 y, 2.0;
    red.add.v2.f32 [a], {x, y}; // more
}"""
EXCHANGE = """.visible .entry k(.param .u64 word) {
    .reg .b64 a; .reg .b128 q; ld.param.u64 a, [word]; mov.b128 q, {a, a}; atom.exch.b128 q, [a], q;
}"""


class Place:
    """An h100 or a t4: dry, or on the GPU, which then simulates the t4."""

    def __init__(self, is_real, device):
        self.is_real, self.device = is_real, device

    def run(self, *command, when_simulating=(), **options):
        if not self.is_real:
            return dry_run(self.device, *command, flags=AUTO, **options)
        simulate = ("--simulate", "t4", *when_simulating) if self.device == "t4" else ()
        return vet(*command, flags=(*AUTO, *simulate), **options)


@pytest.fixture(params=["h100", "t4"])
def device(request):
    return request.param


@pytest.fixture(params=["dry", pytest.param("real", marks=pytest.mark.gpu)])
def place(request, device):
    if request.param == "real" and not 90 <= Gpu().arch < 120:
        pytest.skip("needs compute capability 9.0 to 11.0")
    return Place(request.param == "real", device)


def errors(result):
    return [finding for finding in result.findings() if finding["severity"] == "error"]


def rewritten(result):
    return [event["symbol"] for event in result.of_type("event") if event["action"] == "fallback"]


def test_cub_and_thrust(place):
    result = place.run(program("fallback_sort"), *([] if place.is_real else ["dry"]))
    results = "sum 2147450880, 65536 in place\n" if place.is_real else ""
    assert (result.code, result.out) == (0, "ptxVersion 120 cudaSuccess\n" + results), result.err
    assert errors(result) == []


def test_the_register_limit_of_the_build_is_kept(place):
    assert place.run(program("fallback_registers")).out == "cudaSuccess\n"


def test_relocatable_code_loses_only_the_kernels_that_reach_a_refused_function(place):
    result = place.run(program("fallback_linked"))
    added, ranked, total = result.out.splitlines()
    assert added == "add 0" and "add" in rewritten(result), result.records
    assert total == "64 128" or not place.is_real
    if place.device == "h100":
        assert ranked == "ranked 0" and errors(result) == []
    else:
        (finding,) = errors(result)
        assert ranked == "ranked 209" and finding["symbol"] == "ranked"
        assert finding["message"].startswith("%cluster_ctarank cannot be lowered")


def test_the_fallback_is_offered_for_linked_files_only_if_all_have_ptx():
    for name, device, offered in (
        ("fallback_linked", "t4", True),
        ("relocatable_callee_sass", "h100", False),
    ):
        finding = dry_run(device, program(name)).findings("no-kernel-image")[0]
        assert ("--fallback auto" in finding["fix"]) == offered


def test_an_audit_promises_the_fallback_only_where_it_holds(tmp_path):
    codes = {
        "mma": "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16"
        " {r, r}, {r, r, r, r}, {r, r}, {r, r};",
        "wide": ".reg .b128 q; atom.exch.b128 q, [a], q;",
        "system": ".reg .b128 q; atom.sys.exch.b128 q, [a], q;",
        "copy": "cp.async.ca.shared.global [r], [a], 4;",
        "spelling": "barrier.cta.sync 0;",
    }
    for name, code in codes.items():
        text = header() + f".visible .entry k() {{ .reg .b32 r; .reg .b64 a; {code} }}"
        (tmp_path / "k.ptx").write_text(text)
        for device in ("sm_61", "sm_70", "t4", "t4@470", "a100@535"):
            result = cuvet("audit", "--target", device, "--format", "jsonl", tmp_path / "k.ptx")
            promised = "--fallback auto would" in result.out
            assert promised == (not lower(device, text).refused), (name, device)


@pytest.mark.parametrize(
    ("name", "device", "runs"),
    [
        ("fallback_linked", "h100", {"add", "ranked"}),
        ("fallback_linked", "t4", {"add"}),
        ("relocatable_callee_sass", "h100", set()),
    ],
)
def test_an_audit_promises_the_fallback_for_the_linked_kernels_that_it_runs(name, device, runs):
    result = cuvet("audit", "--kernels", "--target", device, "--format", "jsonl", program(name))
    rows = [r for r in parse_log(result.out) if r["type"] == "support" and r.get("symbol")]
    assert (
        rows
        and {row["symbol"] for row in rows if row["devices"][0]["status"] == "fallback"} == runs
    )
    assert ("--fallback auto would" in result.out) == bool(runs)


def test_a_dependent_launch_still_waits_for_the_kernel_ahead(place):
    result = place.run(program("fallback_dependent"))
    assert (result.out, rewritten(result)) == (NOTHING_STALE, ["consume"]), result.err


@pytest.mark.parametrize(
    ("devices", "flags", "lowered"),
    [("t4", (), 1), ("h100", ("--simulate", "t4"), 0), ("t4,h100", (), 0)],
)
def test_the_wait_is_dropped_only_for_a_gpu_that_starts_no_kernel_early(devices, flags, lowered):
    result = dry_run(devices, program("fallback_dependent"), flags=(*AUTO, *flags))
    assert result.out == NOTHING_STALE * len(devices.split(",")), result.err
    (event,) = result.of_type("event")
    assert f"for sm_75, lowering {lowered} instruction" in event["message"]


def test_128_bit_atomics_of_two_modules_hold_against_each_other(place):
    """Also after a reset, and where a kernel's first launch is captured."""
    result = place.run(program("fallback_locks"))
    lines = result.out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["status 0"] * 2, result.err
    assert lines == ["status 0, adds up"] * 2 or not place.is_real
    assert (errors(result), result.of_type("trouble")) == ([], [])


@pytest.mark.parametrize("device", ["t4"])
def test_the_modules_of_a_context_share_one_table_of_locks(place, tmp_path):
    (tmp_path / "k.ptx").write_text(header() + EXCHANGE)
    script = (sys.executable, ROOT / "tests/programs/lock_tables.py", tmp_path / "k.ptx")
    result = place.run(
        *script, when_simulating=["--simulate-arch"], env={"PYTHONPATH": ROOT / "tests"}
    )
    assert result.code == 0, result.err
    module, linked, library, in_other_context = map(int, result.out.split())
    assert 0 != module == linked == library != in_other_context != 0


def link_with(place, folder, name):
    (folder / "k.ptx").write_text(header() + CALLER)
    script = (sys.executable, ROOT / "tests/programs/jit_link.py", "k.ptx", name)
    return place.run(*script, cwd=folder, env={"PYTHONPATH": ROOT / "tests"})


def link(place, folder, callee):
    (folder / "memory.ptx").write_text(header() + callee)
    return link_with(place, folder, "memory.ptx")


def test_the_jit_linker(place, tmp_path):
    result = link(place, tmp_path, CALLEE)
    assert (result.code, rewritten(result), errors(result)) == (0, ["k"], []), result.err
    assert result.out == "32.0 64.0\n" or not place.is_real


@pytest.mark.gpu
@pytest.mark.parametrize("flags", [(), AUTO])
def test_what_the_jit_linker_made_is_not_refused_for_a_simulated_architecture(flags, tmp_path):
    """It is machine code for the real GPU, where a T4's linker would have made a T4's."""
    callee = CALLEE.replace("red.add.v2.f32 [a], {x, y};", "red.add.f32 [a], x;")
    for name, body in (("k.ptx", CALLER), ("f.ptx", callee)):
        (tmp_path / name).write_text(header("sm_75") + body)
    script = (sys.executable, ROOT / "tests/programs/jit_link.py", "k.ptx", "f.ptx")
    flags = (*flags, "--simulate", "t4", "--simulate-arch")
    result = vet(*script, flags=flags, cwd=tmp_path, env={"PYTHONPATH": ROOT / "tests"})
    assert (result.out, errors(result)) == ("32.0 0.0\n", []), result.err
    assert any("JIT linker" in line for line in result.summary["unchecked"])


@pytest.mark.parametrize("name", ["file.o", "memory.o", "memory.fatbin", "file.a", "memory.a"])
def test_the_jit_linker_takes_objects_fat_binaries_and_libraries(place, name, tmp_path):
    """The library's other member is not needed, and cannot be lowered for a t4."""
    made, source = tmp_path / name, program("fallback_link_input.o")
    if made.suffix == ".a":
        run("ar", "rcs", made, program("fallback_callee.o"), source)
    elif made.suffix == ".fatbin":
        run("objcopy", "--dump-section", f"__nv_relfatbin={made}", source, tmp_path / "unused")
    else:
        shutil.copy(source, made)
    result = link_with(place, tmp_path, name)
    assert (result.code, rewritten(result), errors(result)) == (0, ["k", "beside"], []), result.err
    assert result.out == "32.0 64.0\n" or not place.is_real


def assert_gave_up(result, why):
    finding = result.finding("no-kernel-image")
    assert f"--fallback gave up: {why}" in finding["message"] and "--fallback" not in finding["fix"]


def test_a_finding_names_what_keeps_an_input_from_the_jit_linker(place, tmp_path):
    result = link(place, tmp_path, CALLEE.replace("// more", "st.bulk.weak [a], 64, 0;"))
    assert "cuLinkAddData_v2 returned" in result.err
    assert_gave_up(result, "st.bulk.weak cannot be lowered")


def test_a_finding_names_what_keeps_an_object_from_the_jit_linker(tmp_path):
    result = link_with(Place(False, "t4"), tmp_path, program("fallback_callee.o"))
    assert_gave_up(result, "%cluster_ctarank cannot be lowered")
    assert result.finding("no-kernel-image")["object"].endswith("fallback_callee.o")


def load(place, code):
    text = header() + f".visible .entry k() {{ .reg .b32 r; {code} }}"
    script = f"from bench.cuda_driver import Gpu; Gpu().load({text!r})"
    return place.run(sys.executable, "-c", script, env={"PYTHONPATH": ROOT / "tests"})


def test_a_finding_says_why_a_module_could_not_be_rewritten():
    assert_gave_up(load(Place(False, "t4"), "red.add.noftz.bf16x2 r, r;"), "PTX line 4: wrong")


def test_the_original_is_loaded_if_the_driver_rejects_the_rewritten_module(place):
    if not place.is_real:
        pytest.skip("the stand-in driver does not check operands")
    assert_gave_up(load(place, "add.u32 r, undeclared, 1;"), "the driver answered")
