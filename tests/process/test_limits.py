"""Tensor maps, textures, peers, pools, shares of a device, and what counts as live memory."""

import pytest
from harness import check, dry_run, program
from stages import rules, stages, statuses

MIB = 1 << 20


def dry(device, steps, *flags):
    return dry_run(device, program("limits"), *steps.split(), flags=flags)


def last(result):
    return statuses(result, "step")[-1]


@pytest.fixture
def profile(tmp_path):
    def write(settings):
        path = tmp_path / "changed.ini"
        path.write_text(
            "[device]\nformat = 1\nname = changed\ncompute_capability = 9.0\n"
            f"sm_count = 132\ntotal_memory = 80GiB\n{settings}\n"
        )
        return str(path)

    return write


# Steps that pass, the next that fails, its status, its rule and some of its message.
LIMITS = [
    ("map=6944", "map=6932", 1, "tensor-map", "[0] is 6932; it must be a multiple of 16"),
    ("map-box=256", "map-box=260", 1, "tensor-map", "boxDim[0] is 260; it must be from 1 to 256"),
    ("map-swizzled=32", "map-swizzled=64", 1, "tensor-map", "the limit is 128 bytes"),
    ("map-offset=16", "map-offset=8", 1, "tensor-map", "it is 8 past one"),
    ("im2col=128", "im2col=129", 1, "tensor-map", "pixelBoxLowerCorner[0] is -129"),
    ("texture=1248", "texture=1200", 1, "texture-limit", "a multiple of 32"),
    ("linear=1073741824", "linear=1073741825", 1, "texture-limit", "the limit is 1073741824"),
    ("array-3d=5000", "array-3d=16385", 1, "texture-limit", "the limit is 16384"),
    ("stack=2048", "stack=523713", 1, "kernel-memory", "the limit is 523712"),
    ("shared=229376 cluster=4 cooperative=96", "cooperative=132", 720, "cooperative-too-large",
     "33 clusters of 4 blocks"),
    ("shared=229376 cluster=16 cooperative=80", "cooperative=128", 720, "cooperative-too-large",
     "8 clusters of 16 blocks"),
    ("green-stream=16 cooperative=32", "cooperative=33", 720, "cooperative-too-large",
     "context has 16 of the device's"),
    ("green-current=24 cooperative=48", "cooperative=49", 720, "cooperative-too-large",
     "context has 24 of the device's"),
    ("cluster=2 preferred=4 launch=20", "preferred=5 launch=20", 912, "cluster-shape",
     "(5, 1, 1) is no multiple of the regular one"),
    ("cluster=2 preferred=4 launch=8", "launch=6", 912, "cluster-shape", "not divide the grid"),
    ("node=265", "node-cooperative", 720, "cooperative-too-large", "has 265 blocks"),
    ("node=264 node-cooperative", "node=265", 720, "cooperative-too-large", "has 265 blocks"),
    ("node=6 node-cluster=3", "node-cluster=4", 912, "cluster-shape", "grid.x is 6"),
    ("node=8 node-cluster=4", "node=9", 912, "cluster-shape", "grid.x is 9"),
]  # fmt: skip


@stages("limits")
@pytest.mark.parametrize("passes, fails, status, rule, words", LIMITS, ids=[c[1] for c in LIMITS])
def test_both_sides_of_a_limit(stage, passes, fails, status, rule, words):
    result = stage.vet(*passes.split(), *fails.split())
    *before, refused = statuses(result, "step")
    assert (set(before), refused) == ({0}, status), result.out
    (found,) = result.findings()
    assert (found["rule"], found["count"]) == (rule, 1)
    assert words in found["message"] and found["fix"]


def test_clusters_leave_multiprocessors_of_an_h100_unused():
    result = dry("h100", "shared=229376 cluster=4 cooperative=120 cooperative=128")
    assert statuses(result, "step")[-2:] == [0, 720]
    assert result.finding("cooperative-too-large")["limit"] == 120


def test_a_layout_that_is_not_known_is_no_pass():
    result = dry("h100", "shared=229376 cluster=4 cooperative=112", "--target", "h100-pcie")
    assert "groups its multiprocessors" in result.finding("unchecked")["message"]


def test_a_target_is_judged_by_a_nodes_attributes():
    result = dry("h100", "node=264 node-cooperative node-cluster=2", "--target", "t4")
    assert set(rules(result)) == {"cooperative-too-large", "cluster-unsupported"}


def test_an_older_target_has_smaller_arrays():
    found = dry("h100", "array-3d=5000", "--target", "sm_52").finding("texture-limit")
    assert (found["actual"], found["limit"]) == (5000, 4096)


