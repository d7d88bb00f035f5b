"""`cuvet lower`, judged by ptxas."""

import re
import shutil

import ptx_forms
import pytest
from auditing import vendor_library
from harness import cuvet, parse_log, program, run
from lowering import assert_assembles, lower
from ptx_forms import header

FORMS = ptx_forms.module()
REGISTERS = ".reg .b64 a, d; .reg .b32 r; .reg .b16 h; .reg .pred p;"


def kernel(code, name="k", directives=""):
    return f".visible .entry {name}() {directives}\n{{\n{REGISTERS}\n{code}\n}}\n"


def opcodes(text, *mnemonics):
    return re.findall(rf"(?<!// )\b(?:{'|'.join(mnemonics)})\.[\w.:]+", text)


@pytest.mark.parametrize("arch", [50, 53, 60, 70, 75, 80, 89])
def test_every_form_assembles(arch, tmp_path):
    result = lower(f"sm_{arch}", FORMS)
    assert not result.refused
    assert_assembles(f"sm_{arch}", result.out, tmp_path, "-O0", "--warning-as-error")


@pytest.mark.parametrize("arch", [52, 90])
def test_force_leaves_only_swaps(arch, tmp_path):
    text = lower(f"sm_{arch}", FORMS, "--fallback", "force").out
    assert {".cas." in opcode for opcode in opcodes(text, "atom", "red")} == {True}
    assert_assembles(f"sm_{arch}", text, tmp_path, "-O0")


@pytest.mark.parametrize(
    ("device", "version", "target"),
    [("t4@450", "7.0", 75), ("a10@470", "7.4", 86), ("h100@535", "8.2", 90)],
)
def test_version_and_target_suit_the_driver(device, version, target, tmp_path):
    result = lower(device, FORMS)
    assert result.out.startswith(header(f"sm_{target}", version)) and not result.refused
    assert_assembles(f"compute_{target}", result.out, tmp_path)


def test_output_is_the_same_each_time_and_can_be_lowered_again(tmp_path):
    once = lower("sm_80", FORMS).out
    assert once == lower("sm_80", FORMS).out
    assert lower("sm_80", once).out == once
    assert_assembles("compute_75", lower("sm_75", once, "--fallback", "force").out, tmp_path)


def test_what_the_device_has_is_left_alone():
    text = header("sm_75", "6.4") + kernel("atom.add.f64 d, [a], d; // a comment")
    assert lower("h100", text).out == text


@pytest.mark.parametrize(
    ("arch", "code", "wanted"),
    [
        (89, "atom.add.v2.f32 {r, r}, [a], {r, r};", ["atom.gpu.add.f32"] * 2),
        (60, "red.add.noftz.v2.f16 [a], {h, h};", ["red.gpu.add.noftz.f16x2"]),
        (80, "red.cluster.add.u32 [a], r;", ["red.gpu.add.u32"]),
        (60, "atom.acquire.sys.add.u32 r, [a], r;", ["atom.sys.add.u32", "membar.sys"]),
        (60, "red.release.cta.add.u32 [a], r;", ["membar.cta", "red.cta.add.u32"]),
        (52, "red.sys.add.u32 [a], r;", ["membar.sys", "red.add.u32", "membar.sys"]),
        (
            75,
            "atom.acq_rel.cluster.or.b32 r, [a], r;",
            ["fence.acq_rel.gpu", "atom.gpu.or.b32", "fence.acq_rel.gpu"],
        ),
        (60, "ld.acquire.gpu.u32 r, [a];", ["ld.volatile.u32", "membar.gl"]),
        (60, "st.release.sys.u32 [a], r;", ["membar.sys", "st.volatile.u32"]),
        (80, "fence.sc.cluster;", ["fence.sc.gpu"]),
        (52, "fence.sc.sys;", ["membar.sys"]),
    ],
)
def test_native_atomics_are_preferred_and_nothing_is_weakened(arch, code, wanted):
    text = lower(f"sm_{arch}", header() + kernel(code)).out
    assert opcodes(text, "atom", "red", "membar", "fence", "ld", "st") == wanted


def test_a_swap_loop_keeps_the_scope():
    text = lower("sm_80", header() + kernel("red.sys.add.noftz.bf16 [a], h;")).out
    assert set(opcodes(text, "atom")) == {"atom.sys.cas.b16"}


