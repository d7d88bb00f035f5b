"""The stand-in driver and runtimes, alone and beneath the shim."""

import ctypes
import re
import sys

import pytest
from harness import BUILD, dry_run, program, run

STANDINS = BUILD / "lib/cuvet"
RUNTIMES = ["standin_runtime13", "standin_runtime12", "standin_per_thread"]
RUNTIME_PARTS = ["device", "launches", "memory", "streams", "graphs", "threads"]


def alone(devices, *command, **env):
    preload = " ".join(str(path) for path in sorted(STANDINS.glob("lib*.so.*")))
    return run(*command, env={"LD_PRELOAD": preload, "CUVET_OPTIONS": f"dry-run={devices}", **env})


def assert_as_stated(result):
    lines = result.out.splitlines()
    assert [line for line in lines if "WRONG" in line] == []
    assert (result.code, lines[-1]) == (0, "done"), result.err


def shown(result):
    return dict(line.split(" = ") for line in result.out.splitlines() if re.match(r"\S+ = ", line))


def exports(path):
    lines = run("nm", "--dynamic", "--defined-only", path).out.splitlines()
    return {line.split()[-1] for line in lines}


def ask_driver(devices, script):
    """Runs Python with the driver as `cu`, a context on device 0, and `out(call, ...)`."""
    prelude = """
from ctypes import *
cu = CDLL("libcuda.so.1")
def out(call, *arguments, kind=c_int):
    value = kind()
    assert call(byref(value), *arguments) == 0
    return value.value
cu.cuInit(0)
out(cu.cuCtxCreate_v2, 0, 0, kind=c_void_p)
"""
    result = alone(devices, sys.executable, "-c", prelude + script)
    assert result.code == 0, result.err
    return result.out.split()


@pytest.mark.parametrize("part", RUNTIME_PARTS)
@pytest.mark.parametrize("name", RUNTIMES)
def test_runtime_api(name, part):
    result = alone("h100,h200", program(name), part)
    assert_as_stated(result)
    assert len(result.out.splitlines()) > 1
    assert result.err == ""


@pytest.mark.parametrize("part", ["contexts", "code", "mappings", "large", "churn"])
def test_driver_api(part):
    result = alone("h100", program("standin_driver_api"), part)
    assert_as_stated(result)
    assert len(result.out.splitlines()) > 4
    assert result.err == ""


@pytest.mark.parametrize(
    ("name", "parts"),
    [*[(name, RUNTIME_PARTS) for name in RUNTIMES], ("standin_driver_api", ["code", "mappings"])],
)
def test_the_shim_changes_no_answer(name, parts):
    vetted = dry_run("h100", program(name), *parts)
    assert_as_stated(vetted)
    assert vetted.out == alone("h100", program(name), *parts).out


@pytest.mark.parametrize("name", RUNTIMES[:2])
def test_queries_answer_from_the_profile(name):
    values = shown(alone("t4", program(name), "device"))
    assert values["name"] == "T4"
    assert values["p.multiProcessorCount"] == "40"
    assert values["p.totalGlobalMem"] == "15835660288"
    assert values["p.sharedMemPerBlockOptin"] == "65536"
    assert values["p.maxThreadsPerMultiProcessor"] == "1024"
    assert values["p.clusterLaunch"] == "0"


def test_a_placeholder_answers_queries_and_refuses_nothing():
    script = """
print(out(cu.cuDeviceGetAttribute, 16, 0), out(cu.cuDeviceTotalMem_v2, 0, kind=c_size_t))
print(cu.cuMemAlloc_v2(byref(c_void_p()), c_size_t(20 << 30)))
ptx = b".version 7.0\\n.target sm_52\\n.address_size 64\\n.entry k() { ret; }"
module = c_void_p(out(cu.cuModuleLoadData, ptx, kind=c_void_p))
function = c_void_p(out(cu.cuModuleGetFunction, module, b"k", kind=c_void_p))
print(out(cu.cuFuncGetAttribute, 4, function))
"""
    assert ask_driver("sm_86 ptx-compiler=off", script) == ["16", str(16 << 30), "0", "32"]


def test_peers_need_the_same_architecture():
    script = "print(*(out(cu.cuDeviceCanAccessPeer, 0, peer) for peer in range(3)))"
    assert ask_driver("h100,h200,t4", script) == ["0", "1", "0"]


@pytest.mark.parametrize(("device", "status"), [("orin", "101"), ("h100", "0")])
def test_prefetch_needs_concurrent_managed_access(device, status):
    script = """
memory = c_void_p(out(cu.cuMemAllocManaged, c_size_t(64), 1, kind=c_void_p))
print(cu.cuMemPrefetchAsync(memory, c_size_t(64), 0, None))
"""
    assert ask_driver(device, script) == [status]


@pytest.mark.parametrize("name", RUNTIMES[:2])
@pytest.mark.parametrize(
    ("devices", "env", "answers"),
    [
        ("t4,h100,t4", {}, ["cudaSuccess", "no kernel image", "no error", "no kernel image"]),
        ("t4,h100", {"CUDA_VISIBLE_DEVICES": "1,7,0"}, ["cudaSuccess", "no error"]),
        ("h100", {"CUDA_VISIBLE_DEVICES": "GPU-0a1b"}, ["cudaSuccess", "no error"]),
        ("h100", {"CUDA_VISIBLE_DEVICES": ""}, ["cudaErrorNoDevice"]),
        ("v100@470", {}, ["cudaErrorInsufficientDriver"]),
    ],
)
def test_each_device_answers_for_itself(name, devices, env, answers):
    lines = alone(devices, program(name), "each", **env).out.splitlines()
    assert [line.split(" is ")[0] for line in lines] == [*answers, "done"]


def test_a_driver_serves_its_own_major_version_and_older():
    assert "InsufficientDriver" in alone("h100@535", program("standin_runtime13"), "each").out
    assert_as_stated(alone("h100@535", program("standin_runtime12"), *RUNTIME_PARTS))


def test_a_call_without_a_model_is_named_once():
    result = alone("h100", program("standin_driver_api"), "unmodelled")
    assert_as_stated(result)
    assert result.err.count("cuGraphicsUnregisterResource is not modelled") == 1
    assert "--target" in result.err


def real_runtime(major):
    program(f"standin_runtime{major}")
    return BUILD / f"programs/lib/libcudart.so.{major}"


@pytest.mark.parametrize("major", [12, 13])
def test_every_export_of_the_real_runtime_is_there(major):
    real = exports(real_runtime(major))
    assert len(real) > 400
    assert real - exports(STANDINS / f"libcudart.so.{major}") == set()


def test_errors_read_as_the_real_runtime_words_them():
    def words(library, call, status):
        function = getattr(library, call)
        function.restype = ctypes.c_char_p
        return function(status).decode()

    real, ours = ctypes.CDLL(real_runtime(13)), ctypes.CDLL(STANDINS / "libcudart.so.13")
    for status in range(1000):
        name = words(real, "cudaGetErrorName", status)
        assert words(ours, "cudaGetErrorName", status) == name
        text = words(real, "cudaGetErrorString", status)
        assert words(ours, "cudaGetErrorString", status) in (text, name)
