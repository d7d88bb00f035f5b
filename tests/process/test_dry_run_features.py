"""Arrays, textures, linking, sharing and the newer kinds of graph node, in a dry run."""

import sys

import pytest
from harness import DEPS, dry_run, program

ARRAYS = ["standin_arrays13", "standin_arrays12"]

# maxTexture1D to maxSurfaceCubemapLayered, as CUDA 12's cudaDeviceProp gave them on an H200.
H200_LIMITS = """
131072 32768 268435456 131072 65536 32768 32768 131072 65000 2097120 32768 32768 16384 16384
16384 8192 8192 32768 32768 32768 2048 32768 32768 2048 32768 2046 32768 131072 65536 16384
16384 16384 32768 2048 32768 32768 2048 32768 32768 2046
"""


def assert_as_stated(result):
    lines = result.out.splitlines()
    assert [line for line in lines if "WRONG" in line] == []
    assert (result.code, lines[-1]) == (0, "done") and len(lines) > 3, result.err
    assert result.of_type("trouble") == []


def shown(result):
    return [line.split(" = ")[1] for line in result.out.splitlines() if " = " in line]


def rules(result):
    return [finding["rule"] for finding in result.errors if finding["count"] == 1]


@pytest.mark.parametrize("part", ["shapes", "copies", "objects"])
@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_answer_as_a_gpu_does(name, part):
    result = dry_run("h200", program(name), part)
    assert_as_stated(result)
    # These parts also make arrays, a copy and a surface that are not valid, on purpose.
    assert rules(result) == ["texture-limit" if part == "shapes" else "unexplained-failure"]


@pytest.mark.parametrize("name", ARRAYS)
def test_each_texture_limit_from_both_sides(name):
    result = dry_run("h200", program(name), "limits")
    assert_as_stated(result)
    assert rules(result) == ["texture-limit"] * 3
    assert [finding["api"] for finding in result.errors if finding["count"] == 1] == [
        "cudaMalloc3DArray",
        "cudaMallocMipmappedArray",
        "cudaCreateTextureObject",
    ]
    assert (result.errors[0]["actual"], result.errors[0]["limit"]) == (131073, 131072)
    assert not result.findings("unchecked")
    other = dry_run("l4", program(name), "limits")
    assert "widest linear texture" in other.finding("unchecked")["message"]


@pytest.mark.parametrize("name", ARRAYS)
def test_the_properties_are_those_of_a_real_h200(name):
    limits = H200_LIMITS.split()
    if name.endswith("13"):
        del limits[2]  # maxTexture1DLinear
    assert shown(dry_run("h200", program(name), "properties")) == limits


def test_the_limits_follow_the_device():
    tall = program("standin_arrays12"), "tall"
    assert shown(dry_run("t4", *tall)) == ["0"]
    refused = dry_run("sm_52", *tall)
    assert (shown(refused), refused.finding("texture-limit")["limit"]) == (["1"], 4096)
    target = dry_run("t4", *tall, flags=["--target", "sm_52"])
    assert (shown(target), target.finding("texture-limit")["role"]) == (["0"], "target")


@pytest.mark.parametrize(
    ("setting", "status"),
    [("", "0"), ("texture_3d_size = 4096", "1"), ("texture_3d_size = unknown", "0")],
)
def test_a_profile_may_set_a_limit_or_leave_the_keys_out(tmp_path, setting, status):
    lines = ["[device]", "format = 1", "compute_capability = 7.5", "total_memory = 8GiB", setting]
    (tmp_path / "gpu.ini").write_text("\n".join(lines))
    result = dry_run(tmp_path / "gpu.ini", program("standin_arrays13"), "tall")
    assert shown(result) == [status]
    assert len(result.findings("unchecked")) == (setting == "texture_3d_size = unknown")


def test_an_array_takes_device_memory():
    result = dry_run("t4", program("standin_arrays13"), "huge")
    assert (shown(result), result.finding("alloc-too-large")["actual"]) == (["2"], 1 << 42)


@pytest.mark.parametrize(
    "part", ["conditional", "graph_memory", "user_objects", "values", "linker", "sharing"]
)
def test_features_answer_as_a_gpu_does(part):
    result = dry_run("h200", program("standin_features"), part)
    assert_as_stated(result)
    on_purpose = {"linker": ["launch-bounds"], "conditional": ["unexplained-failure"]}
    assert rules(result) == on_purpose.get(part, [])


@pytest.mark.parametrize("device", ["t4", "h100"])
def test_the_linker_takes_object_files(device):
    objects = program("caller.o"), program("callee.o")
    result = dry_run(device, program("standin_features"), "link_files", *objects)
    if device == "h100":
        assert_as_stated(result)
        assert (rules(result), result.summary["launches"]) == ([], 1)
    else:
        # Here both give machine code with kernels, which cannot be joined without a linker.
        assert "JIT link" in result.summary["unchecked"][0]


@pytest.mark.parametrize("device", ["t4", "h100", "rtx5090"])
def test_relocatable_code_runs_from_its_ptx(device):
    result = dry_run(device, program("relocatable_callee"), flags=["--target", "a100"])
    assert (result.out, rules(result), result.of_type("trouble")) == ("cudaSuccess 40\n", [], [])
    assert rules(dry_run(device, program("relocatable_callee"), "65")) == ["launch-bounds"]


def test_relocatable_code_needs_ptx_in_every_file():
    assert dry_run("t4", program("relocatable_callee_sass")).out == "cudaSuccess 40\n"
    assert set(rules(dry_run("h100", program("relocatable_callee_sass")))) == {"no-kernel-image"}


def test_nvrtc_is_not_taken_for_a_static_runtime():
    library = DEPS / "cuda13/lib/libnvrtc.so.13"
    if not library.exists():
        pytest.skip(f"{library} is not installed")
    script = """
import sys
from ctypes import *
nvrtc, source = CDLL(sys.argv[1]), c_void_p()
CDLL("libcuda.so.1").cuInit(0)
nvrtc.nvrtcCreateProgram(byref(source), b"__global__ void k() {}", b"k.cu", 0, None, None)
print(nvrtc.nvrtcCompileProgram(source, 1, byref(c_char_p(b"-arch=sm_90"))))
"""
    result = dry_run("h100", sys.executable, "-c", script, library)
    assert (result.out, result.summary["unchecked"]) == ("0\n", [])
