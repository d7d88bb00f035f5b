"""The sweeps of record_verdicts.py that launch nothing: tensor maps, arrays and textures.

    tiled AIM - TYPE RANK ADDRESS INTERLEAVE SWIZZLE L2 FILL SIZE*5 STRIDE*4 STEP*5 BOX*5 STATUS
    im2col AIM FORM (as tiled, up to the steps) LOWER*3 UPPER*3 CHANNELS PIXELS STATUS
    address AIM - ADDRESS STATUS
    array AIM FORM WIDTH HEIGHT DEPTH FORMAT CHANNELS FLAGS LEVELS STATUS
    texture AIM FORM ADDRESS FORMAT CHANNELS WIDTH HEIGHT BYTES STATUS
ADDRESS is an offset into an aligned allocation. BYTES is the size of linear memory, or the pitch.
"""

import ctypes as c
from types import SimpleNamespace

from sweep import Sweep, ask, call, cuda

TYPE_BYTES = (1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4)
FORMAT_BYTES = {1: 1, 2: 2, 3: 4, 8: 1, 9: 2, 10: 4, 16: 2, 32: 4}
LAYERED, SURFACE, CUBEMAP, GATHER, DEFERRED = 1, 2, 4, 8, 128


def array_of(kind, values):
    return (kind * len(values))(*values)


