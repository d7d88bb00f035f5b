"""Instructions made from every row of forms.def. A form outside that table is refused, so only
these can be kept or lowered by mistake. Many are not valid: ptxas sorts them out."""

import math
import random
import re
from bisect import bisect_left
from itertools import accumulate, product

from harness import ROOT, run

TYPE = re.compile(r"pred|(?:b|u|s|f|e|bf|tf|ue)\d(?!e)[\dxm]*")

# What to try, beyond "A, Z", "A, Z, Z" and so on. A and Z are registers or vectors of the first
# and last type. R4 is a vector of four r.
OPERANDS = {
    "add|sub|fma": "A, Z, A; A, Z, Z, A",
    "mul|mad": "d, r, r; r, h, h; d, r, r, d; r, h, h, r",
    "popc|clz|bfind": "r, Z",
    "bfe|bfi|shl|shr": "A, A, r; A, A, r, r; A, A, A, r, r",
    "lop3": "r, r, r, r, 1; r|p, r, r, r, 1, p",
    "testp|setp": "p, Z; p, Z, Z; p, Z, Z, p; p|p, Z, Z; p|p, Z, Z, !p",
    "set|selp": "A, Z, Z, p",
    "slct": "A, A, A, Z",
    "cvt": "A, R4, r; r, r, r; r, r, r, r",
    "ld|ldu|multimem": "A, [d]; A, [d], d; [d], A",
    "st|red": "[d], A; [d], A, d; [r], A, [r]; [d], 64, 0",
    "atom": "A, [d], A; A, [d], A, A; A, [d], A, d",
    "isspacep|istypep": "p, d",
    "prefetch|prefetchu|applypriority|discard|fence": "[d]; [d], 128",
    "createpolicy": "d; d, 0.5; d, [d], 1, 2",
    "pmevent|nanosleep|setmaxnreg|wgmma": "32",
    "alloca": "A, 8",
    "shfl": "r|p, r, 1, 0, r",
    "vote": "A, p, r",
    "match": "r, Z, r; r|p, Z, r",
    "elect": "r|p, r; _|p, 3",
    "bar|barrier": "0; 0, 32; A, 0, p; A, 0, 32, p",
    "mapa|getctarank": "A, A, r; r, A",
    "mbarrier": "[r]; [r], 1; r, d; d, [r]; _, [r]; d, [r], r; p, [r], d; p, [r], r; p, [r], d, r",
    "clusterlaunchcontrol": "[r], [r]; A, q",
    "cp": "0; [r]; [r], [d], 16; [r], [d], 16, r; [r], [d], 16, p; [r], [d], 16, d;"
    "[r], [d], 16, r, d; [r], [d], 16, [r]; [r], [d], 16, [r], h; [r], [d], 16, [r], r;"
    "[d], [r], 16; [d], [r], 16, 1; [d], 16; [r], [d, C], [r]; [r], [d, C], [r], h;"
    "[r], [d, C], [r], r; [r], [d, C], [r], d; [r], [d, R5], [r]; [d, C], [r]; [d, R5], [r];"
    "[d, C]; [d, R5]; [d, C], {h}; [d, C], {h, h}; [r], [d, C], [r], {h}",
    "tensormap": "[d], [r], 128; [d], Z; [d], 1; [d], 1, Z; [d], 15; [d], 4",
    "tex|tld4|suld": "A, [d, C]; A, [d, C], r; A|p, [d, C]",
    "sust|sured": "[d, C], A",
    "txq|suq": "r, [d]; r, [d], r",
    "ldmatrix|stmatrix": "R1, [r]; R2, [r]; R4, [r]; [r], R1; [r], R2; [r], R4",
    "wmma": "R1, [d]; R2, [d]; R4, [d]; R8, [d]; [d], R4; [d], R8; R4, R8, R8, R4; R8, R8, R8, R8;"
    "R8, R2, R2, R8; R8, R4, R4, R8; R2, R1, R1, R2; D2, D1, D1, D2",
    "tcgen05": "[r], r; r, r; [r]; [r], h; [r], d; R1, [r]; R2, [r]; R2, r, [r]; [r], R2;"
    "[r], d, d, r, p; [r], [r], d, r, p; [r], d, d, [r], r, p; [r], d, d, r, [r], [r], p",
}


def table():
    """The rows: mnemonics, operand counts, and each slot's choices, with "" if it is optional."""
    source = ROOT / "policy/code/ptx/forms.def"
    for row in re.findall(r"FORM\((.*?)\)", run("cc", "-E", "-P", "-xc", source).out):
        mnemonics, counts, slots = ("".join(re.findall('"(.*?)"', s)) for s in row.split(","))
        slots = slots.replace("m64n*", "m64n8k16|m64n8k32").replace("*", "fill")
        yield mnemonics.split("|"), counts, [s.replace("?", "|").split("|") for s in slots.split()]


def width(kind):
    if small := re.fullmatch(r"u?e(\d)m(\d)(?:x(\d))?", kind):
        return (4 if small[1] + small[2] == "21" else 8) * int(small[3] or 1)
    return math.prod(map(int, re.findall(r"\d+", kind)))


