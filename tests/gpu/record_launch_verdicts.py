"""The sweep of record_verdicts.py over launches.

    kernel REGISTERS STATIC LOCAL BOUND MAX_CLUSTER BLOCK*3 CLUSTER*3 NEEDS_CLUSTER AS_CLUSTERS
    optin AIM KERNEL BYTES STATUS
    launch AIM FORM KERNEL LIMIT LARGE GRID*3 BLOCK*3 CLUSTER*3 COOPERATIVE SHARED STATUS
LIMIT and LARGE are the kernel's dynamic shared memory limit and its opt-in to large clusters.
"""

import ctypes as c
import math
from dataclasses import dataclass, field

from sweep import Sweep, ask, call, cuda

NONE = (0, 0, 0)
MOST_BLOCKS = 300_000  # an accepted launch really runs


class Attribute(c.Structure):
    _fields_ = [("id", c.c_uint64), ("value", c.c_uint32 * 16)]


class Config(c.Structure):
    _fields_ = [
        ("shape", c.c_uint32 * 7),
        ("stream", c.c_void_p),
        ("attributes", c.POINTER(Attribute)),
        ("count", c.c_uint32),
    ]


class Node(c.Structure):
    _fields_ = [
        ("function", c.c_void_p),
        ("shape", c.c_uint32 * 7),
        ("arguments", c.c_void_p),
        ("rest", c.c_void_p * 3),
    ]


@dataclass
class Kernel:
    pressure: int = 4
    static: int = 0
    local: int = 0
    bound: int = 0
    max_cluster: int = 0
    block: tuple = NONE
    cluster: tuple = NONE
    needs_cluster: bool = False
    as_clusters: bool = False
    registers: int = 0
    handle: c.c_void_p = field(default_factory=c.c_void_p)

    def ptx(self):
        def shape(values):
            return ",".join(map(str, values))

        directives = [
            f".maxntid {self.bound},1,1" * bool(self.bound),
            f".maxclusterrank {self.max_cluster}" * bool(self.max_cluster),
            f".reqntid {shape(self.block)}" * (self.block != NONE),
            f".reqnctapercluster {shape(self.cluster)}" * (self.cluster != NONE),
            f".maxnreg {self.registers}" * bool(self.registers),
            ".explicitcluster" * self.needs_cluster,
            ".blocksareclusters" * self.as_clusters,
        ]
        body = [f"ld.volatile.global.u32 v{i}, [p+{4 * i}];" for i in range(self.pressure)]
        for space, size in (("shared", self.static), ("local", self.local)):
            if size:
                body += [
                    f".{space} .align 4 .b8 {space}_[{size}]; mov.u32 a, {space}_;",
                    f"add.u32 b, a, v0; st.{space}.u32 [b], v1;",
                    f"add.u32 b, a, v2; ld.{space}.u32 v3, [b];",
                ]
        body += [f"st.volatile.global.u32 [p+{4 * i}], v{i};" for i in range(self.pressure)]
        return f""".version 9.0\n.target sm_90\n.address_size 64
            .visible .entry k(.param .u64 in) {" ".join(directives)} {{
            .reg .u64 p; .reg .u32 a, b, v<{self.pressure}>; .reg .pred none;
            ld.param.u64 p, [in]; setp.eq.u64 none, p, 0; @none ret;
            {chr(10).join(body)} ret; }}"""

    def load(self, number):
        module = c.c_void_p(ask("cuModuleLoadData", self.ptx().encode(), kind=c.c_void_p))
        call("cuModuleGetFunction", c.byref(self.handle), module, b"k")
        self.number, self.large = number, 0
        self.threads, self.static, self.local, registers, self.limit = (
            ask("cuFuncGetAttribute", attribute, self.handle) for attribute in (0, 1, 3, 4, 8)
        )
        facts = (registers, self.static, self.local, self.bound, self.max_cluster)
        flags = (int(self.needs_cluster), int(self.as_clusters))
        print("kernel", *facts, *self.block, *self.cluster, *flags)

    def opt_in(self, size):
        status = cuda.cuFuncSetAttribute(self.handle, 8, size)
        if status == 0:
            self.limit = size
        return status

    def allow_large(self, large):
        call("cuFuncSetAttribute", self.handle, 14, large)
        self.large = large


