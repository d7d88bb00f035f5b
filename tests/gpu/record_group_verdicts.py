"""The sweeps of record_verdicts.py over launches that depend on more than the kernel and the chip.

    group AIM FORM (as launch, up to SHARED) PREFERRED*3 SMS CLUSTERS STATUS
    stack AIM FORM BYTES RESERVED FREE FREE_AFTER STATUS
SMS is the count of the launch's context. CLUSTERS is what cuOccupancyMaxActiveClusters answered,
or -1. A FORM that starts with "set-" is that change to a graph node, with the launch that it makes.
BYTES is a stack limit or a kernel's frame, and RESERVED the stack limit before the call.
Every kernel returns at once.
"""

import copy
import ctypes as c
import math

from record_launch_verdicts import NONE, Attribute, Config, Kernel, Launches, Node
from sweep import ask, call, cuda

COOPERATIVE, CLUSTER, PREFERRED = 2, 4, 11
NULL = c.c_void_p()
ARGUMENTS = (c.c_void_p * 1)(c.addressof(NULL))


def shape_of(case):
    return (c.c_uint32 * 7)(*case.grid, *case.block, case.shared)


class Groups(Launches):
    stream = None

    def load_kernels(self):
        self.kernels = [
            *(Kernel(pressure) for pressure in (4, 4, 36, 66, 130)),
            Kernel(4, 20000),
            Kernel(bound=256, max_cluster=4),
            Kernel(needs_cluster=True),
            *(Kernel(cluster=(n, 1, 1), needs_cluster=True) for n in (2, 4, 16)),
            Kernel(block=(64, 1, 1), cluster=(2, 1, 1), as_clusters=True),
        ]
        for number, kernel in enumerate(self.kernels):
            kernel.load(number)

    def config(self, case):
        given = [(COOPERATIVE, (case.cooperative,))]
        given += [(CLUSTER, case.cluster)] * (case.cluster != NONE)
        given += [(PREFERRED, case.preferred)] * (case.preferred != NONE)
        return Config(shape_of(case), self.stream, (Attribute * 3)(*given), len(given))

    def unit(self, case):
        return case.cluster if case.cluster != NONE else case.kernel.cluster

    def clusters(self, case):
        """How many can be resident, as the driver says."""
        probe, count = copy.copy(case), c.c_int()
        probe.cooperative, probe.preferred, probe.grid = 0, NONE, self.unit(case)
        if probe.grid == NONE:
            return -1
        config = self.config(probe)
        ask_it = cuda.cuOccupancyMaxActiveClusters
        return -1 if ask_it(c.byref(count), case.kernel.handle, c.byref(config)) else count.value

    def sound_case(self, kernel):
        case = super().sound_case(kernel)
        case.preferred = NONE
        return case

    def resident_case(self, sizes):
        """A cooperative grid near what can be resident, in clusters of one of these sizes."""
        pick = self.random
        kernels = [k for k in self.kernels if math.prod(k.cluster) <= max(sizes)]
        case = self.sound_case(pick.choice(kernels))
        self.cooperative_too_large(case)
        case.kernel.allow_large(1)
        size = pick.choice(sizes)
        if size and case.kernel.cluster == NONE:
            case.cluster = tuple(self.split(size))
        unit = self.unit(case)
        if unit != NONE:
            by_sms = math.prod(case.grid) // math.prod(unit)
            fit = self.clusters(case)
            count = max(1, self.near(pick.choice((fit, fit, fit, by_sms, fit // 2)), 2))
            case.grid = [n * m for n, m in zip(unit, self.split(count), strict=True)]
            if case.kernel.as_clusters and pick.randrange(2):
                case.grid = [count, 1, 1]
        return case

    def preferred_case(self):
        pick = self.random
        case = self.sound_case(pick.choice(self.kernels))
        case.kernel.allow_large(pick.randrange(2))
        if case.kernel.cluster == NONE and pick.randrange(8):
            case.cluster = tuple(self.split(pick.choice((1, 2, 2, 3, 4, 8))))
        unit = max(self.unit(case), (1, 1, 1))
        preferred = [n * m for n, m in zip(unit, self.split(pick.randint(1, 4)), strict=True)]
        if pick.randrange(3) == 0:
            preferred[pick.randrange(3)] += pick.choice((1, -1))
        case.preferred = tuple(preferred)
        case.grid = [n * pick.randint(1, 2) for n in unit]
        if pick.randrange(3):
            case.grid = [n * max(m, 1) for n, m in zip(case.grid, preferred, strict=True)]
        return case

    def say(self, aim, form, case, status):
        kernel = case.kernel
        shape = (*case.grid, *case.block, *case.cluster, case.cooperative, case.shared)
        more = (*case.preferred, self.sms, self.clusters(case))
        print("group", aim, form, kernel.number, kernel.limit, kernel.large, *shape, *more, status)
        return status

    def record_launch(self, aim, case):
        handle = case.kernel.handle
        if case.cooperative and case.cluster == case.preferred == NONE and self.random.randrange(2):
            shape = map(c.c_uint32, shape_of(case))
            status = cuda.cuLaunchCooperativeKernel(handle, *shape, self.stream, ARGUMENTS)
            self.say(aim, "cooperative", case, status)
        else:
            status = cuda.cuLaunchKernelEx(c.byref(self.config(case)), handle, ARGUMENTS, None)
            self.say(aim, "ex", case, status)

    def run(self):
        for i in self.rounds(15000):
            if i % 4 == 0:
                self.record_launch("preferred", self.preferred_case())
            elif i % 4 == 1:
                case = self.resident_case((0, 1, 2, 4, 8))
                others = (self.cluster_shape, self.cluster_too_large, self.shared_memory_opt_in)
                self.random.choice((*others, self.registers))(case)
                self.record_launch("several", case)
            else:
                self.record_launch("resident", self.resident_case((*range(1, 17), 2, 4, 8)))
        call("cuCtxSynchronize")


class NodeAttributes(Groups):
    """Driver 580 takes no preferred cluster as a node's attribute, whatever its shape."""

    def record_node(self, aim, wanted):
        case = copy.copy(wanted)
        case.cooperative, case.cluster, case.preferred = 0, NONE, NONE
        graph, node = c.c_void_p(ask("cuGraphCreate", 0, kind=c.c_void_p)), c.c_void_p()

        def parameters(of):
            return c.byref(Node(of.kernel.handle, shape_of(of), c.addressof(ARGUMENTS)))

        def change(name):
            changed = copy.copy(case)
            if name == "grid":
                changed.grid = [max(1, self.near(case.grid[0], 2, 4)), *case.grid[1:]]
                status = cuda.cuGraphKernelNodeSetParams_v2(node, parameters(changed))
            else:
                value = getattr(wanted, name)
                setattr(changed, name, value)
                words = (c.c_uint32 * 16)(*((value,) if name == "cooperative" else value))
                status = cuda.cuGraphKernelNodeSetAttribute(
                    node, COOPERATIVE if name == "cooperative" else CLUSTER, words
                )
            return None if self.say(aim, "set-" + name, changed, status) else changed

        if not cuda.cuGraphAddKernelNode_v2(
            c.byref(node), graph, None, c.c_size_t(0), parameters(case)
        ):
            names = ["cooperative", "cluster"]
            self.random.shuffle(names)
            names = [n for n in names if getattr(wanted, n) not in (0, NONE)]
            for name in names + ["grid"] * (self.random.randrange(3) == 0):
                case = case and change(name)
            if case:
                ready = c.c_void_p()
                status = cuda.cuGraphInstantiateWithFlags(c.byref(ready), graph, c.c_uint64(0))
                if self.say(aim, "instantiated", case, status) == 0:
                    call("cuGraphExecDestroy", ready)
        call("cuGraphDestroy", graph)

    def run(self):
        for i in self.rounds(8000):
            if i % 4 < 2:
                case = self.sound_case(self.random.choice(self.kernels))
                self.random.choice((self.cluster_shape, self.cluster_too_large))(case)
                self.record_node("cluster", case)
            else:
                self.record_node("resident", self.resident_case((0, 0, 0, 1, 2, 3, 4, 8, 16)))


class GreenContexts(Groups):
    def run(self):
        whole = (c.c_uint32 * 128)()
        primary = c.c_void_p(ask("cuCtxGetCurrent", kind=c.c_void_p))
        call("cuDeviceGetDevResource", 0, whole, 1)
        for wanted in (8, 16, 24, 40, 64, 96):
            part = (c.c_uint32 * 128)()
            call("cuDevSmResourceSplitByCount", part, c.byref(c.c_uint(1)), whole, None, 0, wanted)
            description = ask("cuDevResourceGenerateDesc", part, 1, kind=c.c_void_p)
            green = c.c_void_p(
                ask("cuGreenCtxCreate", c.c_void_p(description), 0, 1, kind=c.c_void_p)
            )
            stream = c.c_void_p(ask("cuGreenCtxStreamCreate", green, 1, 0, kind=c.c_void_p))
            context = c.c_void_p(ask("cuCtxFromGreenCtx", green, kind=c.c_void_p))
            for aim, current, self.stream in (
                ("stream", primary, stream),
                ("current", context, None),
            ):
                call("cuCtxSetCurrent", current)
                owner = c.c_void_p()
                call("cuStreamGetCtx", self.stream, c.byref(owner))
                call("cuCtxGetDevResource", owner, part, 1)
                self.sms = part[24]
                for _ in self.rounds(600, 1):
                    case = self.resident_case((0, 0, 0, 2, 4))
                    if self.clusters(case):
                        self.record_launch(aim, case)
                call("cuStreamSynchronize", self.stream)
            call("cuCtxSetCurrent", primary)


class Stacks(Groups):
    def load_kernels(self):
        self.kernels = [Kernel(local=size) for size in (*range(1500, 9000, 700), 100_000)]
        for number, kernel in enumerate(self.kernels):
            kernel.load(number)

    def free(self):
        return ask("cuMemGetInfo_v2", c.byref(c.c_size_t()), kind=c.c_size_t)

    def record_stack(self, aim, size, kernel=None):
        before = (ask("cuCtxGetLimit", 0, kind=c.c_size_t), self.free())
        if kernel:
            status = cuda.cuLaunchKernel(kernel.handle, 1, 1, 1, 32, 1, 1, 0, None, ARGUMENTS, None)
        else:
            status = cuda.cuCtxSetLimit(0, c.c_size_t(size))
        print("stack", aim, "launch" if kernel else "limit", size, *before, self.free(), status)

    def run(self):
        pick, threads = self.random, self.sms * 2048
        ballast = ask("cuMemAlloc_v2", c.c_size_t(self.free() - (3 << 30)), kind=c.c_uint64)
        for _ in self.rounds(600, 3):
            call("cuCtxSetLimit", 0, c.c_size_t(1024))
            self.record_stack("small", pick.choice((0, 100, 1024, 1024, 1400)))
            kernel = pick.choice(self.kernels[:-1])
            leave = (kernel.local - pick.choice((0, 1024))) * threads + pick.randint(
                -200, 400
            ) * 2**20
            size = c.c_size_t(max(self.free() - max(leave, 32 << 20), 1))
            more = ask("cuMemAlloc_v2", size, kind=c.c_uint64)
            self.record_stack(
                "device", self.near(pick.choice((512 << 10, 523_360, 400_000)), 16, 512)
            )
            self.record_stack("free", self.kernels[-1].local, self.kernels[-1])
            if pick.randrange(2):
                self.record_stack("free", kernel.local, kernel)
            else:
                self.record_stack("free", kernel.local + pick.randrange(64))
            call("cuCtxSynchronize")
            call("cuMemFree_v2", c.c_uint64(more))
        call("cuMemFree_v2", c.c_uint64(ballast))
