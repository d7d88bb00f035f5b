"""Bad launches and allocations, in programs built every way that nvcc builds them."""

import pytest
from harness import dry_run, program, run
from stages import rules, stages, statuses

every_build = stages(
    "faults_shared13", "faults_static13", "faults_threaded13", "faults_shared12", "faults_static12"
)

# scenarios, rule, kernel, actual, limit, code from CUDA 13, code from CUDA 12
FAULTS = [
    ("grid=0", "empty-launch", "plain", 0, 1, 1, 9),
    ("grid-y=65536", "grid-too-large", "plain", 65536, 65535, 1, 9),
    ("block=1025", "block-too-large", "plain", 1025, 1024, 1, 9),
    ("block-z=65", "block-too-large", "plain", 65, 64, 1, 9),
    ("bounded=129", "launch-bounds", "bounded", 129, 128, 1, 1),
    ("hungry=512", "registers", "hungry", 86016, 65536, 701, 701),
    ("tile=232449", "shared-memory-limit", "dynamic_tile", 232449, 232448, 1, 1),
    ("mixed-tile=17408", "shared-memory-opt-in", "mixed_tile", 50176, 49152, 1, 1),
    ("cooperative=1057", "cooperative-too-large", "plain", 1057, 1056, 720, 720),
    ("cluster-grid=3", "cluster-shape", "plain", 3, 2, 912, 912),
    ("cluster=16", "cluster-too-large", "plain", 16, 8, 912, 912),
    ("deep-stack", "kernel-memory", "deep_stack", 600000, 524288, 1, 1),
]
SOUND = """grid=1 grid-y=65535 block=1024 block-z=64 bounded=128 hungry=384 tile=49152
    mixed-tile=16384 fitted-tile fitted-cooperative cluster=8 capture=128 allocators=1048576
    host-allocators=65536 reset grid=1 tile=49152""".split()


def vet_unchanged(stage, *scenarios, **options):
    """On a GPU, also requires what the program prints to be the same as without cuvet."""
    result = stage.vet(*scenarios, **options)
    if stage.real:
        bare = run(program(stage.name), *scenarios, env=options.get("env"))
        assert (result.out, result.code) == (bare.out, bare.code)
    return result


@every_build
def test_each_bad_launch_is_named(stage):
    result = vet_unchanged(stage, *(fault[0] for fault in FAULTS))
    assert statuses(result) == [fault[6 if "12" in stage.name else 5] for fault in FAULTS]
    # The second block-too-large folds into the first.
    expected = [fault[1:5] for fault in FAULTS if fault[0] != "block-z=65"]
    found = [(f["rule"], f["symbol"], f["actual"], f["limit"]) for f in result.errors]
    assert found == expected
    assert all(f["object"].endswith(stage.name) and f["fix"] for f in result.errors)
    assert result.summary["launches"] == len(FAULTS)
    assert sorted(result.summary["never_ran"]) == sorted({fault[2] for fault in FAULTS})


@every_build
def test_launches_at_each_limit_are_clean(stage):
    result = vet_unchanged(stage, *SOUND)
    assert set(statuses(result, "")) == {0}
    assert result.findings() == []
    summary = result.summary
    assert (summary["launches"], summary["graph_launches"], summary["allocations"]) == (15, 1, 8)
    assert summary["never_ran"] == []


@every_build
def test_a_kernel_that_ran_before_is_still_checked(stage):
    scenarios = "grid=1 grid=1 grid-y=65536 grid=1 opt-in=60000 tile=60000 tile=60000 opt-in=4"
    result = vet_unchanged(stage, *scenarios.split(), "tile=60000")
    assert rules(result) == ["grid-too-large", "shared-memory-opt-in"]
    assert result.summary["never_ran"] == []


@every_build
def test_a_warm_kernel_meets_each_fault_as_a_cold_one(stage):
    sound = {"cluster-grid=3": "cluster-grid=2", "cluster=16": "cluster=2"}
    faults = [fault[0] for fault in FAULTS if "=" in fault[0]] + ["block=0", f"tile={2**32 + 1}"]
    scenarios = [
        scenario
        for fault in faults
        for scenario in [sound.get(fault, fault.split("=")[0] + "=1")] * 3 + [fault]
    ]
    flags = ["--static-runtime", "on"] if "static" in stage.name else []
    cold, warm = (vet_unchanged(stage, *each, flags=flags) for each in (faults, scenarios))
    assert statuses(warm) == [code for last in statuses(cold) for code in (0, 0, 0, last)]
    assert warm.summary["launches"] == len(scenarios)
    cold, warm = (
        [(f["rule"], f["api"], f["symbol"], f["message"]) for f in result.findings()]
        for result in (cold, warm)
    )
    assert warm == cold and warm[-1][0] == "shared-memory-truncated"


@stages("stress")
@pytest.mark.parametrize("scenario", ["many", "configured", "cluster"])
def test_each_warm_launch_is_counted(stage, scenario):
    result = stage.vet(scenario, 7000)
    assert (result.code, rules(result), result.summary["launches"]) == (0, [], 7000)