def test_addresses_may_name_variables(tmp_path):
    code = """.shared .f64 tile[4];
        red.add.f64 [total], d; red.add.f64 [tile+8], d; red.shared.add.f64 [tile], d;
        { .reg .b64 total; red.add.f64 [total], d; } red.global.add.f64 [total], d;"""
    text = lower("sm_52", header() + ".global .f64 total;" + kernel(code)).out
    taken = re.findall(r"(\S+) \S+_address, (?:total|tile);", text)
    assert taken == ["cvta.global.u64", "cvta.shared.u64", "mov.u64", "mov.u64", "mov.u64"]
    assert_assembles("sm_52", text, tmp_path)


def test_refusal_follows_calls_and_spares_the_rest(tmp_path):
    wide = ".reg .b128 q; atom.sys.exch.b128 q, [a], q;"
    text = (
        header()
        + f".func inner() {{ {REGISTERS} {wide} }}\n.func outer() {{ call inner; }}\n"
        + ".global .u64 steps[1] = {outer};\n"
        + kernel("call outer;", "caller")
        + kernel("ld.u64 a, [a]; t: .callprototype _ (); call a, t;", "indirect")
        + kernel("mov.u64 a, caller;", "launcher")
        + kernel("", "clustered", ".reqnctapercluster 2")
        + kernel("", "hinted", ".maxclusterrank 4")
        + ".global .u64 kernels[2] = {caller, hinted};\n"
    )
    result = lower("a100", text)
    assert result.refused == {"caller", "indirect", "launcher", "clustered"}
    assert "b128" in result.findings()[0]["message"]
    assert re.findall(r"\.entry (\w+)", result.out) == ["hinted"]
    assert_assembles("sm_80", result.out, tmp_path)


@pytest.mark.parametrize(
    "code", ["teleport.b32 r, r;", "add.quantum.u32 r, r, r;", "atom.min.f32 r, [a], r;"]
)
def test_what_is_not_known_is_refused(code):
    text = header() + kernel(code) + kernel("", "other")
    assert lower("h100", text).refused == {"k"}
    assert not lower("rtx5090", text).refused


@pytest.mark.parametrize(
    ("forms", "older", "arch"), [(ptx_forms.MATRICES.values(), 72, 75), (ptx_forms.WIDE, 61, 70)]
)
def test_some_forms_are_lowered_only_from_a_target_on(forms, older, arch, tmp_path):
    text = header() + "".join(ptx_forms.kernel(f"k{i}", f, f.code) for i, f in enumerate(forms))
    assert len(lower(f"sm_{older}", text).refused) == len(forms)
    result = lower(f"sm_{arch}", text)
    assert not result.refused
    assert_assembles(f"sm_{arch}", result.out, tmp_path, "-O0")


@pytest.mark.parametrize("order", ["relaxed.gpu", "release.sys", "volatile"])
def test_128_bit_stores_take_the_lock_only_where_128_bit_atomics_do(order):
    store = header() + kernel(f".reg .b128 q; st.{order}.b128 [a], q;")
    swap = kernel(".reg .b128 q; atom.exch.b128 q, [a], q;", "swap")
    assert opcodes(lower("a100", store).out, "atom") == ["atom.acquire.gpu.global.cas.b32"]
    assert opcodes(lower("h100", store).out, "atom") == []
    assert (
        opcodes(lower("a100", store + swap).out, "atom") == ["atom.acquire.gpu.global.cas.b32"] * 2
    )
    assert opcodes(lower("h100", store + swap, "--fallback", "force").out, "atom") == [
        "atom.exch.b128"
    ]
    assert lower("a100@535", store + swap).refused == {"k", "swap"}


def test_the_log_says_which_kernels_may_be_much_slower():
    codes = {
        "copy": "cp.async.ca.shared.global [r], [a], 4;",
        "loop": "red.add.noftz.bf16 [a], h;",
        "pair": "red.add.v2.f32 [a], {r, r};",
    }
    text = header() + "".join(kernel(code, name) for name, code in codes.items())
    events = [event for event in lower("t4", text).of_type("event") if event.get("symbol")]
    slower = {event["symbol"]: "much slower" in event["message"] for event in events}
    assert slower == {"copy": True, "loop": True, "pair": False}


def test_sizes_that_a_target_lacks_are_refused():
    many = header() + ".entry k(.param .b8 p[4097]) { }\n.entry fits(.param .b8 p[4096]) { }"
    assert lower("sm_60", many).refused == lower("a100@525", many).refused == {"k"}
    assert not lower("a100", many).refused
    tile = (
        header("sm_90a") + ".shared .b8 t[40000];" + kernel(".shared .b8 u[10000]; mov.u64 a, t;")
    )
    assert lower("a100", tile).refused == {"k"}


