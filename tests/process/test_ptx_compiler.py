"""In a dry run, PTX gets its numbers from NVIDIA's compilers."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from compilers import (
    KERNELS,
    PTXAS,
    counting,
    described,
    nvjitlink,
    old_ptxas,
    usage_by_ptxas,
    usage_in,
)
from harness import DEPS, ROOT, cuvet, dry_run, program, run

SOURCE = ROOT / "tests/programs/ptx_kernels.cu"

# Loads a PTX file, with CU_JIT_MAX_REGISTERS if that is not 0, and prints a kernel's registers.
LOAD = """
import ctypes as c, os, signal, sys
cuda, context, module, kernel = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_void_p(), c.c_void_p()
signal.signal(signal.SIGCHLD, lambda *_: print("SIGCHLD"))
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0), cuda.cuCtxSetCurrent(context)
text, cap, count = open(sys.argv[1], "rb").read(), int(sys.argv[3]), c.c_int()
options = (1 if cap else 0), (c.c_int * 1)(0), (c.c_void_p * 1)(cap)
if sys.argv[4:] == ["link"]:
    link, linked = c.c_void_p(), c.c_void_p()
    assert not cuda.cuLinkCreate_v2(*options, c.byref(link))
    assert not cuda.cuLinkAddData_v2(link, 1, text, c.c_size_t(len(text)), b"", 0, None, None)
    assert not cuda.cuLinkComplete(link, c.byref(linked), None)
    assert not cuda.cuModuleLoadData(c.byref(module), linked)
else:
    assert not cuda.cuModuleLoadDataEx(c.byref(module), text, *options)
assert not cuda.cuModuleGetFunction(c.byref(kernel), module, sys.argv[2].encode())
before = os.listdir("/proc/self/fd")
assert not cuda.cuFuncGetAttribute(c.byref(count), 4, kernel)
assert os.listdir("/proc/self/fd") == before and "JitLink" not in open("/proc/self/maps").read()
try:
    print("a child:", os.waitpid(-1, os.WNOHANG))
except ChildProcessError:
    print(count.value)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/cuvet/ptx-usage-1"


def kernels(device, *steps, compiler=PTXAS, name="ptx_kernels", **options):
    flags = ("--ptx-compiler", compiler) if compiler else ()
    return dry_run(device, program(name), *steps, flags=flags, **options)


def load(device, ptx, kernel, cap=0, *more, compiler=PTXAS):
    flags = ("--ptx-compiler", compiler)
    return dry_run(device, sys.executable, "-c", LOAD, ptx, kernel, cap, *more, flags=flags)


def usage(result):
    return {name: numbers[:3] for name, numbers in described(result).items()}


@pytest.mark.parametrize(("device", "arch"), [("l4", 89), ("h100", 90), ("rtx5090", 120)])
def test_the_numbers_are_those_of_ptxas_on_the_whole_module(device, arch):
    result = kernels(device, *KERNELS)
    assert usage(result) == usage_by_ptxas(program("ptx_kernels.ptx"), arch)
    assert result.summary["unchecked"] == []


def test_nvjitlink_agrees_with_ptxas_on_kernels_that_call_nothing():
    names = ("light", "heavy", "bounded", "tiled", "stacked")
    whole = usage_by_ptxas(program("ptx_kernels.ptx"), 90)
    assert usage(kernels("h100", *names, compiler=nvjitlink())) == {n: whole[n] for n in names}


def test_the_bounds_of_another_caller_do_not_hide_a_kernels_registers():
    result = kernels("l4", "calling:1024", "bounded_calling:1024", compiler=nvjitlink())
    assert result.out == "calling 701\nbounded_calling 0\n"


def test_a_launch_over_the_register_limit_is_refused():
    result = kernels("l4", "heavy:256", "heavy:288", "bounded:1024", "heavy", compiler=None)
    assert result.out.splitlines()[:3] == ["heavy 0", "heavy 701", "bounded 0"]
    assert described(result)["heavy"][3:] == (256, 1)
    finding = result.finding("registers")
    assert "288 threads of 255 registers" in finding["message"] and "estimate" in finding["message"]
    assert result.findings("unchecked") == []


