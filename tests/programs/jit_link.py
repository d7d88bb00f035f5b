"""Links the named PTX files, the first as a file and the rest from memory, and runs `k`."""

import struct
import sys
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

from bench.cuda_driver import Gpu

PTX = 1
gpu, link, image, module = Gpu(), c_void_p(), c_void_p(), c_void_p()
gpu.call("cuLinkCreate_v2", 0, None, None, byref(link))
gpu.call("cuLinkAddFile_v2", link, PTX, sys.argv[1].encode(), 0, None, None)
for path in sys.argv[2:]:
    text = Path(path).read_bytes()
    gpu.call("cuLinkAddData_v2", link, PTX, text, c_size_t(len(text) + 1), b"text", 0, None, None)
gpu.call("cuLinkComplete", link, byref(image), None)
gpu.call("cuModuleLoadData", byref(module), image)
total = gpu.allocate(8)
gpu.launch(gpu.kernel(module, "k"), 1, 32, total)
print(*struct.unpack("2f", gpu.download(total, 8)))