def make_kernels():
    pressures = (4, 24, 36, 50, 60, 66, 74, 90, 100, 122, 130, 158, 170, 200, 245)
    statics = (0, 0, 400, 4100, 20000, 40000, 49152)
    return [
        *(Kernel(p, statics[i % 7]) for i, p in enumerate(pressures)),
        *(Kernel(245, registers=n) for n in (33, 41, 65, 73, 81, 105, 129, 162, 169, 201)),
        *(Kernel(4, static) for static in statics[2:]),
        *(Kernel(p, 0, 0, b) for p in (4, 100, 245) for b in (32, 100, 256, 384, 640, 1024)),
        *(Kernel(block=block) for block in ((128, 1, 1), (16, 8, 2), (33, 3, 1))),
        *(Kernel(cluster=k, needs_cluster=True) for k in ((2, 1, 1), (2, 2, 2), (3, 1, 1))),
        Kernel(130, 4100, cluster=(4, 1, 1), needs_cluster=True),
        Kernel(cluster=(16, 1, 1), needs_cluster=True),
        Kernel(needs_cluster=True),
        Kernel(block=(64, 1, 1), cluster=(2, 1, 1), as_clusters=True),
        *(Kernel(bound=256, max_cluster=most) for most in (2, 4, 12)),
        *(Kernel(local=size) for size in (1024, 8192, 513 << 10, 600 << 10)),
    ]


@dataclass
class Case:
    kernel: Kernel
    grid: list
    block: list
    cluster: tuple = NONE
    cooperative: int = 0
    shared: int = 0


