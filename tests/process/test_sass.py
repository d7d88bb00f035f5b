"""Machine code: what we decode, against the PTX that ptxas was given and against nvdisasm."""

import re
from collections import defaultdict

import pytest
from auditing import audit, cubin, fatbin, fatbin_entry, kernel, number, output_of
from harness import program

TARGETS = ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"]
REGISTER = {"32": "%r", "64": "%l", "f32": "%f", "f64": "%d"}


def scalar_forms():
    for scope in ("", ".cta", ".sys"):
        for operation in ("add.u32", "min.s32", "max.u64", "min.s64", "inc.u32", "dec.u32"):
            yield f"atom{scope}.global.{operation}"
        for operation in ("and.b32", "or.b64", "xor.b32", "exch.b64", "cas.b32", "cas.b64"):
            yield f"atom{scope}.global.{operation}"
        for operation in ("add.f32", "add.f64", "add.noftz.f16x2", "max.u32"):
            yield f"atom{scope}.global.{operation}"
            yield f"red{scope}.global.{operation}"
    yield from ("atom.shared.min.s32", "atom.shared.exch.b64", "atom.shared.cas.b32")


def statement(form):
    width = form.rsplit(".", 1)[1]
    r = REGISTER.get(width) or REGISTER.get(width[1:], "%r")
    result = f"{r}0, " if form.startswith("atom") else ""
    address = "[%r3]" if ".shared" in form else "[%l3]"
    return f"{form} {result}{address}, {r}1" + (f", {r}2;" if ".cas" in form else ";")


HOPPER = {
    "atom.global.add.v2.f32": "{%f0,%f1}, [%l3], {%f2,%f3};",
    "red.sys.global.add.v4.f32": "[%l3], {%f0,%f1,%f2,%f3};",
    "atom.global.add.noftz.bf16x2": "%r0, [%l3], %r1;",
    "atom.global.max.noftz.v2.f16": "{%h0,%h1}, [%l3], {%h2,%h3};",
    "atom.global.min.noftz.v2.bf16x2": "{%r0,%r1}, [%l3], {%r2,%r3};",
    "atom.global.exch.b128": "%q0, [%l3], %q0;",
}


@pytest.mark.parametrize("target", TARGETS)
def test_each_atomic_decodes_to_the_form_that_it_was_compiled_from(tmp_path, target):
    cases = {form: statement(form) for form in scalar_forms()}
    if number(target) >= 90:
        wide = "mov.b128 %q0, {{%l0,%l1}}; {} {} mov.b128 {{%l0,%l1}}, %q0;"
        cases |= {form: wide.format(form, operands) for form, operands in HOPPER.items()}
    # An address that differs by thread keeps ptxas from merging the atomics of a warp.
    spread = "mov.u32 %r3, %tid.x; mad.wide.u32 %l3, %r3, 16, %l3; "
    kernels = [kernel(f"k{i}", spread + body) for i, body in enumerate(cases.values())]
    kernels.append(kernel("none", "ld.acquire.sys.global.b32 %r0, [%l3]; fence.sc.sys;"))
    result = audit("--kernels", cubin(tmp_path / "k.cubin", target, *kernels))
    decoded = {row["symbol"]: row["atomics"] for row in result.of_type("kernel")}
    assert decoded == {"none": []} | {f"k{i}": [form] for i, form in enumerate(cases)}


MMA = "mma.sync.aligned.{} {{%f0,%f1,%f2,%f3}}, {}, {}, {{%f0,%f1,%f2,%f3}};"
TWO, FOUR = "{%r0,%r1}", "{%r0,%r1,%r2,%r3}"
FEATURES = {
    "sm_80": {
        "redux.sync": "redux.sync.add.u32 %r0, %r1, 0xffffffff;",
        "cp.async": "cp.async.ca.shared.global [%r1], [%a], 4;",
        "mbarrier": "mbarrier.arrive.shared.b64 %l0, [%r1];",
        "fma.bf16x2": "fma.rn.bf16x2 %r0, %r1, %r2, %r3;",
        "mma.m16n8k16": MMA.format("m16n8k16.row.col.f32.f16.f16.f32", FOUR, TWO),
        "mma.bf16": MMA.format("m16n8k8.row.col.f32.bf16.bf16.f32", TWO, "{%r2}"),
        "mma.tf32": MMA.format("m16n8k8.row.col.f32.tf32.tf32.f32", FOUR, TWO),
        "mma.f64": "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64"
        " {%d0,%d1}, {%d2}, {%d3}, {%d0,%d1};",
    },
    "sm_89": {"mma.e4m3": MMA.format("m16n8k32.row.col.f32.e4m3.e4m3.f32", FOUR, TWO)},
    "sm_90a": {
        "mbarrier": "mbarrier.arrive.shared.b64 %l0, [%r1];",
        "multimem.ld_reduce": "multimem.ld_reduce.relaxed.sys.global.add.u32 %r0, [%a];",
        "barrier.cluster": "barrier.cluster.arrive; barrier.cluster.wait;",
        "cp.async.bulk": "cp.async.bulk.global.shared::cta.bulk_group [%a], [%r1], 16;",
        "cp.async.bulk.tensor": "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group"
        " [%a, {%r2}], [%r1];",
        "wgmma": "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"
        " {%f0,%f1,%f2,%f3}, %l0, %l1, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"
        " wgmma.wait_group.sync.aligned 0;",
    },
    "sm_100a": {"tcgen05": "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r1];"},
    "sm_120a": {
        "mma.kind::f8f6f4": MMA.format("m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32", FOUR, TWO)
    },
}
ON_TURING_TOO = (
    MMA.format("m16n8k8.row.col.f32.f16.f16.f32", TWO, "{%r2}"),
    "fma.rn.f16x2 %r0, %r1, %r2, %r3;",
    "atom.global.add.u32 %r0, [%a], %r1;",
    "red.shared.add.u32 [%r1], 1;",
)


