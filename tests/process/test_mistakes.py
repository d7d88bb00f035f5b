"""The slips that people make on a command line: each is named, and no file is lost."""

import pytest
from harness import cuvet


@pytest.mark.parametrize(
    "command",
    ["", "run", "audit", "report", "devices", "explain", "lower --target t4 -o -", "run --config"],
)
def test_a_complaint_cannot_drive_the_terminal(command):
    said = cuvet(*command.split(), "a\x1b[2J\nb").err
    assert "a\\x1b[2J\\x0ab" in said and "\x1b" not in said
