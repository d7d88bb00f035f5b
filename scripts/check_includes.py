"""Fails on an include cycle, and on an include from a folder that the CMake target does not link.

A module is a path without its ending, so name.c, name.h and name.def are one module.
Usage: check_includes.py [ROOT]
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

LAYERS = ("policy", "shim", "hooks")  # each may include those before it
INCLUDE = re.compile(rf'^\s*#\s*include\s+["<]((?:{"|".join(LAYERS)})/[^">]+)', re.M)
LINKS = re.compile(r"(?:folder_library|target_link_libraries|standin)\(([^)]*)\)")

Graph = dict[Path, set[Path]]


def read_includes(root: Path) -> Graph:
    return {
        path.relative_to(root): set(map(Path, INCLUDE.findall(path.read_text())))
        for layer in LAYERS
        for path in sorted((root / layer).rglob("*"))
        if path.suffix in (".c", ".h", ".def", ".S")
    }


def group(includes: Graph, by_folder: bool) -> Graph:
    """The same graph between folders, or between modules."""
    grouped: Graph = {}
    for source, headers in includes.items():
        node, *others = (p.parent if by_folder else p.with_suffix("") for p in (source, *headers))
        grouped.setdefault(node, set()).update(other for other in others if other != node)
    return grouped


def cycle_in(graph: Graph) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return ["include cycle: " + " -> ".join(map(str, reversed(error.args[1])))]
    return []


def read_links(root: Path, folders: set[Path]) -> Graph:
    by_target = {"_".join(folder.parts): folder for folder in folders}
    links: Graph = {}
    for folder in folders:
        build_file = root / folder / "CMakeLists.txt"
        calls = LINKS.findall(build_file.read_text()) if build_file.exists() else []
        links[folder] = {by_target[word] for word in " ".join(calls).split() if word in by_target}
    return links


def reachable(graph: Graph, start: Path) -> set[Path]:
    found: set[Path] = set()
    pending = [start]
    while pending:
        new = graph.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def faults(root: Path) -> list[str]:
    includes = read_includes(root)
    folders = group(includes, by_folder=True)
    links = read_links(root, set(folders))
    found = cycle_in(group(includes, by_folder=False)) + cycle_in(folders)
    for folder, used in folders.items():
        for other in sorted(used):
            if LAYERS.index(other.parts[0]) > LAYERS.index(folder.parts[0]):
                found.append(f"{folder} may not include {other}")
            elif other not in reachable(links, folder):
                found.append(f"{folder} includes {other}, which its CMakeLists.txt does not link")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "."))) or 0)
