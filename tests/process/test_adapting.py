"""A call that follows the running device is no error for another. A hard-coded one is."""

import json
import shutil

import pytest
from harness import cuvet, dry_run, program
from stages import Stage, rules, statuses

builds = pytest.mark.parametrize(
    "stage",
    [
        pytest.param(Stage(name, real), id=f"{name}-{real}", marks=[pytest.mark.gpu] * real)
        for name in ("adapting_shared", "adapting_static")
        for real in (False, True)
    ],
)


def excused(result):
    """The rules that the notes say would be broken, if the program did not adapt."""
    fixes = [note["fix"] or "" for note in result.findings("unchecked")]
    return {fix.split("it is ")[1].split(":")[0] for fix in fixes if "as made here, it is" in fix}


def on_t4(stage, steps):
    if stage.name == "adapting_static" and "ask-properties" in steps:
        stage = Stage("adapting_static_asking", stage.real)
    return stage.vet(*steps.split(), flags=["--target", "t4"])


# The steps that assume, the steps that adapt, and the rule that only the first break on a T4.
PAIRS = [
    ("opt-in=98304", "ask-shared opt-in", "shared-memory-limit"),
    ("opt-in=98304 tile", "ask-shared opt-in tile", "shared-memory-limit"),
    ("ask-properties opt-in=98304", "ask-shared opt-in=98304 tile", "shared-memory-limit"),
    ("cooperative=800", "ask-occupancy cooperative", "cooperative-too-large"),
    ("cooperative=264", "ask-multiprocessors cooperative=264", "cooperative-too-large"),
    (
        "ask-multiprocessors cooperative=265",
        "ask-occupancy cooperative=265",
        "cooperative-too-large",
    ),
    ("block=1024", "ask-block block", "launch-bounds"),
    ("tuned", "ask-architecture tuned", "launch-bounds"),
    ("stub", "ask-architecture stub", "stub-kernel"),
    ("ask-shared stub", "ask-properties stub", "stub-kernel"),
    ("hopper-only", "ask-architecture hopper-only", "no-kernel-image"),
    ("cluster", "ask-clusters cluster", "cluster-unsupported"),
]


@builds
@pytest.mark.parametrize(("assuming", "adapting", "rule"), PAIRS, ids=[pair[1] for pair in PAIRS])
def test_only_a_hard_coded_call_is_a_fault(stage, assuming, adapting, rule):
    result = on_t4(stage, assuming)
    assert set(rules(result)) == {rule}
    result = on_t4(stage, adapting)
    assert set(statuses(result, "")) == {0}
    assert rules(result) == [] and rule in excused(result)


@builds
def test_a_pool_that_is_sized_from_free_memory_is_no_fault(stage):
    flags = ["--target", "nano"]
    result = stage.vet(f"malloc={5 << 30}", flags=flags)
    assert rules(result) == ["alloc-too-large", "memory-peak"]
    result = stage.vet("ask-free-memory", "malloc", flags=flags)
    assert rules(result) == [] and "alloc-too-large" in excused(result)


@builds
def test_a_launch_is_judged_by_what_it_uses(stage, tmp_path):
    flags = ["--target", "l4"]
    fitting = stage.vet("ask-shared", "opt-in", "tile=65536", flags=flags)
    assert rules(fitting) == []
    baseline = tmp_path / "known.jsonl"
    baseline.write_text("".join(json.dumps(record) + "\n" for record in fitting.records))
    result = stage.vet(
        "ask-shared", "opt-in", "tile=147456", flags=[*flags, "--baseline", baseline]
    )
    finding = result.finding("shared-memory-limit")
    assert (finding["actual"], finding["limit"]) == (147456, 101376)


@builds
def test_asking_excuses_no_library_without_any_code_for_the_target(stage):
    result = stage.vet("ask-architecture", "hopper-only", flags=["--target", "t4,v100"])
    assert [f["device"][:4] for f in result.findings("no-kernel-image")] == ["V100"]


@builds
def test_simulate_excuses_only_what_the_real_architecture_chose(stage):
    steps = "ask-architecture stub cluster ask-shared opt-in=98304".split()
    result = stage.vet(*steps, flags=["--simulate", "t4"])
    assert statuses(result, "") == [0, 0, 0, 0, 1] and rules(result) == ["shared-memory-limit"]
    assert excused(result) == {"stub-kernel", "cluster-unsupported"}
    result = stage.vet(*steps, flags=["--simulate", "t4", "--simulate-arch"])
    assert rules(result) == ["stub-kernel", "cluster-unsupported", "shared-memory-limit"]


