"""cuvet's own failures, crowds of threads, and long runs."""

import itertools

import pytest
from harness import BUILD, dry_run, program, run

STAND_INS = sorted((BUILD / "lib/cuvet").glob("*.so.*"))
FAULTS = "grid=1 grid=0 opt-in=4 tile=8 malloc=4096 allocators=65536 reset hungry=512"
# Between them these reach the registries, the readers, the rewriter, substitutes and the log.
RUNS = {
    "runtime": ("dry-run=h100,t4 target=t4 advice=1", "faults_shared13", *FAULTS.split()),
    "atomics": ("dry-run=h100 simulate=t4", "atomics_live", "system", "pageable"),
    "fallback": ("dry-run=t4 fallback=auto", "newer_shared13"),
}


def failing(options, name, *arguments, **fault):
    preload = ":".join(map(str, [program("libfailing_preload.so"), *STAND_INS]))
    env = {"LD_PRELOAD": preload, "CUVET_OPTIONS": options, **fault}
    return run(program(name), *arguments, env=env)


@pytest.mark.parametrize("kind", ["FAIL_ALLOCATION", "FAIL_QUERY"])
@pytest.mark.parametrize("name", RUNS)
def test_each_of_our_failures_in_turn(name, kind):
    whole = failing(*RUNS[name])
    # Where cuvet was asked to change the program, failing means that it leaves it as it is.
    options = RUNS[name][0].split()[0]
    outcomes = {whole.out, failing(options, *RUNS[name][1:]).out}
    for due in itertools.count(1):
        result = failing(*RUNS[name], **{kind: due})
        if "failure injected" not in result.err:
            break
        # A kernel that the rewriter refused is refused either way; only our 209 needs memory.
        out = result.out.replace("500 ", "209 ")
        assert result.code == 0 and out in outcomes, f"{kind}={due}\n{result.err}"
        lost = [rule for rule in ("[registers]", "[atomic-host-memory]") if rule in whole.err]
        if any(rule not in result.err for rule in lost):
            admitted = ("unchecked", "out of memory", "unexplained")
            assert any(word in result.err for word in admitted), f"{kind}={due}\n{result.err}"
    assert due > 20


@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_crowd_under_sanitizers(sanitizer, tmp_path):
    build = BUILD / sanitizer
    if not (build / "programs/stress").exists():
        pytest.skip("scripts/test builds the sanitized variants")
    env = {
        "LD_PRELOAD": build / "lib/libcuvet.so",
        "LD_LIBRARY_PATH": build / "lib/cuvet",
        "CUVET_OPTIONS": "dry-run=h100,t4 target=t4 fallback=force",
        "XDG_CACHE_HOME": tmp_path,  # so that the PTX compiler runs
        "TSAN_OPTIONS": "halt_on_error=1 die_after_fork=0",
    }
    result = run("setarch", "-R", build / "programs/stress", "crowd", 40, env=env, timeout=300)
    assert result.code == 0 and "Sanitizer" not in result.err, result.err[-4000:]
    assert "checked 3840 launches and 1280 allocations" in result.err


@pytest.mark.parametrize(("scenario", "count"), [("launch", 10_000_000), ("reload", 100_000)])
def test_nothing_is_kept_per_launch_or_module(scenario, count):
    """A leak of 16 bytes a round would show."""
    result = dry_run("h100", program("stress"), scenario, count, flags=["--ptx-compiler=off"])
    early, late = map(int, result.out.split())
    assert result.summary["launches"] == count and late - early < 1024
