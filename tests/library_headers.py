"""Reads the tables in shim/dryrun/libraries, and the prototypes in NVIDIA's headers."""

import re
from dataclasses import dataclass

from harness import ROOT, run

LIBRARIES = ROOT / "shim/dryrun/libraries"
ROLES = set(re.findall(r'^ROLE\(\w+, "(\w*)"\)', (LIBRARIES / "roles.def").read_text(), re.M))
HANDLE_TYPES = r"\w+Handle_t|curandGenerator_t|ncclComm_t"
SIZES = {"int": 4, "float": 4, "double": 8, "int64_t": 8, "size_t": 8, "cuComplex": 8}
SIZES |= {"cuDoubleComplex": 16, "cusolver_int_t": 4}
REAL_TYPES = ("float", "double", "cuComplex", "cuDoubleComplex")
# The roles that go with a pointer through which the library may write.
WRITING = set("in scratch create new get getstream out outs result results index".split())
WRITING |= set("pivots info position order int size".split())


@dataclass
class Row:
    pattern: str
    model: str | None
    roles: list | None  # None for a function that stays NVIDIA's own

    def matches(self, name):
        """The part of extglob that the tables use."""
        regex = re.sub(r"\?\((\w+)\)", r"(?:\1)?", self.pattern).replace("@(", "(?:")
        return re.fullmatch(regex.replace("*", ".*"), name)


def read_rows(library):
    text = (LIBRARIES / f"{library}.def").read_text()
    found = re.findall(r'^(REAL|CALL|MODEL)\("([^"]+)"(?:, (\w+))?(?:, "([^"]*)")?\)$', text, re.M)
    assert len(found) == len(re.findall(r"^[A-Z]", text, re.M))
    return [
        Row(pattern, model or None, None if kind == "REAL" else roles.split())
        for kind, pattern, model, roles in found
    ]


def compile_header(headers, folders, *flags, source=""):
    text = "".join(f"#include <{header}>\n" for header in headers) + source
    result = run("c++", "-w", "-x", "c++", *(f"-I{f}" for f in folders), *flags, "-", input=text)
    assert result.code == 0, result.err
    return result.out


def read_prototypes(headers, folders, prefix):
    """{function: its parameters}. An overload or a call in an inline function comes later."""
    text = " ".join(compile_header(headers, folders, "-E", "-P").split())
    prototypes = {}
    for name, parameters in re.findall(rf"\b({prefix}\w+) ?\(([^()]*)\) ?;", text):
        listed = [] if parameters.strip() in ("", "void") else parameters.split(",")
        prototypes.setdefault(name, [parameter.strip() for parameter in listed])
    return prototypes


def parameter_fault(word, parameter, has_model):
    """What is wrong with this role for this C parameter, or None."""
    role, value, name = re.fullmatch(r"(\w*)(?:=(\d+))?(?:@(\w+))?", word).groups()
    base = [part for part in re.findall(r"\w+", parameter) if part != "const"][0]
    depth = parameter.count("*") + parameter.count("[")
    writable = depth > 0 and not parameter.startswith("const") and role != "delete"
    checks = {
        "is no role": role not in ROLES,
        "has too long a name": len(name or "") > 15,
        "leaves an output unfilled": writable and role not in WRITING and not (name and has_model),
        "writes to an input": role in WRITING and not writable,
        "disagrees on floating point": (role == "real") != (base in REAL_TYPES and not depth),
        "disagrees on a structure": (role == "struct") != (base == "ncclUniqueId" and not depth),
        "is no handle": role in ("handle", "create", "destroy")
        and not re.fullmatch(HANDLE_TYPES, base),
        "is no stream": role.endswith("stream") and base != "cudaStream_t",
        "is no data type": role == "type" and not base.startswith("cudaDataType"),
        "is no array of pointers": role == "outs" and depth != 2,
        "is no pointer to 4 bytes": role in ("int", "info", "position", "order", "get")
        and (SIZES.get(base, 4) != 4 or depth != 1),
        "is no pointer to 8 bytes": role == "size" and SIZES.get(base) != 8,
        "has the wrong size": role in ("result", "results", "index", "pivots")
        and SIZES.get(base) != (value and int(value)),
    }
    return next((fault for fault, holds in checks.items() if holds), None)


def row_faults(row, name, parameters):
    if row.roles is None:
        takes_handle = any(re.match(r"\w+Handle_t \w", parameter) for parameter in parameters)
        return [f"{name} would get a stand-in's handle"] if takes_handle else []
    if len(row.roles) != len(parameters):
        return [f"{name} has {len(parameters)} parameters, and {len(row.roles)} roles"]
    return [
        f"{name}: {word} for '{parameter}' {fault}"
        for word, parameter in zip(row.roles, parameters, strict=True)
        if (fault := parameter_fault(word, parameter, row.model))
    ]
