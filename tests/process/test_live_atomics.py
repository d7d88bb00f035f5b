"""The Atomics rules in a running program, and the kernels that cuvet puts in another's place."""

import pytest
from harness import dry_run, program, run, vet
from stages import rules, stages, statuses


@stages("atomics_live")
@pytest.mark.parametrize("kernel", ["system", "struct"])
def test_system_scope_atomic_on_pinned_memory(stage, kernel):
    result = stage.vet(kernel, "pinned", flags=["--target", "gh200"])
    assert "combine on the CPU" in result.finding("atomic-host-memory")["fix"]
    assert (statuses(result), result.summary["repeats"]) == ([0, 0], 1)
    assert stage.vet(kernel, "device").findings() == []


@stages("atomics_live")
def test_pageable_memory(stage):
    result = stage.vet("system", "pageable", flags=["--target", "t4"])
    assert "pageableMemoryAccess" in result.findings("atomic-host-memory")[0]["message"]


@pytest.mark.parametrize(
    ("device", "memory", "expected"),
    [
        ("gh200", "pinned", []),
        ("gh200", "pageable", []),
        ("h100", "managed", []),
        ("orin", "managed", ["atomic-host-memory"]),
        ("rtx3090", "pinned", ["unchecked"]),
        ("h100,h100", "peer", ["unchecked"]),
    ],
)
def test_each_kind_of_memory_needs_its_own_flag(device, memory, expected):
    result = dry_run(device, program("atomics_live"), "system", memory)
    assert [finding["rule"] for finding in result.findings()] == expected


@stages("atomics_live")
def test_device_scope_atomic_gets_a_note(stage):
    assert stage.vet("device", "pinned").findings() == []
    assert stage.vet("device", "pinned", flags=["--advice"]).finding("atomic-scope")


@stages("atomics_live")
def test_faults_that_only_ptx_shows(stage):
    assert rules(stage.vet("local", "device")) == ["atomic-local-memory"]
    assert rules(stage.vet("float-loop", "device")) == ["atomic-cas-nan"]


def outcomes(result):
    return [int(line.split()[0]) for line in result.out.splitlines()]


def events(result, action):
    return [event for event in result.of_type("event") if event["action"] == action]


@pytest.mark.parametrize("name", ["newer_shared13", "newer_shared12"])
def test_without_fallback_the_finding_offers_it(name):
    result = dry_run("rtx4090", program(name))
    assert outcomes(result) == [209] * 3
    offered = {
        f["symbol"]: "--fallback auto" in f["fix"] for f in result.findings("no-kernel-image")
    }
    assert offered == {"add_pair": True, "use_cluster": False, "add_offset": True}
    assert "v2.f32" in result.finding("atomic-unsupported")["message"]
    assert result.summary["launches"] == 3
    assert len(result.summary["never_ran"]) == 3


@stages("newer_shared13", "newer_shared12")
@pytest.mark.parametrize("device", ["rtx4090", "t4"])
def test_fallback_refuses_only_what_it_cannot_lower(stage, device):
    result = stage.vet(flags=["--fallback", "auto", "--simulate", device])
    assert outcomes(result) == [0, 209, 0]
    assert [event["symbol"] for event in events(result, "fallback")] == ["add_pair", "add_offset"]
    assert result.finding("feature-unsupported")["symbol"] == "use_cluster"
    assert result.summary["substituted"] == 2
    if stage.real:
        assert result.out == "0 64 128\n209 0 0\n0 42 0\n"


@stages("newer_shared13")
def test_a_device_that_loads_the_original_keeps_it(stage):
    assert stage.vet(flags=["--fallback", "auto"]).of_type("event") == []
    forced = stage.vet(flags=["--fallback", "force"])
    assert outcomes(forced) == [0, 0, 0] and len(events(forced, "fallback")) == 3
    if stage.real:
        assert forced.out == run(program(stage.name)).out


def test_of_two_devices_only_the_older_gets_the_fallback():
    flags = ["--fallback", "auto"]
    assert outcomes(dry_run("h100,t4", program("newer_shared13"), flags=flags)) == [0, 0, 0]
    assert outcomes(dry_run("t4,h100", program("newer_shared13"), flags=flags)) == [0, 209, 0]


@pytest.mark.gpu
def test_programs_built_only_for_a_newer_gpu():
    assert outcomes(run(program("newer_static13"))) == [209] * 3
    result = vet(program("newer_static13"), flags=["--fallback", "auto"])
    assert (result.out, rules(result)) == ("0 64 128\n0 5 0\n0 42 0\n", [])
    assert run(program("example_fallback")).code != 0
    result = vet(program("example_fallback"), flags=["--fallback", "auto"])
    assert result.code == 0 and result.summary["substituted"] > 0, result.out


@stages("driver_faults")
def test_fallback_through_the_driver_api(stage, tmp_path):
    head = ".version 8.7\n.target sm_120\n.address_size 64\n"
    module = tmp_path / "newer.ptx"
    module.write_text(head + ".visible .entry plain(.param .u64 out) { ret; }\n")
    result = stage.vet(module, "linked", "once", flags=["--fallback", "auto"])
    assert set(statuses(result, "")) == {0} and len(events(result, "fallback")) == 1

    module.write_text(head + ".visible .entry plain(.param .u64 out) { ret;\n")
    result = stage.vet(module, "linked", "once", flags=["--fallback", "auto"])
    assert result.out == stage.vet(module, "linked", "once").out
    assert "loaded untouched" in events(result, "trouble")[0]["message"]


def substitute(glob, file):
    return ["--substitute", f"{glob}={program(file.split(':')[0])}:{file.split(':')[1]}"]


@stages("older_shared12", "older_static13")
def test_substitute_serves_a_binary_with_no_loadable_image(stage):
    result = stage.vet(flags=substitute("add_p*", "substitutes.ptx:own_pair"))
    assert outcomes(result) == [0, 209, 209]
    assert "own_pair" in events(result, "substitute")[0]["message"]
    assert rules(result) == ["no-kernel-image"] * 2
    if stage.real:
        assert result.out.startswith("0 640 1280\n")


@stages("newer_shared13", "newer_shared12")
def test_substitute_is_refused_with_the_reason(stage):
    flags = substitute("add_pair", "substitutes.ptx:wrong_layout")
    flags += substitute("add_offset", "substitutes.fatbin:add_offset")
    flags += substitute("use_cluster", "substitutes.ptx:own_pair")
    result = stage.vet(flags=flags)
    layout, variable = (event["message"] for event in events(result, "trouble"))
    assert "takes 2 parameters and the original 1" in layout and "variable offset" in variable
    assert outcomes(result) == [0, 0, 0] and result.summary["substituted"] == 1
    if stage.real:
        assert result.out == "0 64 128\n0 640 1280\n0 42 0\n"
