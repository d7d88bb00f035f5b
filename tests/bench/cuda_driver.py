"""The little of the CUDA driver API that running PTX takes."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p


class Gpu:
    """Device 0's primary context. Addresses are plain integers."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, self.stream = c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuStreamCreate", byref(self.stream), 0)
        major, minor, name = c_int(), c_int(), ctypes.create_string_buffer(128)
        self.call("cuDeviceGetAttribute", byref(major), 75, 0)
        self.call("cuDeviceGetAttribute", byref(minor), 76, 0)
        self.call("cuDeviceGetName", name, len(name), 0)
        self.arch, self.name = major.value * 10 + minor.value, name.value.decode()

    def call(self, name: str, *arguments: object) -> None:
        status = getattr(self.driver, name)(*arguments)
        if status:
            raise RuntimeError(f"{name} returned {status}")

    def load(self, ptx: str) -> c_void_p:
        module, log = c_void_p(), ctypes.create_string_buffer(2048)
        keys = (c_int * 2)(5, 6)  # CU_JIT_ERROR_LOG_BUFFER and its size
        values = (c_void_p * 2)(ctypes.addressof(log), len(log))
        status = self.driver.cuModuleLoadDataEx(byref(module), ptx.encode(), 2, keys, values)
        if status:
            raise RuntimeError(f"loading PTX returned {status}: {log.value.decode()}")
        return module

    def kernel(self, module: c_void_p, name: str) -> c_void_p:
        function = c_void_p()
        self.call("cuModuleGetFunction", byref(function), module, name.encode())
        return function

    def allocate(self, size: int) -> int:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        self.clear(address.value, size)
        return address.value

    def clear(self, address: int, size: int) -> None:
        self.call("cuMemsetD8Async", c_uint64(address), 0, c_size_t(size), self.stream)

    def upload(self, data: bytes) -> int:
        address = self.allocate(len(data))
        self.call("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))
        return address

    def download(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(size))
        return data.raw

    def copy(self, to: int, source: int, size: int) -> None:
        self.call("cuMemcpyDtoD_v2", c_uint64(to), c_uint64(source), c_size_t(size))

    def launch(self, kernel: c_void_p, blocks: int, threads: int, *arguments: int) -> None:
        """Each argument is an integer, of up to 64 bits."""
        values = [c_uint64(argument) for argument in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (blocks, 1, 1, threads, 1, 1, 0)
        self.call("cuLaunchKernel", kernel, *shape, self.stream, pointers, None)

    def milliseconds(self, work: Callable[[], None], runs: int) -> list[float]:
        """Times what `work` launches, replayed as a graph so that Python is not in the figure."""
        graph, ready, start, end = c_void_p(), c_void_p(), c_void_p(), c_void_p()
        self.call("cuStreamBeginCapture_v2", self.stream, 0)
        work()
        self.call("cuStreamEndCapture", self.stream, byref(graph))
        self.call("cuGraphInstantiateWithFlags", byref(ready), graph, c_uint64(0))
        self.call("cuGraphUpload", ready, self.stream)
        self.call("cuEventCreate", byref(start), 0)
        self.call("cuEventCreate", byref(end), 0)
        times = []
        for _ in range(runs):
            elapsed = c_float()
            self.call("cuEventRecord", start, self.stream)
            self.call("cuGraphLaunch", ready, self.stream)
            self.call("cuEventRecord", end, self.stream)
            self.call("cuEventSynchronize", end)
            self.call("cuEventElapsedTime", byref(elapsed), start, end)
            times.append(elapsed.value)
        return times