def test_tensor_maps_on_a_gpu_without_them():
    assert last(dry("t4", "map=4096")) == 801
    assert rules(dry("t4", "map=4096")) == ["tensor-map"]
    assert rules(dry("h100", "map=4096", "--target", "t4,b200")) == ["tensor-map"]
    assert not dry("h100", "ask-architecture map=4096", "--target", "t4").findings()


def test_stacks_must_fit_in_what_is_free():
    assert not dry("h100", "leave-free=28000 frame-100000").findings()
    for step in ("frame-100000", "stack=100000"):
        result = dry("h100", f"leave-free=16384 {step}")
        assert (last(result), rules(result)) == (2, ["kernel-memory"])
        message = result.finding("kernel-memory")["message"]
        assert "all 270336 threads" in message and "25.3 GiB" in message and "is free" in message


def test_stacks_must_fit_beside_the_allocations_on_a_target():
    assert not rules(dry("h100", "malloc=10000 frame-100000", "--target", "t4"))
    result = dry("h100", "malloc=12000 frame-100000", "--target", "t4")
    assert (last(result), rules(result)) == (0, ["kernel-memory"])


@pytest.mark.parametrize("step", ["malloc-async=1", "pool"])
def test_a_device_without_pools(profile, step):
    without = profile("memory_pools = no")
    for result in (dry(without, step), dry("h100", step, "--simulate", without)):
        assert (last(result), rules(result)) == (801, ["pool-unsupported"])
    result = dry("h100", step, "--target", without)
    assert (last(result), rules(result)) == (0, ["pool-unsupported"])
    assert not rules(dry("h100", f"ask-pools {step}", "--target", without))
    assert not dry("t4", step, "--target", "l4").findings()


def test_a_pair_without_peer_access(profile):
    without = profile("peer_access = no")
    pair = f"{without},{without}"
    for result in (dry(pair, "peer=1"), dry("h100,h100", "peer=1", "--simulate", without)):
        assert (last(result), rules(result)) == (217, ["peer-access"])
    assert rules(dry("h100,h100", "peer=1", "--target", without)) == ["peer-access"]
    assert rules(dry("h100,t4", "peer=1")) == ["peer-access"]
    found = dry(pair, "allocate-on=1 launch=1").finding("peer-access")
    assert "parameter 1 points to memory of GPU 1" in found["message"]
    assert not dry(pair, "allocate-on=0 launch=1 physical=2 grant=0").findings()
    assert rules(dry(pair, "physical=2 grant=1")) == ["peer-access"]


def test_a_program_that_asks_for_peer_access_first(profile):
    without = profile("peer_access = no")
    for devices, flags, status in (
        (f"{without},{without}", (), -1),
        ("h100,h100", ("--simulate", without), -1),
        ("h100,h100", ("--target", without), 0),
    ):
        result = dry(devices, "peer-if-able=1", *flags)
        assert (last(result), result.findings()) == (status, [])


def test_unknown_peer_access_is_not_yes(profile):
    result = dry("rtx3090,rtx3090", "peer=1 allocate-on=1 launch=1")
    assert "peer access" in result.finding("unchecked")["message"] and not rules(result)
    able = profile("peer_access = yes")
    assert not dry(f"{able},{able}", "peer=1 allocate-on=1 launch=1").findings()


PEAKS = [
    ("array=256 malloc=128", 384),
    ("array=256 free-array malloc=128", 256),
    ("allocation-nodes=256 malloc=128", 128),
    ("allocation-nodes=256 malloc=128 run-graph", 384),
    ("capture-allocation=256 malloc=128 run-graph", 384),
    ("capture-allocation=256 run-graph run-graph trim malloc=128", 256),
    ("physical=256 retain release unmap malloc=128", 384),
    ("physical=256 release retain unmap malloc=128", 384),
    ("physical=256 retain release release unmap malloc=128", 256),
]


@stages("limits")
@pytest.mark.parametrize("steps, peak", PEAKS)
def test_what_counts_in_the_peak(stage, steps, peak):
    result = stage.vet(*steps.split(), flags=["--target", "t4"])
    assert set(statuses(result, "step")) == {0} and not result.findings()
    assert result.summary["peak_memory"] == (2 + peak) * MIB


@pytest.mark.parametrize(
    "steps",
    [
        "array=4000 " * 4,
        "allocation-nodes=16000 run-graph",
        "physical=8000 retain release unmap malloc=8000",
    ],
)
def test_those_can_be_too_much_for_a_target(steps):
    assert set(rules(dry("h100", steps, "--target", "t4"))) == {"memory-peak"}


def test_a_mig_slice_is_a_target():
    result = check("h100-1g.10gb,h100", program("limits"), "cooperative=33")
    assert result.results == ["fails", "ok"]
    assert result.finding("cooperative-too-large")["limit"] == 32
