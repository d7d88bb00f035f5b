"""Builds inputs for `cuvet audit`, runs it, and asks NVIDIA's tools for a second opinion."""

import io
import re
import shutil
import struct
import subprocess
import zipfile

from harness import DEPS, cuvet, parse_log, program

ZSTD = 0x8000


def tool(name):
    found = shutil.which(name, path=f"{DEPS}/wheels/bin:{DEPS}/cuda13/bin") or shutil.which(name)
    assert found, f"{name} is missing: run scripts/setup test"
    return found


def output_of(name, *arguments):
    command = [tool(name), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def vendor_library(name):
    folders = ("cuda13/lib", "cuda13/lib64", "wheels/lib", "wheels/../nccl/lib")
    found = [DEPS / folder / name for folder in folders if (DEPS / folder / name).exists()]
    assert found, f"{name} is missing: run scripts/setup test"
    return found[0]


def audit(*arguments, **options):
    result = cuvet("audit", "--format", "jsonl", *arguments, **options)
    result.records = parse_log(result.out)
    return result


def statuses(result):
    """For each library's file name, its status on each device in turn."""
    rows = [row for row in result.of_type("support") if row["symbol"] is None]
    return {
        row["object"].rsplit("/", 1)[-1]: [device["status"] for device in row["devices"]]
        for row in rows
    }


def shared_library(path, *objects):
    output_of("gcc", "-shared", "-o", path, *map(program, objects))
    return path


def kernel(name, body="st.global.b32 [%a], %r0;", directives="", parameters=""):
    """A PTX kernel whose registers come from memory and go back to it, so that none is dead."""
    kinds = (("b16", "h"), ("b32", "r"), ("f32", "f"), ("f64", "d"), ("b64", "l"))
    places = [(kind, f"%{letter}{i}") for kind, letter in kinds for i in range(4)]
    return "\n".join(
        [
            f".visible .entry {name}(.param .u64 p{parameters}) {directives} {{",
            ".reg .b64 %a; .reg .b128 %q0; .reg .pred %p0;",
            *(f".reg .{kind} %{letter}<4>;" for kind, letter in kinds),
            "ld.param.u64 %a, [p];",
            *(f"ld.global.{kind} {r}, [%a+{i * 8}];" for i, (kind, r) in enumerate(places)),
            body,
            *(f"st.global.{kind} [%a+{i * 8 + 256}], {r};" for i, (kind, r) in enumerate(places)),
            "ret; }\n",
        ]
    )


def ptx(path, target, *kernels, version="9.0"):
    path.write_text(f".version {version}\n.target {target}\n.address_size 64\n" + "".join(kernels))
    return path


def cubin(path, target, *kernels):
    source = ptx(path.with_suffix(".source"), target, *kernels)
    output_of("ptxas", "-arch", target, source, "-o", path)
    return path


def fatbin_entry(payload, arch, kind=2, flags=0, plain_size=0):
    padded = payload + bytes(-len(payload) % 8)
    stored = len(payload) if plain_size else 0
    fields = (kind, 0x101, 64, len(padded), stored, 0, 0, 9, arch, 0, 0, 0x11 | flags, 0)
    return struct.pack("<HHIQIIHHIIIQQQ", *fields, plain_size) + padded


def fatbin(*entries):
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def cuobjdump_kernels(path):
    """Sorted (architecture, symbol, registers, declared shared memory)."""
    found, arch = [], None
    pattern = r"^arch = (\w+)|^ Function (\S+):\n +REG:(\d+) STACK:\S+ SHARED:(\d+)(.*)"
    for match in re.finditer(pattern, output_of("cuobjdump", "-res-usage", path), re.M):
        if match[1]:
            arch = match[1]
        elif "CONSTANT[0]" in match[5]:  # a device function has no bank of parameters
            reserved = 1024 if int(match[4]) >= 1024 and number(arch) >= 90 else 0
            found.append((arch, match[2], int(match[3]), int(match[4]) - reserved))
    return sorted(found)


def number(arch):
    return int(re.search(r"\d+", arch)[0])


def only_section(library, path):
    """A library's .nv_fatbin as a file of its own: all that cuobjdump reads of it."""
    output_of("objcopy", "-O", "binary", "--only-section", ".nv_fatbin", library, path)
    return path


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()