class TensorMaps(Sweep):
    def sound_map(self, least_rank):
        pick = self.random
        m = SimpleNamespace(type=pick.randrange(13), rank=pick.randint(least_rank, 5), fill=0)
        m.element = TYPE_BYTES[m.type]
        m.interleave = pick.choice((0, 0, 0, 1, 2)) * (m.rank >= 3)
        m.swizzle = 1 if m.interleave == 2 else pick.randrange(4)
        m.address, m.l2 = 32 * pick.randrange(4), pick.randrange(4)
        m.sizes = [pick.choice((8, 64, 256, 1000)) for _ in range(5)]
        m.strides = [8192 << (6 * i) for i in range(4)]
        m.steps = [1] * 5
        inner = pick.choice((16, 32, 16 << m.swizzle))
        m.box = [inner // m.element, *(pick.randint(1, 4) for _ in range(4))]
        if not m.swizzle:
            m.box[0] = pick.choice((16, 32, 64, 256)) // m.element
        m.lower, m.upper, m.pixels = [0] * 3, [0] * 3, pick.choice((1, 16, 64))
        return m

    def change(self, m, aim):
        pick = self.random
        axis = pick.randrange(min(max(m.rank, 1), 5))
        if aim == "rank":
            m.rank = pick.randrange(7)
        elif aim == "address":
            m.address = pick.choice((0, 1, 4, 8, 16, 16, 24, 32, 48, 64))
        elif aim == "size":
            m.sizes[axis] = pick.choice((0, 1, 2, 3, self.near(2**32), self.near(2**31), 2**63))
        elif aim == "stride":
            choices = (0, 16, 32, 48, 6932, 4104, self.near(2**40, 16, 32, 32), 2**64 - 32)
            m.strides[max(axis - 1, 0)] = pick.choice(choices)
        elif aim == "box":
            m.box[axis] = pick.choice((0, 1, self.near(256, 16), pick.randint(1, 256)))
        elif aim == "inner":
            m.box[0] = self.near(pick.choice((16, 32, 64, 128)) // m.element, 16 // m.element)
        elif aim == "step":
            m.steps[axis] = pick.choice((0, 2, 3, self.near(8)))
        elif aim == "layout":
            m.interleave, m.swizzle = pick.choice((0, 0, 1, 1, 2, 2, 3)), pick.randrange(8)
        elif aim == "fill":
            m.fill = pick.choice((1, 1, 1, 1, 2))
        elif aim == "enum":
            m.type, m.l2 = pick.choice((m.type, pick.randint(12, 17))), pick.randrange(6)
            m.box[0] = pick.choice((m.box[0], 128))
        elif aim == "volume":
            room = pick.choice((227, 228, 228, 256, pick.randint(100, 600))) << 10
            m.steps = [pick.choice((1, 1, 1, 2, 3)) for _ in range(5)]
            m.box[2:] = [pick.randint(1, 12) for _ in range(3)]
            if not m.swizzle:
                m.box[0] = pick.choice((64, 128, 256))
            rest = max(m.box[0], 1) * m.element
            for i in range(2, min(m.rank, 5)):
                rest *= -(-m.box[i] // m.steps[i])
            m.box[1] = min(256, self.near(room // rest * m.steps[1], 8))
            m.pixels = min(1024, self.near(room // (max(m.box[0], 1) * m.element), 8))
        elif aim == "corner":
            half = {3: 32768, 4: 128}.get(m.rank, 16)
            side = pick.choice((m.lower, m.upper))
            side[pick.randrange(3)] = self.near(half) * pick.choice((1, -1))
            m.sizes = [pick.choice((size, 100_000)) for size in m.sizes]
        elif aim == "area":
            i = pick.randrange(3)
            m.sizes[1:4] = [pick.randint(1, 12) for _ in range(3)]
            m.lower[i], m.upper[i] = pick.randint(-4, 10), pick.randint(-10, 4)
        elif aim == "pixels":
            m.pixels = pick.choice((0, self.near(1024), self.near(256)))

    def encode(self, kind, aims):
        m = self.sound_map(1 if kind == "tiled" else 3)
        for aim in aims:
            self.change(m, aim)
        head = (self.map, m.type, m.rank, c.c_void_p(self.memory + m.address))
        head += tuple(array_of(c.c_uint64, [*values, 32, 32]) for values in (m.sizes, m.strides))
        steps = array_of(c.c_uint32, [*m.steps, 1])
        tail = (m.swizzle, m.l2, m.fill)
        form, own = "-", (*m.lower, *m.upper, m.box[0], m.pixels)
        if kind == "tiled":
            own, box = m.box, array_of(c.c_uint32, [*m.box, 1])
            status = cuda.cuTensorMapEncodeTiled(*head, box, steps, m.interleave, *tail)
        elif self.random.randrange(30):
            corners = (array_of(c.c_int, [*values, 0]) for values in (m.lower, m.upper))
            status = cuda.cuTensorMapEncodeIm2col(
                *head, *corners, m.box[0], m.pixels, steps, m.interleave, *tail
            )
        else:
            form = "wide"
            status = cuda.cuTensorMapEncodeIm2colWide(
                *head, m.lower[0], m.upper[0], m.box[0], m.pixels, steps, m.interleave, 0, *tail
            )
        common = (m.type, m.rank, m.address, m.interleave, *tail, *m.sizes, *m.strides, *m.steps)
        print(kind, "several" if aims[1:] else aims[0], form, *common, *own, status)
        if status == 0 and self.random.randrange(20) == 0:
            offset = self.random.choice((0, 1, 4, 8, 16, 32, 48))
            status = cuda.cuTensorMapReplaceAddress(self.map, c.c_void_p(self.memory + offset))
            print("address address -", offset, status)

    def run(self):
        self.buffer = c.create_string_buffer(256)
        self.map = c.c_void_p(-(-c.addressof(self.buffer) // 128) * 128)
        self.memory = ask("cuMemAlloc_v2", c.c_size_t(1 << 20), kind=c.c_uint64)
        aims = "rank address size stride box inner step layout fill enum volume".split()
        for kind, count, more in (
            ("tiled", 1400, []),
            ("im2col", 600, ["corner", "area", "pixels"]),
        ):
            for aim in aims + more:
                for _ in range(count):
                    self.encode(kind, [aim])
            for _ in range(count * 5):
                self.encode(kind, self.random.sample(aims + more, self.random.randint(2, 3)))


class ArrayShape(c.Structure):
    _fields_ = [("extent", c.c_size_t * 3), ("rest", c.c_uint32 * 3)]


class Arrays(Sweep):
    def extent(self, rank, flags):
        """One or two sizes near some limit, and the rest small, so that little memory is taken."""
        pick = self.random
        extent = [pick.randint(1, 5) if axis < rank else 0 for axis in range(3)]
        if flags & LAYERED:
            extent[2] = pick.randint(1, 5)
        limits = (2048, 8192, 16384, 16384, 32768, 32768, 65536, 131072)
        axes = [axis for axis in range(3) if extent[axis]]
        for axis in pick.sample(axes, min(len(axes), pick.choice((1, 1, 1, 2)))):
            is_layers = axis == 2 and flags & LAYERED
            extent[axis] = self.near(2048 if is_layers else pick.choice(limits))
        if flags & CUBEMAP:
            extent[0] = pick.choice((4, 4, 64, self.near(32768), self.near(16384)))
            extent[1] = extent[0] + (pick.randrange(12) == 0)
            layered = (12, 13, self.near(2046, 6, 6), self.near(2046 * 6, 6, 6))
            extent[2] = pick.choice(layered if flags & LAYERED else (6, 6, 6, 6, 5, 12))
        if pick.randrange(25) == 0:
            extent[pick.randrange(3)] = pick.choice((0, 0, 2**32 + 1, 2**64 - 4))
        return extent

    def record(self):
        pick = self.random
        rank, flags = pick.choice(
            ((1, 0), (2, 0), (2, 0), (3, 0), (3, 0), (1, LAYERED), (2, LAYERED), (2, GATHER),
             (3, CUBEMAP), (3, CUBEMAP | LAYERED))
        )  # fmt: skip
        flags |= pick.choice((0, 0, 0, 0, SURFACE, SURFACE, GATHER * (pick.randrange(4) == 0)))
        extent = self.extent(rank, flags)
        kind, channels = pick.choice(list(FORMAT_BYTES)), pick.choice((1, 2, 4) * 12 + (3,))
        size = FORMAT_BYTES[kind] * channels * max(extent[0], 64) * max(extent[1], 8)
        if size * max(extent[2], 1) > 64 << 20:
            flags |= DEFERRED  # such an array has no memory until it is mapped
        shape, handle = ArrayShape(tuple(extent), (kind, channels, flags)), c.c_void_p()
        levels = pick.choice((0, 0, 0, 0, 1, 2, 30))
        form = "mipmap" if levels else "3d" if flags or extent[2] or pick.randrange(2) else "2d"
        if form == "mipmap":
            status = cuda.cuMipmappedArrayCreate(c.byref(handle), c.byref(shape), levels)
        elif form == "3d":
            status = cuda.cuArray3DCreate_v2(c.byref(handle), c.byref(shape))
        else:
            flat = array_of(c.c_uint64, [*extent[:2], kind | channels << 32])
            status = cuda.cuArrayCreate_v2(c.byref(handle), flat)
        if status == 0:
            call("cuMipmappedArrayDestroy" if levels else "cuArrayDestroy", handle)
        print("array extent", form, *extent, kind, channels, flags, levels, status)

    def run(self):
        for _ in self.rounds(9000):
            self.record()


class Textures(Sweep):
    def record(self):
        pick = self.random
        kind, channels = pick.choice(list(FORMAT_BYTES)), pick.choice((1, 2, 4))
        element = FORMAT_BYTES[kind] * channels
        aim = pick.choice(("address", "linear", "width", "height", "pitch", "row", "alignment"))
        form = (
            "linear" if aim == "linear" or (aim == "address" and pick.randrange(2)) else "pitched"
        )
        offset = pick.choice((0, 4, 16, 32, 128, 256, 512, 1024)) * (aim == "address")
        width, height = pick.randint(1, 500), pick.randint(1, 8)
        if aim == "width":
            width = pick.choice((0, self.near(65536), self.near(131072), self.near(131072)))
        elif aim == "height":
            height = pick.choice((0, self.near(65000), self.near(65000), self.near(65536)))
        size = -(-width * element // 32) * 32 or 32
        if aim == "pitch":
            size = self.near(2097120, 32, 32)
        elif aim == "row":
            size = self.near(size, 32, 32, 32)
        elif aim == "alignment":
            size += pick.choice((0, 4, 8, 16, 32, 64))
        elif aim == "linear":
            size = self.near(2 ** pick.randint(27, 31) * element, element, element)
            size = pick.choice((size,) * 8 + (0, pick.randint(1, 40), self.near(2**32, element)))
        fields = [self.memory + offset, kind | channels << 32]
        fields += [size] if form == "linear" else [width, height, size]
        resource = (c.c_uint64 * 18)(2 if form == "linear" else 3, *fields)
        handle = c.c_uint64()
        status = cuda.cuTexObjectCreate(c.byref(handle), resource, (c.c_uint64 * 16)(), None)
        if status == 0:
            call("cuTexObjectDestroy", handle)
        print("texture", aim, form, offset, kind, channels, width, height, size, status)

    def run(self):
        self.memory = ask("cuMemAlloc_v2", c.c_size_t(1 << 30), kind=c.c_uint64)
        for _ in self.rounds(14000):
            self.record()
