"""Loads a PTX file in each way that a program can, and prints the lock table of each."""

import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

from bench.cuda_driver import Gpu

gpu = Gpu()
text = Path(sys.argv[1]).read_bytes()


def variable(module, name):
    address = c_uint64()
    gpu.call("cuModuleGetGlobal_v2", byref(address), None, module, name)
    return address.value


def launch_and_print(kernel, module):
    gpu.launch(kernel, 1, 32, gpu.allocate(16))
    table = int.from_bytes(gpu.download(variable(module, b"_cuvet_locks_in_use"), 8), "little")
    print("own" if table == variable(module, b"_cuvet_locks") else table)


def from_library(library, kernel):
    module = c_void_p()
    gpu.call("cuLibraryGetModule", byref(module), library)
    launch_and_print(kernel, module)


link, image, linked, library, kernel = (c_void_p() for _ in range(5))
gpu.call("cuLinkCreate_v2", 0, None, None, byref(link))
gpu.call("cuLinkAddData_v2", link, 1, text, c_size_t(len(text) + 1), b"", 0, None, None)
gpu.call("cuLinkComplete", link, byref(image), None)
gpu.call("cuModuleLoadData", byref(linked), image)
for module in (gpu.load(text.decode()), linked):
    launch_and_print(gpu.kernel(module, "k"), module)
    gpu.call("cuModuleUnload", module)

gpu.call("cuLibraryLoadData", byref(library), text, None, None, 0, None, None, 0)
gpu.call("cuLibraryGetKernel", byref(kernel), library, b"k")
from_library(library, kernel)

gpu.call("cuCtxCreate_v2", byref(c_void_p()), 0, 0)
gpu.call("cuStreamCreate", byref(gpu.stream), 0)
from_library(library, kernel)
