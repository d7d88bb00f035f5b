"""--target and --simulate: what would happen on a GPU that is not the one running."""

import pytest
from harness import cuvet, dry_run, program
from stages import rules, stages, statuses

several_images = stages("faults_shared13", "faults_shared12")


def by_device(result, rule):
    return {f["device"]: f for f in result.findings(rule)}


@several_images
def test_targets_are_judged_and_nothing_changes(stage):
    steps = "tile=1024 tile=1024 opt-in=106496 tile=106496 cluster=2 cooperative=1000".split()
    result = stage.vet(*steps, flags=["--target", "t4,a100,l4"])
    assert set(statuses(result, "")) == {0}
    limits = {name: f["limit"] for name, f in by_device(result, "shared-memory-limit").items()}
    assert limits == {"T4": 65536, "L4": 101376}
    assert len(by_device(result, "cluster-unsupported")) == 3
    resident = {name: f["limit"] for name, f in by_device(result, "cooperative-too-large").items()}
    assert resident == {"T4": 40 * 4, "A100 SXM4 80GB": 108 * 8, "L4": 58 * 6}
    assert result.summary["never_ran"] == []


def test_a_target_finding_points_to_check():
    command = (program("faults_shared13"), "opt-in=70000", "tile=70000")
    assert "cuvet check" in cuvet("run", "--dry-run=h100", "--target=t4", "--", *command).err


@several_images
def test_what_breaks_everywhere_is_said_once(stage):
    result = stage.vet("block=1025", "hungry=512", f"malloc={2**63}", flags=["--target", "t4,a100"])
    assert rules(result) == ["block-too-large", "registers", "alloc-negative"]


@stages("faults_static13")
def test_target_without_an_image_or_with_only_ptx(stage):
    result = stage.vet("grid=1", "grid=2", flags=["--target", "t4,b200", "--ptx-compiler=off"])
    assert "code=sm_75" in by_device(result, "no-kernel-image")["T4"]["fix"]
    assert "only PTX" in by_device(result, "unchecked")["B200"]["message"]


def test_target_with_an_old_driver():
    result = dry_run("h100", program("faults_shared13"), "grid=1", flags=["--target", "a100@535"])
    assert "driver 580" in result.finding("driver-too-old")["fix"]


@several_images
def test_peak_memory(stage):
    flags = ["--target", "nano"]
    assert stage.vet(f"allocators={2 << 30}", flags=flags).findings() == []
    step = f"malloc={3 << 30}"
    assert stage.vet(step, "reset", step, flags=flags).findings() == []
    result = stage.vet(step, step, step, flags=flags)
    assert result.finding("memory-peak")["actual"] == 6 << 30
    assert result.summary["peak_memory"] == 9 << 30


@stages("driver_faults")
def test_peak_memory_follows_mappings_and_contexts(stage):
    command, flags = (program("kernels.fatbin"), "linked"), ["--target", "nano"]
    result = stage.vet(*command, "come-and-go", flags=flags)
    assert set(statuses(result, "")) == {0} and result.findings() == []
    assert rules(stage.vet(*command, "stay-mapped", flags=flags)) == ["memory-peak"]


@stages("faults_shared13", "faults_static13")
def test_only_object_lists_the_kernels_never_launched(stage):
    result = stage.vet("grid=1", "bounded=129", flags=["--only-object", "faults_*"])
    never = set(result.summary["never_launched"])
    assert never == {
        "narrow_on_turing",
        "hungry",
        "dynamic_tile",
        "mixed_tile",
        "deep_stack",
        "unused",
    }
    assert stage.vet("bounded=129", flags=["--only-object", "libother.so"]).findings() == []


simulated = stages("faults_shared13", "faults_static13", "faults_shared12", "faults_static12")


def answers(result):
    return dict(line.split() for line in result.out.splitlines())


@simulated
def test_simulate_reports_the_lesser_limits(stage):
    seen = answers(stage.vet("describe", flags=["--simulate", "t4"]))
    memory = "15835660288"
    assert seen == {
        **{"cc": "9.0", "sms": "40", "shared": "65536", "memory": memory, "total": memory},
        **{"clusters": "0", "blocks": "4", "free-fits": "1", "end": "0"},
    }
    seen = answers(stage.vet("describe", flags=["--simulate", "b200", "--simulate-arch"]))
    assert (seen["cc"], seen["sms"]) == ("10.0", "132")