@pytest.mark.parametrize(("name", "status"), [("program", 209), ("xla_cuda_plugin.so", 0)])
def test_simulate_arch_lets_xla_load_what_it_built_for_the_real_device(name, status, tmp_path):
    module = tmp_path / "hopper.ptx"
    head = ".version 8.0\n.target sm_90\n.address_size 64\n"
    module.write_text(head + ".visible .entry plain(.param .u64 out) { ret; }\n")
    loader = shutil.copy(program("driver_faults"), tmp_path / name)
    flags = ["--simulate=l4", "--simulate-arch"]
    assert statuses(dry_run("h100", loader, module, "linked", "once", flags=flags), "loaded") == [
        status
    ]


def text_of(targets, *steps, flags=()):
    command = ("--", program("adapting_shared"), *steps)
    return cuvet("run", "--dry-run=h100", f"--target={targets}", *flags, *command)


def test_what_is_excused_takes_one_note_and_is_no_pass():
    steps = "ask-architecture stub hopper-only ask-occupancy cooperative ask-shared opt-in".split()
    lines = text_of("t4,l4,a10", *steps).err.splitlines()
    assert [line.split(":")[1] for line in lines if line.startswith("cuvet:")] == [
        " start",
        " note",
        " summary",
    ]
    assert "cuvet check --target t4,l4,a10 -- PROGRAM" in lines[6] and len(lines) < 10
    strict = ["--error-exitcode=7", "--fail-on=unchecked"]
    assert text_of("t4", *steps, flags=strict[:1]).code == 0
    assert text_of("t4", *steps, flags=strict).code == 7


def test_a_fault_is_folded_across_targets_in_text_and_in_a_report(tmp_path):
    targets, log = "t4,l4,a10,a100", tmp_path / "log.jsonl"
    live = text_of(targets, "opt-in=120000").err
    text_of(targets, "opt-in=120000", flags=["--format=jsonl", "--log-file", log])
    assert log.read_text().count('"rule":"shared-memory-limit"') == 3
    for text in (live, cuvet("report", log).out):
        assert text.count("[shared-memory-limit]") == 1
        assert "the limit is 65536 (T4) or 101376 (L4, A10)" in text
        assert "for targets T4, L4, A10, from " in text
        assert (
            "; as it is, it fits on A100 SXM4 80GB" in text and "h100" not in text.split("fix")[1]
        )


def test_check_offers_only_the_users_targets(tmp_path):
    command = ("--", program("adapting_shared"), "opt-in=80000", "tile")
    text = cuvet("check", "--target=t4,a10", *command, env={"TMPDIR": tmp_path}).out
    assert "; as it is, it fits on A10\n" in text


def test_a_library_without_code_for_a_target_is_not_listed_kernel_by_kernel():
    text = text_of("v100", "five-kernels").err
    assert text.count("nothing in the module runs on sm_70") == 3
    assert "2 more kernels in adapting_shared would fail on V100" in text and "5 errors" in text


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--dry-run=h100 --simulate=l4", "sm89"),
        ("--dry-run=h100 --simulate=rtx5090", "sm120"),
        ("--dry-run=h100 --simulate=b200", ""),
        ("--dry-run=h100,t4 --simulate=l4", ""),
        ("--dry-run=h100 --simulate=l4 --simulate-arch", ""),
        ("--dry-run=h100 --target=l4", ""),
    ],
)
def test_triton_is_told_only_of_an_architecture_whose_code_would_run(flags, wanted):
    result = cuvet("run", *flags.split(), "--", "sh", "-c", "echo $TRITON_OVERRIDE_ARCH")
    assert result.out.strip() == wanted


def test_each_simulated_device_has_its_own_tuning_cache():
    folders = {
        cuvet("run", *flags.split(), "--", "sh", "-c", "echo $TORCHINDUCTOR_CACHE_DIR").out
        for flags in ("", "--simulate=l4", "--simulate=t4", "--dry-run=h100 --simulate=l4")
    }
    assert len(folders) == 4
