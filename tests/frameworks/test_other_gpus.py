"""--target and --simulate on PyTorch, Triton, torch.compile and CuPy, in a dry run of an H100."""

from framework_runs import PYTHON, dry_cases
from harness import BUILD
from other_gpus_checks import FAULTY, JOBS, TARGETS, check_faults, run_quietly, values_of
from stages import rules

MEMORY = ("freed_tensors", "freed_arrays")


def test_healthy_jobs_give_one_note_for_five_targets(tmp_path):
    log = tmp_path / "log"
    jobs = ("training", "attention", "triton", "autotuned", "compiled", "cupy", *MEMORY)
    env = {"XDG_CACHE_HOME": BUILD / "cache", "TORCHINDUCTOR_COMPILE_THREADS": 1}
    flags = ["--dry-run=h100", TARGETS]
    values_of(run_quietly(log, flags, PYTHON, JOBS, *jobs, env=env, timeout=600))
    assert log.read_text().count("cuvet: note") == 1


def test_hard_coded_faults_stay_errors(tmp_path):
    check_faults(dry_cases("h100", "other_gpus", *FAULTY, flags=[TARGETS])[0], tmp_path)


def test_a_simulated_t4_fails_only_what_a_t4_fails():
    jobs = ("training", "attention", "triton", "cupy", *MEMORY, "held_tensors")
    result, cases = dry_cases("h100", "other_gpus", *jobs, flags=["--simulate=t4"])
    assert "out of memory" in cases.pop("held_tensors")
    assert "failed" not in str(cases), result.err
    assert cases["triton"][0] == 16384
    assert rules(result) == ["alloc-failed"]
    assert "case_held_tensors" in str(result.finding("alloc-failed")["stack"])


def test_compilers_still_run_when_they_are_told_of_an_older_architecture():
    flags = ["--simulate=l4", "--simulate-arch"]
    result, cases = dry_cases("h100", "other_gpus", "triton", "cupy", flags=flags)
    assert "failed" not in str(cases) and rules(result) == [], result.err
    assert cases["triton"][0] == 49152
