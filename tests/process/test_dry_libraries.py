"""The stand-ins of NVIDIA's libraries, as programs reach them through the real libraries' files."""

import sys

import pytest
from framework_runs import troubles
from harness import DEPS, cuvet, dry_run, run

FOLDER = next(
    (
        folder
        for folder in (DEPS / "cuda13/lib", DEPS / "wheels/lib")
        if any(folder.glob("libnccl*"))
    ),
    DEPS,
)
CUBLAS = FOLDER / "libcublas.so.13"
BF16, FP8, FP4 = 14, 28, 33
NOT_SUPPORTED = 15

PRELUDE = """
from ctypes import *
cuda = CDLL("libcudart.so.13")
def new(call, *arguments, kind=c_void_p):
    value = kind()
    assert call(byref(value), *arguments) == 0
    return value
def ints(*values):
    return (c_int * len(values))(*values)
def upload(*values):
    memory = new(cuda.cudaMalloc, c_size_t(4 * len(values)))
    cuda.cudaMemcpy(memory, ints(*values), c_size_t(4 * len(values)), 1)
    return memory
def download(memory, count):
    values = ints(*[-1] * count)
    cuda.cudaMemcpy(values, memory, c_size_t(4 * count), 2)
    return list(values)
"""
BLAS = """
blas = CDLL("libcublas.so.13")
handle, x, one = new(blas.cublasCreate_v2), upload(1, 2, 3, 4), byref(c_float(1))
def gemm(kind):
    operand = x, kind, 1
    return blas.cublasGemmEx(handle, 0, 0, 1, 1, 1, one, *operand, *operand, one, x, 0, 1, 68, -1)
"""


def python(devices, script, env=None, **options):
    env = {"LD_LIBRARY_PATH": FOLDER, "PYTHONPATH": DEPS / "nvml", **(env or {})}
    result = dry_run(devices, sys.executable, "-c", PRELUDE + script, env=env, **options)
    assert result.code == 0, result.err
    return result