@pytest.mark.parametrize(
    "name", ["atomic_cases.fatbin", "atomic_cases12.fatbin", "atomic_cases_debug.ptx"]
)
@pytest.mark.parametrize(("device", "arch"), [("sm_52", 52), ("t4@450", 75), ("rtx4090", 89)])
def test_what_nvcc_writes(name, device, arch, tmp_path):
    out = tmp_path / "out.ptx"
    result = cuvet("lower", "--target", device, program(name), "-o", out)
    assert result.code == 1 and "uses_clusters" in result.out
    assert "%cluster_ctarank cannot be lowered" in result.out
    assert "add_pairs" in out.read_text()
    assert_assembles(f"sm_{arch}", out.read_text(), tmp_path, "-O0")


def test_an_executable(tmp_path):
    out, log = tmp_path / "out.ptx", tmp_path / "log"
    flags = ("--format", "jsonl", "--log-file", log)
    result = cuvet("lower", "--target", "t4", *flags, program("one_atomic"), "-o", out)
    assert (result.code, result.out) == (0, "")
    assert parse_log(log.read_text())[0]["kernel"] == "add(float2*)"
    assert_assembles("sm_75", out.read_text(), tmp_path)


def test_each_module_of_a_library_gets_a_file(tmp_path):
    result = cuvet(
        "lower", "--target", "t4", vendor_library("libnccl.so.2"), "-o", tmp_path / "n.ptx"
    )
    assert result.code == 1 and "multimem" in result.out
    written = sorted(tmp_path.glob("n*.ptx"))
    assert {tmp_path / "n.ptx", tmp_path / "n.2.ptx"} <= set(written)
    for path in sorted(written, key=lambda path: path.stat().st_size)[:3]:
        assert_assembles("compute_75", path.read_text(), tmp_path)


def test_the_ptx_of_a_real_wheel_suits_an_older_driver(tmp_path):
    library = vendor_library("libcurand.so.10")
    assert cuvet("lower", "--target", "sm_70@550", library, "-o", tmp_path / "r.ptx").code == 0
    for path in list(tmp_path.glob("r*.ptx")):
        assert_assembles("compute_70", path.read_text(), tmp_path)


@pytest.mark.parametrize(("name", "texts"), [("libcublas.so.13", 188), ("libcusparse.so.12", 137)])
def test_real_libraries_are_read_without_a_false_finding(name, texts):
    result = run(program("ptx_survey"), vendor_library(name))
    assert re.fullmatch(rf"{texts} texts, \d{{4,}} kernels, [1-9]\d* with atomics\n", result.out)


def test_machine_code_alone_is_refused(tmp_path):
    assert_assembles("sm_90", header("sm_90") + kernel(""), tmp_path)
    result = cuvet("lower", "--target", "t4", "output.cubin", "-o", "out.ptx", cwd=tmp_path)
    assert result.code == 1 and "a kernel with no PTX" in result.out
    assert not (tmp_path / "out.ptx").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not PTX"),
        ("int main() {}", "not PTX"),
        (header(), "no kernel"),
        (header() + kernel("")[:-2], "line 8: expected '}', but the text ends"),
        (header() + kernel("mov.b32 r, 1\nret;"), "line 8: expected ';', not 'ret'"),
        (header() + kernel("atom.add.f64 d, a, d;"), "line 7: wrong operands for atom.add.f64"),
        (header().replace("64", "32") + kernel(""), ".address_size 64"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(text, said, tmp_path):
    (tmp_path / "in.ptx").write_text(text)
    result = cuvet("lower", "--target", "sm_52", "in.ptx", "-o", "out.ptx", cwd=tmp_path)
    assert result.code == 2 and "in.ptx" in result.err and said in result.err
    assert not (tmp_path / "out.ptx").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("in -o out", "one device"),
        ("--target t4,a100 in -o out", "one device"),
        ("--target t4 in", "-o OUT.ptx"),
        ("--target t4 -o out", "one input"),
        ("--target t4 absent -o out", "absent"),
        ("--target t4 in -o absent/out", "absent/out"),
        ("--target t4 in -o ./in", "which is to be read"),
    ],
)
def test_bad_usage(arguments, said, tmp_path):
    shutil.copy(program("atomic_cases.fatbin"), tmp_path / "in")
    result = cuvet("lower", *arguments.split(), cwd=tmp_path)
    assert result.code == 2 and said in result.err
    assert (tmp_path / "in").read_bytes() == program("atomic_cases.fatbin").read_bytes()
