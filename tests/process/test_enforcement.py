"""--on-violation and --repair."""

import signal

from stages import rules, stages, statuses

every_runtime = stages("faults_shared13", "faults_static13", "faults_shared12", "faults_static12")
TRUNCATED = f"tile={2**32 + 16}"
BLOCK = ["--on-violation", "block"]


@stages("faults_shared13", "faults_shared12", "faults_static12")
def test_block_stops_what_the_driver_lets_through(stage):
    result = stage.vet("tile=16", TRUNCATED, TRUNCATED, "hungry=512", "tile=16", flags=BLOCK)
    assert statuses(result) == [0, 1, 1, 701, 0]
    assert "blocked" in result.finding("shared-memory-truncated")["effect"]


@stages("atomics_live")
def test_block_stops_every_launch_of_a_faulty_kernel(stage):
    assert statuses(stage.vet("local", "device", flags=BLOCK)) == [1, 1]
    assert statuses(stage.vet("system", "pinned", flags=BLOCK)) == [0, 0]
    raised = [*BLOCK, "--severity", "atomic-host-memory=error"]
    assert statuses(stage.vet("system", "pinned", flags=raised)) == [1, 1]


@stages("faults_shared13")
def test_targets_and_suppressed_findings_are_never_enforced(stage, tmp_path):
    (tmp_path / "known").write_text("shared-memory-truncated:dynamic_tile\n")
    flags = ["--on-violation=abort", "--target=t4", "--suppressions", tmp_path / "known"]
    result = stage.vet("opt-in=70000", "tile=70000", TRUNCATED, flags=flags)
    assert (result.code, statuses(result)) == (0, [0, 0])
    assert rules(result) == ["shared-memory-limit"] and result.summary["suppressed"] == 1


@every_runtime
def test_abort_stops_at_the_faulty_call(stage):
    result = stage.vet("grid=1", "grid=0", "grid=1", flags=["--on-violation", "abort"])
    assert result.code in (-signal.SIGABRT, 128 + signal.SIGABRT)
    assert (statuses(result), rules(result)) == ([0], ["empty-launch"])
    assert result.summary["never_ran"] == []


@every_runtime
def test_repair_opts_in_when_the_device_has_room(stage):
    steps = "tile=55296 tile=55296 opt-in-elsewhere=4 tile=55296 mixed-tile=199680 tile=232449"
    result = stage.vet(*steps.split(), flags=["--repair", "shared-memory-opt-in"])
    assert statuses(result) == [0, 0, 0, 0, 1]
    assert rules(result) == ["shared-memory-limit"]
    repairs = [(event["action"], event["symbol"]) for event in result.of_type("event")]
    assert repairs == [("repair", "dynamic_tile"), ("repair", "mixed_tile")]