class Launches(Sweep):
    def __init__(self, seed):
        super().__init__(seed)
        self.load_kernels()

    def load_kernels(self):
        # A stack that is legal but cannot fit. Where it would fit, it would take most of the card.
        unaffordable = [Kernel(local=400 << 10)] * (
            (400 << 10) * self.sms * 2048 > self.total_memory
        )
        self.kernels = make_kernels() + unaffordable
        for number, kernel in enumerate(self.kernels):
            kernel.load(number)

    def split(self, count):
        """A shape of three factors."""
        shape = [count, 1, 1]
        for axis in (1, 2):
            factors = [f for f in range(1, 17) if shape[0] % f == 0]
            shape[axis] = self.random.choice((1, self.random.choice(factors)))
            shape[0] //= shape[axis]
        return shape

    def sound_case(self, kernel):
        kernel.opt_in(49152 - kernel.static)
        kernel.allow_large(int(math.prod(kernel.cluster) > 8))
        cluster = (2, 1, 1) if kernel.needs_cluster and kernel.cluster == NONE else NONE
        unit = max(kernel.cluster, cluster, (1, 1, 1))
        block = list(kernel.block) if kernel.block != NONE else [32, 1, 1]
        return Case(kernel, [n * self.random.randint(1, 3) for n in unit], block, cluster)

    def empty_launch(self, case):
        shape = self.random.choice((case.grid, case.block))
        shape[self.random.randrange(3)] *= self.random.randrange(2)

    def grid_too_large(self, case):
        axis = self.random.choice((0, 1, 1, 1, 2, 2, 2))
        case.grid = [n or 1 for n in case.kernel.cluster]
        case.grid[axis] = self.near(65535, 3) if axis else self.random.choice((2**31, 2**32 - 2))

    def block_too_large(self, case):
        case.block = self.split(self.near(1024, 32))
        if self.random.randrange(2):
            axis = self.random.randrange(3)
            case.block = [1, 1, 1]
            case.block[axis] = self.near(64 if axis == 2 else 1024)

    def launch_bounds(self, case):
        limit = case.kernel.bound or math.prod(case.kernel.block) or 256
        case.block = self.split(self.near(limit, 32))

    def registers(self, case):
        case.block = self.split(self.near(case.kernel.threads, 32))

    def shared_memory_limit(self, case):
        room = self.opt_in - case.kernel.static
        case.kernel.opt_in(room)
        case.shared = self.random.choice((self.near(room, 128, 1024),) * 9 + (2**31, 2**32 - 4))

    def shared_memory_opt_in(self, case):
        if self.random.randrange(2):
            case.kernel.opt_in(self.random.choice((0, 4, 1000, 65536, 100_001)))
        case.shared = self.near(case.kernel.limit, 128, 1024)

    def cooperative_too_large(self, case):
        case.cooperative = 1
        if case.kernel.block == NONE:
            case.block = self.split(self.random.randint(1, case.kernel.threads))
        case.kernel.opt_in(self.opt_in - case.kernel.static)
        case.shared = self.random.choice((0, self.random.randrange(30_000), 100_000, 170_000))
        fit = c.c_int()
        cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor(
            c.byref(fit), case.kernel.handle, math.prod(case.block), c.c_size_t(case.shared)
        )
        case.grid = self.split(self.near(max(fit.value, 1) * self.sms, self.sms))

    def cluster_shape(self, case):
        shapes = (NONE, (1, 1, 1), (2, 0, 1), case.kernel.cluster)
        case.cluster = self.random.choice((*shapes, *[tuple(self.split(n)) for n in range(2, 9)]))
        unit = case.cluster if case.cluster != NONE else case.kernel.cluster
        case.grid = [max(n, 1) * self.random.randint(1, 3) for n in unit]
        case.grid[self.random.randrange(3)] += self.random.randrange(2)

    def cluster_too_large(self, case):
        case.kernel.allow_large(self.random.randrange(2))
        limit = self.random.choice((case.kernel.max_cluster or 8, 8, 16))
        case.cluster = tuple(self.split(max(1, self.near(limit, 2))))
        case.grid = [n * self.random.randint(1, 2) for n in case.cluster]

    def kernel_memory(self, case):
        """The limit is the kernel's own."""

    def launch(self, case):
        shape = (c.c_uint32 * 7)(*case.grid, *case.block, case.shared)
        null = c.c_void_p()
        arguments = (c.c_void_p * 1)(c.addressof(null))
        plain = (case.kernel.handle, *map(c.c_uint32, shape), None, arguments)
        forms = ["ex"]
        if case.cluster == NONE:
            forms += ["cooperative"] if case.cooperative else ["plain", "plain", "node"]
        form = self.random.choice(forms)
        if form == "plain":
            return form, cuda.cuLaunchKernel(*plain, None)
        if form == "cooperative":
            return form, cuda.cuLaunchCooperativeKernel(*plain)
        if form == "node":
            graph = c.c_void_p()
            call("cuGraphCreate", c.byref(graph), 0)
            node = Node(case.kernel.handle, shape, c.addressof(arguments))
            status = cuda.cuGraphAddKernelNode_v2(
                c.byref(c.c_void_p()), graph, None, c.c_size_t(0), c.byref(node)
            )
            if status == 0 and not case.kernel.needs_cluster and self.random.randrange(2):
                form, ready = "instantiated", c.c_void_p()
                status = cuda.cuGraphInstantiateWithFlags(c.byref(ready), graph, c.c_uint64(0))
                if status == 0:
                    call("cuGraphExecDestroy", ready)
            call("cuGraphDestroy", graph)
            return form, status
        attributes = (Attribute * 2)((2, (case.cooperative,)), (4, case.cluster))
        config = Config(shape, None, attributes, 1 + (case.cluster != NONE))
        return form, cuda.cuLaunchKernelEx(c.byref(config), case.kernel.handle, arguments, None)

    def record(self, aim, kernel, *others):
        case = self.sound_case(kernel)
        for step in (*others, aim):
            getattr(self, step.replace("-", "_"))(case)
        within = case.grid[0] < 2**31 and max(case.grid[1:]) <= 65535
        clustered = case.cluster != NONE or kernel.cluster != NONE
        # How many clusters can be resident depends on the chip's layout, which no query tells.
        if (within and math.prod(case.grid) > MOST_BLOCKS) or (case.cooperative and clustered):
            return
        form, status = self.launch(case)
        state = (kernel.number, kernel.limit, kernel.large)
        shape = (*case.grid, *case.block, *case.cluster, case.cooperative, case.shared)
        print("launch", "several" if others else aim, form, *state, *shape, status)

    def run(self):
        small = [kernel for kernel in self.kernels if kernel.local < 1024 or kernel.pressure > 4]
        free = [k for k in small if not k.bound and k.block == NONE]
        aims = {
            "empty-launch": small,
            "grid-too-large": small,
            "block-too-large": [k for k in small if k.threads == 1024],
            "launch-bounds": [k for k in small if k not in free],
            "registers": [k for k in free if k.threads < 1024],
            "shared-memory-limit": small,
            "shared-memory-opt-in": small,
            "cooperative-too-large": small,
            "cluster-shape": small,
            "cluster-too-large": small,
        }
        for aim, kernels in aims.items():
            for _ in range(900):
                self.record(aim, self.random.choice(kernels))
        for _ in range(5000):
            first, *others = self.random.sample(list(aims), self.random.randint(2, 4))
            self.record(first, self.random.choice(small), *others)
        deep = [kernel for kernel in self.kernels if kernel not in small]
        for i in range(1000):
            others = self.random.sample(list(aims), i % 2)
            self.record("kernel-memory", self.random.choice(deep), *others)
        for _ in range(500):
            kernel = self.random.choice(small)
            size = self.random.choice((self.near(self.opt_in - kernel.static, 1024),) * 9 + (-4,))
            print("optin shared-memory-limit", kernel.number, size, kernel.opt_in(size))
        call("cuCtxSynchronize")
