"""Ordinary programs under --fallback auto: dry, and with their results on a GPU before sm_120."""

import pytest
from bench.cuda_driver import Gpu
from harness import dry_run, program, vet

AUTO = ("--fallback", "auto")


class Place:
    """An h100 or a t4: dry, or on the GPU, which then simulates the t4."""

    def __init__(self, is_real, device):
        self.is_real, self.device = is_real, device

    def run(self, *command, **options):
        if not self.is_real:
            return dry_run(self.device, *command, flags=AUTO, **options)
        simulate = ("--simulate", "t4") if self.device == "t4" else ()
        return vet(*command, flags=(*AUTO, *simulate), **options)


@pytest.fixture(params=["h100", "t4"])
def device(request):
    return request.param


@pytest.fixture(params=["dry", pytest.param("real", marks=pytest.mark.gpu)])
def place(request, device):
    if request.param == "real" and not 90 <= Gpu().arch < 120:
        pytest.skip("needs compute capability 9.0 to 11.0")
    return Place(request.param == "real", device)


def errors(result):
    return [finding for finding in result.findings() if finding["severity"] == "error"]


def rewritten(result):
    return [event["symbol"] for event in result.of_type("event") if event["action"] == "fallback"]


def test_cub_and_thrust(place):
    result = place.run(program("fallback_sort"), *([] if place.is_real else ["dry"]))
    results = "sum 2147450880, 65536 in place\n" if place.is_real else ""
    assert (result.code, result.out) == (0, "ptxVersion 120 cudaSuccess\n" + results), result.err
    assert errors(result) == []


def test_the_register_limit_of_the_build_is_kept(place):
    assert place.run(program("fallback_registers")).out == "cudaSuccess\n"


def test_relocatable_code_loses_only_the_kernels_that_reach_a_refused_function(place):
    result = place.run(program("fallback_linked"))
    added, ranked, total = result.out.splitlines()
    assert added == "add 0" and "add" in rewritten(result), result.records
    assert total == "64 128" or not place.is_real
    if place.device == "h100":
        assert ranked == "ranked 0" and errors(result) == []
    else:
        (finding,) = errors(result)
        assert ranked == "ranked 209" and finding["symbol"] == "ranked"
        assert finding["message"].startswith("%cluster_ctarank cannot be lowered")