def test_machine_code_is_no_estimate_and_needs_no_compiler(tmp_path):
    compiler, runs = counting(tmp_path)
    result = kernels("t4", "heavy:1024", compiler=compiler)
    assert "estimate" not in result.finding("registers")["message"] and runs() == 0


def test_static_shared_memory_counts_against_the_limit():
    result = kernels("l4", "tiled:32:7104", "tiled:32:7105")
    assert result.out == "tiled 0\ntiled 1\n"
    assert "42048 static" in result.finding("shared-memory-opt-in")["message"]


def test_the_options_that_nvcc_stored_apply():
    result = kernels("l4", "heavy:1024", "heavy", name="ptx_kernels_capped")
    capped = usage_by_ptxas(program("ptx_kernels.ptx"), 89, "-maxrregcount=64")
    assert usage(result) == {"heavy": capped["heavy"]} and result.errors == []


def test_the_options_of_a_load_apply_and_the_program_sees_no_compiler():
    assert load("l4", program("ptx_kernels.ptx"), "heavy").out == "255\n"
    assert load("l4", program("ptx_kernels.ptx"), "heavy", 48).out == "48\n"
    linked = load("l4", program("ptx_kernels.ptx"), "heavy", 56, "link", compiler=nvjitlink())
    assert linked.out == "56\n"


def test_relocatable_code_is_linked(tmp_path):
    linked = tmp_path / "linked"
    flags = ("-rdc=true", "-gencode=arch=compute_75,code=sm_89", f"-L{DEPS}/cuda13/lib")
    assert run(DEPS / "cuda13/bin/nvcc", *flags, SOURCE, "-o", linked).code == 0
    names = ("heavy", "calling", "dividing")
    result = kernels("l4", *names, name="ptx_kernels_rdc", compiler=nvjitlink())
    assert usage(result) == {name: usage_in(linked)[name] for name in names}
    (why,) = kernels("l4", "heavy:32", name="ptx_kernels_rdc").summary["unchecked"]
    assert "needs nvJitLink" in why


def test_a_debug_build_is_compiled_whole():
    ptx = program("atomic_cases_debug.ptx")
    name, (registers, _, _) = min(usage_by_ptxas(ptx, 90).items(), key=lambda row: row[0][0] == "_")
    assert load("h100", ptx, name).out == f"{registers}\n"


def test_off_leaves_ptx_unchecked_and_says_no_more():
    result = kernels("l4", "heavy:1024", compiler="OFF")
    assert result.out == "heavy 0\n" and result.summary["unchecked"] == []
    assert "only PTX" in result.finding("unchecked")["message"]


def test_a_missing_compiler_is_mentioned_once(tmp_path):
    result = kernels("l4", "heavy:1024", "light:32", compiler=tmp_path)
    (why,) = result.summary["unchecked"]
    assert "pip install 'cuvet[ptx]'" in why and len(result.findings("unchecked")) == 2


def test_a_path_that_is_not_there_is_refused():
    result = cuvet("run", "--ptx-compiler", "/no/ptxas", "--", "true")
    assert result.code != 0 and "cannot read /no/ptxas" in result.err


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("ptxas", "#!/bin/sh\nkill -KILL $$", "signal 9"),
        ("ptxas", "#!/bin/sh\necho words", "cannot compile it for sm_89"),
        ("ptxas", "no program", "could not be started"),
        ("libnvJitLink.so.13", "no library", "too short"),
    ],
)
def test_a_broken_compiler_does_no_harm(tmp_path, name, text, reason):
    (tmp_path / name).write_text(text)
    (tmp_path / name).chmod(0o755)
    result = kernels("l4", "heavy:32", "light:32", compiler=tmp_path / name)
    (why,) = result.summary["unchecked"]
    assert reason in why and (result.code, result.out) == (0, "heavy 0\nlight 0\n")