@simulated
def test_a_program_that_asks_passes_and_one_that_assumes_fails(stage):
    flags = ["--simulate", "t4"]
    result = stage.vet("fitted-tile", "fitted-cooperative", flags=flags)
    assert set(statuses(result, "")) == {0} and rules(result) == []
    steps = ["opt-in=98304", "tile=98304", "tile=98304", "cooperative=161", "cluster=2"]
    result = stage.vet(*steps, *[f"malloc={10 << 30}"] * 2, flags=flags)
    assert statuses(result, "") == [1, 1, 1, 720, 912, 0, 2, 0]
    assert rules(result) == [
        "shared-memory-limit",
        "cooperative-too-large",
        "cluster-unsupported",
        "alloc-failed",
    ]
    assert {f["device"] for f in result.findings()} == {"T4"}


@stages("newer_shared13", "newer_shared12")
def test_simulate_arch_refuses_kernels_with_no_image(stage):
    assert rules(stage.vet(flags=["--simulate", "a100"])) == []
    result = stage.vet(flags=["--simulate", "a100", "--simulate-arch"])
    assert [line.split()[0] for line in result.out.splitlines()] == ["209"] * 3
    assert len(result.findings("no-kernel-image")) == 3


@pytest.mark.parametrize(
    ("steps", "rule", "words"),
    [
        (["block=100"], "partial-warp", "28 lanes"),
        (["block=32", "hungry=384"], "low-occupancy", "limited by registers"),
        (["grid=8"], "idle-multiprocessors", "8 blocks for 132"),
    ],
)
def test_advice_only_when_asked_for(steps, rule, words):
    command = (program("faults_shared13"), *steps)
    assert words in dry_run("h100", *command, flags=["--advice"]).finding(rule)["message"]
    assert dry_run("h100", *command).findings() == []


def test_advice_on_code():
    jit = dry_run("b200", program("faults_shared13"), "grid=1", flags=["--advice"])
    assert "code=sm_100" in jit.finding("ptx-jit")["fix"]
    doubles = (program("atomics_live"), "doubles", "device")
    assert dry_run("rtx3090", *doubles, flags=["--advice"]).finding("slow-fp64")
    assert dry_run("h100", *doubles, flags=["--advice"]).findings("slow-fp64") == []


@stages("atomics_live")
def test_stub_kernel(stage):
    result = stage.vet("doubles", "device", flags=["--target", "t4,rtx3090"])
    assert rules(result) == ["stub-kernel"] and result.finding("stub-kernel")["device"] == "T4"


@stages("hazards")
def test_simulate_accepts_an_opt_in_made_again_after_a_reset(stage):
    result = stage.vet("reset", flags=["--simulate", "t4"])
    assert (result.code, rules(result)) == (0, []), result.err


@stages("faults_shared13", "faults_shared12")
def test_simulate_offers_no_block_that_it_would_refuse(stage):
    assert stage.vet("fitted-block").out.startswith("threads 1024\nlaunch 0")
    result = stage.vet("fitted-block", flags=["--simulate", "t4"])
    assert result.out.startswith("threads 256\nlaunch 0")


@stages("driver_faults")
def test_simulate_arch_leaves_room_for_both_remedies(stage, tmp_path):
    module = tmp_path / "hopper.ptx"
    head = ".version 8.0\n.target sm_90\n.address_size 64\n"
    module.write_text(head + ".visible .entry plain(.param .u64 out) { ret; }\n")
    command, flags = (module, "linked", "once"), ["--simulate", "rtx4090", "--simulate-arch"]
    assert statuses(stage.vet(*command, flags=flags), "loaded") == [209]
    for remedy in ("--fallback=auto", f"--substitute=plain={program('kernels.fatbin')}"):
        result = stage.vet(*command, flags=[*flags, remedy])
        assert statuses(result, "") == [0, 0, 0] and result.summary["substituted"] == 1
