"""Asks cuGetProcAddress for every name in the given file, at every version and with every flag.

Prints the status and which export the answer stands for: its own name or, for one of cuvet's
stubs, the name of the export whose row it lies in.
"""

import ctypes as c
import sys

ROW_BYTES = 128  # HOOK_WAYS stubs of HOOK_STUB_BYTES
VERSIONS = [2000, 3000, 3020, 4000, 6000, 6050, 7000, 8000, 9000, 10000, 10010, 10020]
VERSIONS += [major + minor for major in (11000, 12000, 13000) for minor in range(0, 100, 10)]


class Info(c.Structure):
    _fields_ = [
        ("file", c.c_char_p),
        ("base", c.c_void_p),
        ("name", c.c_char_p),
        ("start", c.c_void_p),
    ]


def export_at(address):
    info = Info()
    c.CDLL(None).dladdr(c.c_void_p(address), c.byref(info))
    if b"libcuvet" in info.file:
        for start in range(address, address - ROW_BYTES, -32):
            c.CDLL(None).dladdr(c.c_void_p(start), c.byref(info))
            if info.name:
                return f"{info.name.decode()} wrapped"
    return info.name.decode() if info.name else hex(address - info.base)


resolve = c.CDLL("libcuda.so.1").cuGetProcAddress_v2
seen = {None: None}
for name in open(sys.argv[1]).read().split():
    for version in VERSIONS:
        for flags in (0, 1, 2):
            found, why = c.c_void_p(), c.c_int(-1)
            status = resolve(
                name.encode(), c.byref(found), version, c.c_uint64(flags), c.byref(why)
            )
            if found.value not in seen:
                seen[found.value] = export_at(found.value)
            print(name, version, flags, status, why.value, seen[found.value])