@every_build
def test_truncated_shared_memory(stage):
    result = vet_unchanged(stage, f"tile={2**32 + 16}")
    assert statuses(result) == [0]
    if stage.name == "faults_static13":
        assert "shared-memory-truncated" in result.summary["unchecked"][0]
        result = vet_unchanged(stage, f"tile={2**32 + 16}", flags=["--static-runtime", "on"])
    assert result.finding("shared-memory-truncated")["actual"] == 2**32 + 16


@every_build
def test_graph_nodes_added_updated_and_captured(stage):
    result = vet_unchanged(stage, "graph-nodes")
    assert rules(result) == ["launch-bounds", "block-too-large", "grid-too-large"]
    assert (result.summary["launches"], result.summary["graph_launches"]) == (0, 1)
    assert rules(vet_unchanged(stage, "capture=129")) == ["launch-bounds"]


@every_build
def test_every_allocator(stage):
    result = vet_unchanged(stage, f"allocators={2**40}", f"malloc={2**64 - 4}")
    assert result.summary["allocations"] == 6
    assert {f["actual"] for f in result.findings("alloc-too-large")} == {2**40}
    assert len(result.findings("alloc-too-large")) >= 4  # by the driver's names, 3D is pitched
    assert "-4 bytes" in result.finding("alloc-negative")["message"]


@every_build
def test_threads_fold_into_one_finding(stage):
    result = vet_unchanged(stage, "threads=200")
    assert sorted(f["count"] for f in result.findings("launch-bounds"))[:4] == [1, 10, 100, 1000]
    assert (result.summary["launches"], result.summary["repeats"]) == (3200, 1599)


@stages("faults_shared13", "faults_shared12")
def test_a_million_bad_launches_print_once(stage):
    result = stage.vet("repeat=1000000")
    assert rules(result) == ["grid-too-large"]
    assert len(result.findings()) <= 8
    assert result.summary["repeats"] == 999_999


@stages("faults_static12")
def test_without_cupti_the_summary_says_what_went_unseen(stage):
    for flags in (["--static-runtime", "off"], ["--cupti", program("lib/libcudart.so.12")]):
        result = stage.vet("grid=0", "bounded=129", flags=flags)
        assert rules(result) == ["launch-bounds"]
        assert "grid-too-large" in result.summary["unchecked"][0]
    assert stage.vet("grid=1").of_type("start")[0]["cupti"]


def test_allocation_that_does_not_fit_beside_the_others():
    result = dry_run("t4", program("faults_shared13"), *[f"malloc={10 << 30}"] * 2)
    assert statuses(result, "malloc") == [0, 2]
    finding = result.finding("alloc-failed")
    assert finding["severity"] == "warning" and "holds 10 GiB" in finding["message"]


@pytest.mark.parametrize("name", ["faults_shared13", "faults_shared12"])
def test_each_device_is_judged_by_its_own_limits(name):
    steps = "opt-in=90000 tile=90000 tile=90000 device=1 tile=90000 device=0 tile=90000"
    result = dry_run("a100,t4", program(name), *steps.split())
    assert statuses(result) == [0, 0, 1, 0]
    finding = result.finding("shared-memory-limit")
    assert (finding["device"], finding["limit"]) == ("T4", 65536)


@stages("driver_faults")
@pytest.mark.parametrize("way", ["linked", "dlsym", "resolver-v1", "resolver", "per-thread"])
def test_driver_api(stage, way):
    result = vet_unchanged(stage, program("kernels.fatbin"), way)
    assert rules(result) == [
        "empty-launch",
        "grid-too-large",
        "block-too-large",
        "launch-bounds",
        "registers",
        "shared-memory-opt-in",
        "shared-memory-limit",
        "cooperative-too-large",
        "unexplained-failure",
        "alloc-negative",
        "alloc-too-large",
    ]
    assert result.summary["launches"] == 10


@stages("driver_faults")
def test_facts_go_with_their_module(stage):
    result = vet_unchanged(stage, program("kernels.fatbin"), "linked", "reload")
    assert statuses(result, "run") == [0, 1] * 10
    assert {f["symbol"] for f in result.findings()} == {"bounded"}


@stages("faults_shared13", "faults_static13")
def test_no_visible_device(stage):
    result = vet_unchanged(stage, "grid=1", "grid=1", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "CUDA_VISIBLE_DEVICES is ''" in result.finding("init-failed")["message"]


@stages("hazards")
def test_thousands_of_kernels_are_each_still_checked(stage):
    result = stage.vet("many", flags=["--target", "t4", "--ptx-compiler=off"])
    assert result.code == 0 and result.summary["launches"] == 2 * 1500 + 2
    found = [(f["rule"], f["symbol"]) for f in result.errors]
    assert found == [("block-too-large", "k7"), ("shared-memory-limit", "k8")]