def vector(letter, count):
    return "{" + ", ".join(f"{letter}{i}" for i in range(count)) + "}"


def register(kind, lanes):
    letter = {1: "p", 32: "r", 64: "d", 128: "q"}.get(width(kind), "h")
    return vector(letter, lanes) if lanes > 1 else letter


def fragments(opcode, types):
    m, n, k = map(int, re.search(r"m(\d+)n(\d+)k(\d+)", opcode).groups())
    sparse, padded = ".sp" in opcode, "f8f6f4" in opcode
    letter, each = ("D", 2048) if "f64" in types else ("R", 1024)
    if opcode.startswith("wgmma"):
        head = f"R{width(types[0]) // 8}, d, d, " + "r, 0, " * sparse
        return [head + tail for tail in ("p", "p, 1, 1", "p, 1, 1, 0, 0")]
    sizes = (m * n, m * k // (1 + sparse), k * n, m * n)
    d, a, b, c = (
        f"{letter}{max(1, size * max(width(kind), 8 * padded) // each)}"
        for size, kind in zip(sizes, types, strict=False)
    )
    scales = ", r, {h, h}, r, {h, h}" * ("block_scale" in opcode)
    return [f"{d}, {a}, {b}, {c}" + ", r, 0" * sparse + scales]


def instructions(words, counts):
    opcode = ".".join(words)
    types = [word for word in words[1:] if TYPE.fullmatch(word)] or ["b32"]
    lanes = next((int(word[1]) for word in words if word in ("v2", "v4", "v8")), 1)
    size = next((int(word[0]) for word in words if re.fullmatch(r"\dd", word)), 4)
    if words[0] == "mma" or "mma_async" in words:
        tries = fragments(opcode, types)
    else:
        own = [text for key, text in OPERANDS.items() if words[0] in key.split("|")]
        tries = ["", *(operands.strip() for text in own for operands in text.split(";"))]
        if not own or "[" not in own[0]:
            tries += ["A" + ", Z" * more for more in range(4)]
    if words[0] == "cp" and "bulk_group" not in words:  # ptxas misses a number given as a barrier
        tries = [operands for operands in tries if not operands.startswith("[d], [r]")]
    names = {"A": register(types[0], lanes), "Z": register(types[-1], lanes), "C": f"R{size}"}
    for operands in tries:
        count = len(re.sub(r"\[.*?\]|\{.*?\}", "x", operands).split()) - ("cache_hint" in opcode)
        if not counts or str(count) in counts:
            operands = re.sub(r"\b[AZC]\b", lambda m: names[m[0]], operands)
            operands = re.sub(r"\b([RD])(\d+)", lambda m: vector(m[1].lower(), int(m[2])), operands)
            yield f"{opcode} {operands};"


def generate(most):
    """Every form of a row that has up to `most`. Else that many, with few optional modifiers."""
    generator, lines = random.Random(0), set()
    for mnemonics, counts, slots in table():
        slots = [[name for name in mnemonics if name not in ("bra", "brx", "call")], *slots]
        chosen = product(*slots)
        if math.prod(map(len, slots)) > most:
            chosen = (
                [
                    s[0] if not s[0] and generator.random() < 0.6 else generator.choice(s)
                    for s in slots
                ]
                for _ in range(most)
            )
        for words in chosen:
            lines.update(instructions([word for word in words if word], counts))
    return sorted(lines)


def kernels(lines):
    """One to a line, with only the registers that it uses, so that line numbers name them."""
    kinds = {"p": "pred", "h": "b16", "r": "b32", "d": "b64", "q": "b128"}
    for number, line in enumerate(lines):
        used = sorted(set(re.findall(r"(?<![.:\w])[phrdq]\d*\b", line)))
        declared = "".join(f".reg .{kinds[name[0]]} {name}; " for name in used)
        yield f".entry k{number}() {{ {declared}{line} }}\n"


def rejected(ptxas, target, text, folder):
    """For a text of kernels(), lowered or not: why ptxas rejects each kernel, by its number."""
    head, *bodies = re.split(r"(?=\.entry k)", text)
    errors = {}
    while bodies:
        (folder / "forms.ptx").write_text(head + "".join(bodies))
        arch = target.replace("sm", "compute")
        result = run(ptxas, "-arch", arch, "forms.ptx", "-o", "forms.cubin", cwd=folder)
        ends = list(accumulate(part.count("\n") for part in (head, *bodies)))[1:]
        found = re.findall(r"line (\d+); (?:error|fatal) *: (.*)", result.err)
        if result.code and not found:
            assert len(bodies) > 1, f"ptxas fails on {bodies[0]} {result.err}"
            for half in (bodies[: len(bodies) // 2], bodies[len(bodies) // 2 :]):
                errors |= rejected(ptxas, target, head + "".join(half), folder)
        for line, message in found:
            assert int(line) > head.count("\n"), message
            last = bisect_left(ends, int(line))
            errors.setdefault(int(re.match(r"\.entry k(\d+)", bodies[last])[1]), message)
        # It gives up at a syntax error, and crashes after some others.
        finished = (
            not found or "aborted due to errors" in result.err and "; fatal" not in result.err
        )
        bodies = [] if finished else bodies[last + 1 :]
    return errors
