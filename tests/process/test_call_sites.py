"""Where a finding says that the call was made."""

import os
import shutil
import sys
from pathlib import Path

from harness import ROOT, dry_run, program, run

SOURCE = (ROOT / "tests/programs/call_site.cu").read_text().splitlines()


def line_of(mark):
    (number,) = [n for n, line in enumerate(SOURCE, 1) if line.endswith(f"// {mark}")]
    return number


def stack_of(result, name):
    (found,) = [f for f in result.errors if name in (f["kernel"] or f["rule"])]
    return found["stack"]


def names(stack):
    return [frame["function"].split("(")[0] for frame in stack]


def test_with_debug_information():
    result = dry_run("t4", program("call_site"))
    stack = stack_of(result, "plain")
    assert names(stack) == ["cudaRender", "forward", "main"]
    assert [frame["line"] for frame in stack] == [line_of(m) for m in ("plain", "caller", "main")]
    assert {Path(frame["file"]).name for frame in stack} == {"call_site.cu"}
    for name, mark in (("templated", "templated"), ("alloc-negative", "allocation")):
        stack = stack_of(result, name)
        assert names(stack) == ["forward", "main"] and stack[0]["line"] == line_of(mark)


def test_a_static_runtime_and_the_stubs_are_left_out():
    result = dry_run("t4", program("call_site_static"), env={"CUDA_VISIBLE_DEVICES": ""})
    assert names(stack_of(result, "init-failed")) == ["cudaRender", "forward", "main"]


def test_a_stripped_program_gives_offsets_for_addr2line(tmp_path):
    stripped = tmp_path / "stripped"
    assert run("strip", program("call_site"), "-o", stripped).code == 0
    stack = stack_of(dry_run("t4", stripped), "alloc-negative")
    assert (stack[0]["object"], stack[0]["function"]) == (str(stripped), None)
    lines = run("addr2line", "-ie", program("call_site"), hex(stack[0]["offset"])).out
    assert f"call_site.cu:{line_of('allocation')}" in lines


def test_a_separate_debug_file(tmp_path):
    app, debug = tmp_path / "app", tmp_path / "app.debug"
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program("call_site"), debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program("call_site"), app)
    stack = stack_of(dry_run("t4", app), "plain")
    assert (names(stack)[0], stack[0]["line"]) == ("cudaRender", line_of("plain"))


def python(tmp_path, *middle):
    """CUVET_TEST_PYTHON names another interpreter to try."""
    shutil.copy(program("libcall_site.so"), tmp_path)
    lines = ("import ctypes, os, shutil", "ops = ctypes.CDLL('./libcall_site.so')", *middle)
    (tmp_path / "träin.py").write_text("\n".join(lines), encoding="utf-8")
    interpreter = os.environ.get("CUVET_TEST_PYTHON", sys.executable)
    return dry_run("t4", interpreter, "träin.py", cwd=tmp_path)


def test_python_lines_follow_the_native_frames(tmp_path):
    stack = stack_of(python(tmp_path, "def step():", "    ops.forward(65536)", "step()"), "plain")
    assert names(stack) == ["cudaRender", "forward", "step", "<module>"]
    assert [(Path(f["file"]).name, f["line"]) for f in stack[2:]] == [
        ("träin.py", 4),
        ("träin.py", 5),
    ]


def test_the_users_line_survives_a_deep_framework(tmp_path):
    source = "def deep(n): return deep(n - 1) if n else ops.forward(65536)"
    define = f"exec(compile('{source}', '/env/site-packages/nn.py', 'exec'))"
    stack = stack_of(python(tmp_path, define, "deep(40)"), "plain")
    assert (stack[-1]["function"], stack[-1]["line"]) == ("<module>", 4) and len(stack) <= 14


def test_a_library_replaced_on_disk_gives_no_wrong_names(tmp_path):
    replace = f"shutil.copy('{program('call_site')}', 'new'); os.rename('new', 'libcall_site.so')"
    stack = stack_of(python(tmp_path, "ops.forward(1)", replace, "ops.forward(65536)"), "plain")
    assert [frame["function"] for frame in stack if frame["function"]] == ["<module>"]


BACKWARD = """
import ctypes, threading, time
def autograd(name):
    ctypes.CDLL(None).prctl(15, name)
    time.sleep(0.2)
    ops.forward(65536)
    done.release()
def _engine_run_backward(name):
    threading.Thread(target=autograd, args=(name,)).start()
    done.acquire()
done = threading.Lock()
done.acquire()
"""


def backward(tmp_path, thread_name):
    """The functions on the stack, when a package makes the call on a thread of that name."""
    define = f"exec(compile({BACKWARD!r}, '/env/site-packages/torch/graph.py', 'exec'))"
    step = f"def step(): _engine_run_backward({thread_name!r})"
    return names(stack_of(python(tmp_path, define, step, "step()"), "plain"))


def test_a_backward_pass_has_the_frames_of_the_thread_that_waits_for_it(tmp_path):
    assert backward(tmp_path, b"pt_autograd_0")[-2:] == ["step", "<module>"]
    assert "step" not in backward(tmp_path, b"loader")
