"""Builds Windows DLLs, objects and libraries. As a program, FOLDER FATBIN: writes fuzz seeds."""

import struct
import sys
from pathlib import Path

BASE = 0x180000000
DATA, CODE = 0x40000040, 0x60000020
BIG_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")


def padded(content, unit):
    return content + bytes(-len(content) % unit)


def section_header(name, loaded, address, stored, offset, flags=DATA):
    return struct.pack("<8sIIII12xI", name.encode(), loaded, address, stored, offset, flags)


def import_table(address, names):
    rows, strings = b"", b""
    for name in names:
        rows += struct.pack("<12xII", address + 20 * (len(names) + 1) + len(strings), address)
        strings += name.encode() + b"\0"
    return rows + bytes(20) + strings


def dll(*modules, imports=("KERNEL32.dll",), data=b"", gap=0, link_inputs=b"", machine=0x8664):
    """Laid out as link.exe does it. With `link_inputs`, the modules come from a device link."""
    sections, places = [], {}

    def add(name, make, flags=DATA):
        address = 0x1000 + sum(len(padded(section[1], 0x1000)) for section in sections)
        if content := make(address):
            places[name] = address
            sections.append((name, content, address, flags))

    stored = [padded(module, 8) + bytes(gap) for module in modules]

    def wrappers(_):
        starts = [sum(map(len, stored[:i])) for i in range(len(stored))]
        version = 2 if link_inputs else 1
        return b"".join(
            struct.pack("<IIQQ", 0x466243B1, version, BASE + places[".nv_fatb"] + start, 0)
            for start in starts
        )

    add(".text", lambda _: b"\xc3", CODE)
    add(".rdata", lambda address: padded(import_table(address, imports), 8) + data)
    add(".nv_fatb", lambda _: b"".join(stored))
    add(".nvFatBi", wrappers)
    add("__nv_rel", lambda _: link_inputs)
    add(".reloc", lambda _: struct.pack("<IIHH", 0x1000, 12, 0, 0))

    directories = [(0, 0)] * 16
    directories[1] = places[".rdata"], 20 * (len(imports) + 1)
    directories[5] = places[".reloc"], 12
    optional = struct.pack("<H22xQII68xI", 0x20B, BASE, 0x1000, 0x200, 16)
    optional += b"".join(struct.pack("<II", *directory) for directory in directories)
    head = b"MZ\x90".ljust(60, b"\0") + struct.pack("<I", 64) + b"PE\0\0"
    head += struct.pack("<HH12xHH", machine, len(sections), len(optional), 0x2022) + optional
    body = b""
    for name, content, address, flags in sections:
        whole = padded(content, 0x200)
        head += section_header(name, len(content), address, len(whole), 0x400 + len(body), flags)
        body += whole
    return padded(head, 0x400) + body


def coff_object(module, big=False):
    start = (56 if big else 20) + 40
    symbols = start + len(module)
    if big:
        head = struct.pack("<IHH4x16s16xIII", 0xFFFF0000, 2, 0x8664, BIG_CLASS, 1, symbols, 0)
    else:
        head = struct.pack("<HH4xII4x", 0x8664, 1, symbols, 0)
    names = struct.pack("<I", 15) + b".nv_fatbin\0"
    return head + section_header("/4", 0, 0, len(module), start) + module + names


def static_library(members):
    def member(name, content):
        return f"{name:<48}{len(content):<10}`\n".encode() + content + b"\n" * (len(content) % 2)

    names, body = b"", b""
    for name, content in members.items():
        body += member(f"/{len(names)}", content)
        names += name.encode() + b"\0"
    index = struct.pack("<I", len(members)) + bytes(4 * len(members) + 4)
    return b"!<arch>\n" + member("/", bytes(4)) + member("/", index) + member("//", names) + body


if __name__ == "__main__":
    folder, code = Path(sys.argv[1]), Path(sys.argv[2]).read_bytes()
    empty = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 0)  # keeps mutations in the headers
    seeds = {
        "whole": dll(code),
        "small": dll(empty, empty, imports=["cudart64_13.dll"], data=empty, link_inputs=empty),
        "object": coff_object(empty),
        "big_object": coff_object(empty, big=True),
        "library": static_library({"a\\b.obj": coff_object(empty), "c.obj": coff_object(empty)}),
    }
    folder.mkdir(exist_ok=True)
    for seed, seed_bytes in seeds.items():
        (folder / seed).write_bytes(seed_bytes)