def test_a_compiler_too_old_for_the_ptx():
    (why,) = kernels("l4", "heavy:32", "light:32", compiler=old_ptxas()).summary["unchecked"]
    assert "Unsupported .version 9.0" in why


@pytest.mark.parametrize("find", [lambda: PTXAS, nvjitlink], ids=["ptxas", "nvjitlink"])
def test_a_compiler_too_new_for_the_device(tmp_path, find):
    ptx = tmp_path / "old.ptx"
    ptx.write_text(".version 7.0\n.target sm_60\n.address_size 64\n.entry empty() { ret; }\n")
    (why,) = load("v100", ptx, "empty", compiler=find()).summary["unchecked"]
    assert "cannot compile it for sm_70" in why and why.count("_70") == 2


def test_a_python_environment_is_searched_and_each_compiler_has_its_turn(tmp_path):
    packages = tmp_path / "my [env]/lib/python3.12/site-packages"
    for folder in ("nvidia/cu13/bin", "triton/backends/nvidia/bin"):
        (packages / folder).mkdir(parents=True)
    (packages / "nvidia/cu13/bin/ptxas").symlink_to(shutil.which("false"))
    compiler, runs = counting(tmp_path)
    (packages / "triton/backends/nvidia/bin/ptxas").symlink_to(compiler)
    result = kernels("l4", "heavy:1024", compiler=tmp_path / "my [env]")
    assert (result.out, runs(), result.summary["unchecked"]) == ("heavy 701\n", 1, [])


def test_a_folder_that_anyone_can_write_is_not_searched(tmp_path):
    _, runs = counting(tmp_path)
    tmp_path.chmod(0o1777)
    assert kernels("l4", "heavy:1024", compiler=tmp_path).out == "heavy 0\n" and runs() == 0


def test_only_what_is_used_is_compiled_and_only_once(tmp_path, cache):
    compiler, runs = counting(tmp_path)
    first = kernels("l4", "heavy:32", "heavy:64", "heavy", "light", compiler=compiler)
    assert runs() == 2
    assert usage(kernels("l4", "heavy", "light", compiler=compiler)) == usage(first)
    assert runs() == 2
    assert (cache.stat().st_mode & 0o777, cache.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    kernels("h100", "heavy", compiler=compiler)
    kernels("l4", "heavy", compiler=compiler, name="ptx_kernels_capped")
    counting(tmp_path, before=": another version")
    kernels("l4", "heavy", compiler=compiler)
    assert runs() == 5


def test_a_damaged_or_shared_cache_is_not_believed(tmp_path, cache):
    compiler, runs = counting(tmp_path)
    right = usage(kernels("l4", "heavy", compiler=compiler))
    stored = cache.read_bytes()
    for count, damaged in enumerate((stored[:-32] + b"\x20" + stored[-31:], stored[:-9]), 2):
        cache.write_bytes(damaged)
        assert (usage(kernels("l4", "heavy", compiler=compiler)), runs()) == (right, count)
        assert cache.read_bytes() == stored
    cache.chmod(0o666)
    assert (usage(kernels("l4", "heavy", compiler=compiler)), runs()) == (right, 4)


def test_no_cache_is_needed():
    result = kernels("l4", "heavy:1024", env={"XDG_CACHE_HOME": "/proc/none"})
    assert (result.out, result.summary["unchecked"]) == ("heavy 701\n", [])


def test_processes_share_the_cache_as_they_write(tmp_path):
    compiler, runs = counting(tmp_path)
    names = ("light", "tiled", "stacked")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: kernels("l4", *names, compiler=compiler), range(4)))
    before = runs()
    last = usage(kernels("l4", *names, compiler=compiler))
    assert [usage(result) for result in results] == [last] * 4 and runs() == before