@pytest.mark.parametrize("target", FEATURES)
def test_features_that_an_older_gpu_lacks(tmp_path, target):
    kernels = [kernel(f"k{i}", body) for i, body in enumerate(FEATURES[target].values())]
    kernels += [kernel(f"old{i}", body) for i, body in enumerate(ON_TURING_TOO)]
    result = audit("--target", "t4", cubin(tmp_path / "k.cubin", target, *kernels))
    found = {f["symbol"]: f["message"].split()[0] for f in result.findings("feature-unsupported")}
    assert found == {f"k{i}": name for i, name in enumerate(FEATURES[target])}


@pytest.mark.parametrize("target", ["sm_86", "sm_120"])
def test_fp64_counts_equal_nvdisasm(tmp_path, target):
    body = "div.rn.f64 %d0, %d1, %d2; sqrt.rn.f64 %d1, %d0; add.f64 %d2, %d3, 1.5;"
    path = cubin(tmp_path / "k.cubin", target, kernel("k", body))
    counts = defaultdict(int)
    for mnemonic in re.findall(r"/\*\w{4}\*/ +(?:@\S+ )?(\w+)", output_of("nvdisasm", "-c", path)):
        counts[mnemonic in ("DADD", "DMUL", "DFMA", "DSETP")] += 1
    finding = audit("--advice", "--target", target, path).finding("slow-fp64")
    assert finding["message"].startswith(f"{counts[True]} of the kernel's {sum(counts.values())} ")


STORES = (
    "st.global.b32 [%a], 1;",
    "st.global.v4.b64 [%a], {%a,%a,%a,%a};",
    "st.b32 [%a], 1;",
    "st.shared.b32 [%r], 1;",
    "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r], {%r};",
    "red.global.add.u32 [%a], 1;",
    "sust.b.1d.b32.trap [%a, {%r}], {%r};",
    "multimem.st.relaxed.sys.global.b32 [%a], %r;",
    "cp.async.bulk.global.shared::cta.bulk_group [%a], [%r], 16;",
)


@pytest.mark.parametrize("arch", [100, 120])
def test_a_kernel_with_any_kind_of_store_is_no_stub(tmp_path, arch):
    def module(target, bodies):
        start = ".reg .b64 %a; .reg .b32 %r; ld.param.u64 %a, [p]; ld.global.b32 %r, [%a];"
        kernels = (
            f".entry k{i}(.param .u64 p) {{ {start} {b} ret; }}" for i, b in enumerate(bodies)
        )
        return fatbin_entry(
            cubin(tmp_path / "k.cubin", f"sm_{target}", *kernels).read_bytes(), target
        )

    bodies = ("st.local.b32 [%a], %r;", *STORES)
    path = tmp_path / "k.fatbin"
    path.write_bytes(fatbin(module(arch, bodies), module(80, STORES[:1] * len(bodies))))
    assert audit("--target", f"sm_{arch}", path).finding("stub-kernel")["symbol"] == "k0"


def test_atomics_are_followed_through_calls_and_pointers():
    rows = audit("--kernels", program("fuzz_seed.so")).of_type("kernel")
    atomics = {row["symbol"]: {form.split(".")[-2] for form in row["atomics"]} for row in rows}
    assert atomics["direct"] == {"exch"}
    assert atomics["indirect"] >= {"exch", "inc", "add"}
    assert atomics["complains"] == set()
