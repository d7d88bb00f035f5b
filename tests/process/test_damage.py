"""A damaged library is named, wherever it is."""

import struct

import pytest
from auditing import audit, only_section, shared_library, zipped
from harness import cuvet


def blank(content, start, end):
    return content[:start] + bytes(end - start) + content[end:]


def without_sections(content):
    return blank(blank(content, 40, 48), 58, 64)


DAMAGE = {
    "second half": lambda good, code: blank(good, len(good) // 2, len(good)),
    "all but the header": lambda good, code: blank(good, 64, len(good)),
    "section table": lambda good, code: blank(
        good, struct.unpack_from("<Q", good, 40)[0], len(good)
    ),
    "first block": lambda good, code: blank(good, 0, 4096),
    "GPU code": lambda good, code: good.replace(code, bytes(len(code))),
    "cut in half": lambda good, code: good[: len(good) // 2],
    "cut, with no sections": lambda good, code: without_sections(good)[:4096],
    "cut in its magic": lambda good, code: good[:3],
    "empty": lambda good, code: b"",
    "Git LFS": lambda good, code: b"version 1\noid sha256:00\nsize 1\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_it_never_passes(tmp_path, damage):
    folder = tmp_path / "lib"
    folder.mkdir()
    library = shared_library(folder / "libgood.so", "audit_plain.o")
    good = library.read_bytes()
    bad = DAMAGE[damage](good, only_section(library, tmp_path / "code").read_bytes())
    assert {v["result"] for v in audit("--target=t4", folder).of_type("verdict")} == {"ok"}
    (folder / "libbad.so").write_bytes(bad)
    (tmp_path / "a.whl").write_bytes(zipped({"libgood.so": good, "libbad.so": bad}))

    alone = cuvet("audit", "--target=t4", folder / "libbad.so")
    assert alone.code == 2 and "libbad.so: " in alone.err
    assert "no GPU code was found" not in alone.err and "no GPU code\n" not in alone.err
    for among_others in (folder, tmp_path / "a.whl"):
        result = audit("--target=t4", among_others)
        assert {verdict["result"] for verdict in result.of_type("verdict")} == {"unknown"}
        text = cuvet("audit", "--target=t4", among_others)
        assert "libbad.so" in text.out
