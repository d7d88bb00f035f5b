"""What the sweeps of record_verdicts.py share: the real driver, and seeded numbers near a limit."""

import ctypes as c
import random
import time

cuda = c.CDLL("libcuda.so.1")
MOST_SECONDS = 8


def call(name, *arguments):
    status = getattr(cuda, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def ask(name, *arguments, kind=c.c_int):
    value = kind()
    call(name, c.byref(value), *arguments)
    return value.value


class Sweep:
    def __init__(self, seed):
        self.random = random.Random(seed)
        call("cuInit", 0)
        context = ask("cuDevicePrimaryCtxRetain", 0, kind=c.c_void_p)
        call("cuCtxSetCurrent", c.c_void_p(context))
        self.sms, self.opt_in, major, minor = (
            ask("cuDeviceGetAttribute", attribute, 0) for attribute in (16, 97, 75, 76)
        )
        name = c.create_string_buffer(128)
        call("cuDeviceGetName", name, 128, 0)
        memory, driver = ask("cuDeviceTotalMem_v2", 0, kind=c.c_size_t), ask("cuDriverGetVersion")
        print("device", major * 10 + minor, self.sms, memory, driver, name.value.decode())
        self.total_memory = memory

    def near(self, limit, *steps):
        step = self.random.choice((1, 1, *steps))
        return max(0, limit + self.random.choice((-2, -1, 0, 0, 1, 1, 2)) * step)

    def rounds(self, count, seconds=MOST_SECONDS):
        """Counts up to `count`, but not for long: others may be waiting for the card."""
        end = time.monotonic() + seconds
        return (i for i in range(count) if time.monotonic() < end)