@pytest.mark.parametrize("linking", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-no-pie"])
def test_a_linked_program_reaches_the_stand_ins_even_from_a_constructor(tmp_path, linking):
    source = """
        int cublasCreate_v2(void **), cublasDestroy_v2(void *);
        static int (*volatile destroy)(void *) = cublasDestroy_v2, status = -1;
        static void *handle;
        __attribute__((constructor)) static void start(void) { status = cublasCreate_v2(&handle); }
        int main(void) { return status || destroy(handle); }
    """
    flags = [linking, f"-Wl,-rpath,{FOLDER},--disable-new-dtags", "-o", tmp_path / "app"]
    assert run("cc", "-x", "c", "-", "-x", "none", CUBLAS, *flags, input=source).code == 0
    result = dry_run("t4", tmp_path / "app")
    assert (result.code, troubles(result), result.summary["allocations"]) == (0, [], 1)


def test_a_library_is_found_by_path_under_a_wheels_name_and_after_dlclose(tmp_path):
    renamed = tmp_path / "libcurand-1a2b3c.so.10"
    renamed.symlink_to(FOLDER / "libcurand.so.10")
    script = f"""
import _ctypes
for _ in range(400):
    rand = CDLL("{renamed}")
    assert rand.curandGenerate(new(rand.curandCreateGenerator, 100), upload(0), c_size_t(1)) == 0
    _ctypes.dlclose(rand._handle)
"""
    assert troubles(python("t4", script)) == []


def test_a_program_without_the_libraries_does_not_load_their_stand_ins():
    script = "print('cuvet_libraries' in open('/proc/self/maps').read())\n"
    script += "print(hasattr(CDLL(None), 'cublasCreate_v2'))"
    assert python("t4", script).out.split() == ["False", "False"]
    assert python("t4", BLAS + script).out.split() == ["True", "False"]


def test_outputs_are_filled_and_the_summary_says_what_was_not_judged():
    script = """
total, index, mode, stream = c_float(9), c_int(9), c_int(9), c_void_p(9)
blas.cublasSasum_v2(handle, 4, x, 1, byref(total))
blas.cublasIsamax_v2(handle, 4, x, 1, byref(index))
blas.cublasSetMathMode(handle, 3), blas.cublasGetMathMode(handle, byref(mode))
blas.cublasGetStream_v2(handle, byref(stream))
info, pivots = upload(7, 7, 7), upload(7, 7, 7, 7)
blas.cublasSgetrfBatched(handle, 2, (c_void_p * 2)(x, x), 2, pivots, info, 2)
print(total.value, index.value, mode.value, stream.value, *download(info, 3), gemm(0))
print(*download(pivots, 4), blas.cublasSscal_v2(None, 4, one, x, 1))
"""
    result = python("t4", BLAS + script)
    assert result.out.split() == "0.0 1 3 None 0 0 7 0 1 2 1 2 1".split()
    assert "cuBLAS was a stand-in: its own launches were not judged" in result.summary["unchecked"]


def test_versions_are_those_of_the_real_library():
    real = f"from ctypes import *; print(CDLL('{FOLDER}/libcublasLt.so.13').cublasLtGetVersion())"
    script = "print(new(lambda place: blas.cublasGetVersion_v2(handle, place), kind=c_int).value)"
    assert python("t4", BLAS + script).out == run(sys.executable, "-c", real).out


def test_copies_are_real_and_keep_their_strides():
    script = """
blas.cublasSetVector(2, 4, ints(8, 9), 1, x, 2)
back = ints(0, 0, 0, 0, 0, 0)
blas.cublasGetMatrix(2, 2, 4, x, 2, back, 3)
print(*back)
"""
    assert python("t4", BLAS + script).out.split() == "8 2 0 9 4 0".split()


def test_a_call_with_no_model_fails_and_is_named_once():
    result = python("t4", BLAS + "print(*(blas.cublasXtMaxBoards(ints(0)) for _ in range(3)))")
    assert result.out.split() == [str(NOT_SUPPORTED)] * 3
    [message] = troubles(result)
    assert message.startswith("cublasXtMaxBoards is not modelled")


@pytest.mark.parametrize(
    ("device", "kind", "needs"),
    [("a100", FP8, 89), ("l4", FP8, None), ("h100", FP4, 100), ("rtx5090", FP4, None)],
)
def test_a_type_that_the_device_lacks_is_refused(device, kind, needs):
    script = f"""
lt = CDLL("libcublasLt.so.13")
a, c = (new(lt.cublasLtMatrixLayoutCreate, t, *[c_long(64)] * 3) for t in ({kind}, {BF16}))
operation, wishes = new(lt.cublasLtMatmulDescCreate, 68, 0), new(lt.cublasLtMatmulPreferenceCreate)
found = create_string_buffer(96)
print(lt.cublasLtMatmulAlgoGetHeuristic(
    new(lt.cublasLtCreate), operation, a, a, c, c, wishes, 1, found, ints(0)))
"""
    result = python(device, script)
    assert int(result.out) == (NOT_SUPPORTED if needs else 0)
    found = [(error["rule"], error["api"], error["limit"]) for error in result.errors]
    assert found == [("type-unsupported", "cublasLtMatmulAlgoGetHeuristic", needs)][: bool(needs)]


def test_a_slow_type_runs_and_is_only_advice():
    script = BLAS + f"assert gemm({BF16}) == 0"
    assert python("t4", script).findings() == []
    assert "bf16" in python("t4", script, flags=["--advice"]).finding("slow-type")["message"]
    assert python("a100", script, flags=["--advice"]).findings("slow-type") == []


def test_the_real_library_must_have_code_for_the_device():
    result = python("v100", "print(CDLL('libcublas.so.13').cublasCreate_v2(byref(c_void_p())))")
    assert int(result.out) == 8  # CUBLAS_STATUS_ARCH_MISMATCH
    finding = result.finding("no-kernel-image")
    assert finding["object"].endswith("libcublas.so.13")
    assert "sm_70" in finding["fix"]


def test_a_captured_call_leaves_a_node():
    script = """
stream, graph, nodes = new(cuda.cudaStreamCreate), c_void_p(), c_size_t()
blas.cublasSetStream_v2(handle, stream)
cuda.cudaStreamBeginCapture(stream, 0)
print(gemm(0), gemm(0), cuda.cudaStreamEndCapture(stream, byref(graph)))
cuda.cudaGraphGetNodes(graph, None, byref(nodes))
print(nodes.value)
"""
    assert python("t4", BLAS + script).out.split() == ["0", "0", "0", "2"]


def test_curands_generators_for_the_host_still_compute():
    script = f"""
rand, values = CDLL("{FOLDER}/libcurand.so.10"), ints(0, 0)
rand.curandGenerate(new(rand.curandCreateGeneratorHost, 100), values, c_size_t(2))
print(*values)
"""
    real = run(sys.executable, "-c", PRELUDE.replace('CDLL("libcudart.so.13")', "None") + script)
    assert python("t4", script).out == real.out != "0 0\n"


def test_nccl_carries_small_messages_between_ranks_and_leaves_no_file(tmp_path):
    script = """
nccl, comms = CDLL("libnccl.so.2"), (c_void_p * 2)()
assert nccl.ncclCommInitAll(comms, 2, None) == 0
ranks, two = [c_void_p(comm) for comm in comms], c_size_t(2)
def both(call):
    sent, got = [upload(1, 2, 3, 4), upload(5, 6, 7, 8)], [upload(0, 0, 0, 0) for _ in ranks]
    nccl.ncclGroupStart()
    for rank, comm in enumerate(ranks):
        assert call(rank, sent[rank], got[rank], comm) == 0
    nccl.ncclGroupEnd()
    print(*("".join(map(str, download(memory, 4))) for memory in got))
both(lambda rank, s, g, comm: nccl.ncclBroadcast(s, g, two, 2, 1, comm, None))
both(lambda rank, s, g, comm: nccl.ncclAllGather(s, g, two, 2, comm, None))
both(lambda rank, s, g, comm: nccl.ncclAlltoAll(s, g, two, 2, comm, None))
both(lambda rank, s, g, comm: nccl.ncclGather(s, g, two, 2, 0, comm, None))
both(lambda rank, s, g, comm: nccl.ncclScatter(s, g, two, 2, 0, comm, None))
both(lambda rank, s, g, comm: nccl.ncclRecv(g, two, 2, 1 - rank, comm, None)
     or nccl.ncclSend(s, two, 2, 1 - rank, comm, None))
both(lambda rank, s, g, comm: nccl.ncclAllReduce(s, g, two, 2, 0, comm, None))
"""
    result = python("a100,a100", script, env={"TMPDIR": tmp_path})
    assert result.out.splitlines() == [
        *("5600 5600", "1256 1256", "1256 3478", "1256 0000", "1200 3400", "5600 1200"),
        "0000 0000",
    ]
    assert (troubles(result), list(tmp_path.iterdir())) == ([], [])


def test_ranks_that_disagree_on_a_size_are_told_at_once():
    script = """
nccl, comms, x = CDLL("libnccl.so.2"), (c_void_p * 2)(), upload(1, 2)
nccl.ncclCommInitAll(comms, 2, None)
for comm, count in zip(comms, (2, 0)):
    nccl.ncclBroadcast(x, x, c_size_t(count), 2, 0, c_void_p(comm), None)
"""
    (message,) = troubles(python("a100,a100", script, timeout=30))
    assert message.startswith("the ranks disagree on the size of an NCCL message")


def test_nvml_lists_hidden_devices_and_agrees_with_cuda():
    script = """
import os, pynvml as ml
ml.nvmlInit()
cards = [ml.nvmlDeviceGetHandleByIndex(i) for i in range(ml.nvmlDeviceGetCount())]
print(*map(ml.nvmlDeviceGetName, cards), ml.nvmlSystemGetDriverVersion()[:3])
os.environ["CUDA_VISIBLE_DEVICES"] = "1"
upload(*range(1 << 18))
bus = create_string_buffer(32)
cuda.cudaDeviceGetPCIBusId(bus, 32, 0)
print(ml.nvmlDeviceGetIndex(ml.nvmlDeviceGetHandleByPciBusId(bus.value)))
print(ml.nvmlDeviceGetIndex(ml.nvmlDeviceGetHandleByUUID(ml.nvmlDeviceGetUUID(cards[1]))))
print(*(ml.nvmlDeviceGetMemoryInfo(card).used >= 1 << 20 for card in cards))
try:
    ml.nvmlDeviceGetSerial(cards[0])
except ml.NVMLError_NotSupported:
    print("unsupported")
"""
    result = python("t4,l4", script)
    assert result.out.split() == "T4 L4 580 1 1 False True unsupported".split()
    assert [message.split()[0] for message in troubles(result)] == ["nvmlDeviceGetSerial"]


def test_a_dry_run_names_its_devices_and_keeps_its_own_caches(tmp_path):
    names = ["CUVET_DRY_RUN", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"]
    env = {"XDG_CACHE_HOME": tmp_path, "TRITON_CACHE_DIR": "/mine"}
    assert dry_run("T4,l4@535", "printenv", *names, env=env).out.split() == [
        "t4,l4@535",
        *(f"{tmp_path}/cuvet/{name}" for name in ("triton", "inductor", "cupy")),
    ]
    assert cuvet("run", "--", "printenv", *names, env=env).out.split() == ["/mine"]
