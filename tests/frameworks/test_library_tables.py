"""The stand-ins' tables, constants and structures, against NVIDIA's own headers."""

import re

import pytest
from framework_runs import SITE
from harness import DEPS, ROOT, run
from library_headers import (
    LIBRARIES,
    Row,
    compile_header,
    read_prototypes,
    read_rows,
    row_faults,
)

HEADERS = {
    "cublas": ["cublas_v2.h", "cublasXt.h"],
    "cublaslt": ["cublasLt.h"],
    "cudnn": ["cudnn.h"],
    "cufft": ["cufftXt.h"],
    "curand": ["curand.h"],
    "cusolver": ["cusolverDn.h", "cusolverSp.h", "cusolverSp_LOWLEVEL_PREVIEW.h", "cusolverRf.h"],
    "cusparse": ["cusparse.h"],
    "nccl": ["nccl.h"],
}
# Ours, NVIDIA's, and the members that are used: ours=theirs.
LAYOUTS = [
    ("lt_algorithm", "cublasLtMatmulAlgo_t", "data=data"),
    ("lt_heuristic_result", "cublasLtMatmulHeuristicResult_t", "status=state waves=wavesCount"),
    *(
        ("convolution_result", f"cudnnConvolution{kind}AlgoPerf_t", "memory=memory math=mathType")
        for kind in ("Fwd", "BwdData", "BwdFilter")
    ),
    ("spread_parts", "cudaXtDesc", "count=nGPUs gpus=GPUs data=data sizes=size"),
    ("spread_descriptor", "cudaLibXtDesc", "parts=descriptor format=subFormat"),
    ("nvml_memory", "nvmlMemory_t", "total=total free=free used=used"),
    ("nvml_memory_v2", "nvmlMemory_v2_t", "total=total free=free used=used"),
    ("nvml_pci", "nvmlPciInfo_t", "short_id=busIdLegacy bus=bus product=pciDeviceId id=busId"),
    ("nvml_load", "nvmlUtilization_t", "gpu=gpu memory=memory"),
]


def folders(major):
    """cuDNN's and NCCL's headers are the same for both versions of CUDA."""
    either = [SITE / "nvidia/cudnn/include", SITE / "nvidia/nccl/include"]
    if major == 13:
        return [SITE / "nvidia/cu13/include", DEPS / "cuda13/include", *either]
    include = "targets/x86_64-linux/include"
    if not (DEPS / "cuda12-headers" / include).exists():
        pytest.skip("needs CUDA 12's headers from conda-forge (see scripts/setup)")
    return [DEPS / "cuda12-headers" / include, DEPS / "cuda12" / include, *either]


@pytest.mark.parametrize("major", [12, 13])
@pytest.mark.parametrize("library", HEADERS)
def test_each_row_fits_the_prototypes_that_it_matches(library, major):
    prefix = {"cublaslt": "cublasLt"}.get(library, library)
    rows = read_rows(library)
    faults, used = [], set()
    for name, parameters in read_prototypes(HEADERS[library], folders(major), prefix).items():
        row = next((row for row in rows if row.matches(name)), None)
        if row:
            used.add(row.pattern)
            faults += row_faults(row, name, parameters)
    assert faults == []
    assert len(used) > len(rows) * 3 // 4
    if major == 13:
        assert [row.pattern for row in rows if row.pattern not in used] == []


@pytest.mark.parametrize(
    ("roles", "fault"),
    [
        ("handle _", "has 3 parameters"),
        ("handle _ _", "disagrees on floating point"),
        ("handle real _", "leaves an output unfilled"),
        ("handle real int", "is no pointer to 4 bytes"),
    ],
)
def test_a_wrong_row_is_caught(roles, fault):
    parameters = ["cublasHandle_t handle", "double alpha", "size_t *size"]
    assert fault in row_faults(Row("f", None, roles.split()), "f", parameters)[0]


def test_all_that_pytorch_and_cupy_import_is_in_the_tables():
    files = [*SITE.glob("torch/lib/*.so"), *SITE.glob("cupy*/**/*.so")]
    listed = run("nm", "--dynamic", "--undefined-only", *files).out
    names = set(re.findall(rf"\b(?:{'|'.join(HEADERS)})[A-Z]\w+", listed))
    rows = [row for library in HEADERS for row in read_rows(library)]
    missing = {name for name in names if not any(row.matches(name) for row in rows)}
    assert len(names) > 700
    # cuSPARSELt is another library. The rest serve NCCL's device API and its estimates of time.
    assert {name for name in missing if not name.startswith("cusparseLt")} == {
        "ncclDevCommCreate",
        "ncclDevCommDestroy",
        "ncclGroupSimulateEnd",
    }


def test_constants_and_structures_are_those_of_the_headers():
    text = "".join(path.read_text() for path in LIBRARIES.rglob("constants.def"))
    constants = re.findall(r"^(?:CONSTANT|OUTPUT)\((\w+), (-?\d+)\)$", text, re.M)
    assert len(constants) > 150
    claims = [f"{name} == {value}" for name, value in constants]
    for ours, theirs, members in LAYOUTS:
        claims.append(f"sizeof(ours::{ours}) == sizeof({theirs})")
        for member, their_member in (pair.split("=") for pair in members.split()):
            claims.append(f"offsetof(ours::{ours}, {member}) == offsetof({theirs}, {their_member})")
    layouts = "".join(path.read_text() for path in LIBRARIES.rglob("layouts.h"))
    structures = re.findall(r"^(?:struct \w+|enum) \{[^#}]*\};", layouts, re.M)
    assert len(re.findall(r"^struct", layouts, re.M)) == len({ours for ours, _, _ in LAYOUTS})
    source = f"namespace ours {{ {' '.join(structures)} }}\n"
    source += "".join(f"static_assert({claim});\n" for claim in claims)
    headers = ["cstddef", "nvml.h", *sum(HEADERS.values(), [])]
    compile_header(
        headers,
        [*folders(13), DEPS / "nvml/nvidia/cu13/include", ROOT],
        "-fsyntax-only",
        source=source,
    )


def test_nvml_exports_every_call_of_its_header():
    header = (DEPS / "nvml/nvidia/cu13/include/nvml.h").read_text()
    declared = set(re.findall(r"^nvmlReturn_t DECLDIR (nvml\w+)\(", header, re.M))
    listed = set(re.findall(r"UNMODELLED\((\w+)\)", (LIBRARIES / "nvml/calls.def").read_text()))
    assert len(declared) > 300
    assert declared - listed == set()
