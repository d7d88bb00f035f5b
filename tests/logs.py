"""Made-up logs, for the tests of `cuvet report` and its formats."""

import json

from harness import cuvet, parse_log

# Markup, a terminal command, a line break, a direction mark and a byte that is not UTF-8.
NASTY = b"</script><img src=x onerror=alert(1)>\x1b[2J\n\xe2\x80\xae\xff{0}[a](b)"


def record(kind, rank=0, second=0, **fields):
    origin = {"time": f"2026-01-02T03:04:{second:02}.000Z", "host": f"node{rank // 4}"}
    return {"schema": 1, "type": kind, **origin, "pid": 100 + rank % 4, "rank": rank, **fields}


def start(rank=0, **fields):
    return record("start", rank, **{"version": "0.1.0", "devices": [{"name": "T4"}], **fields})


def finding(rank=0, **fields):
    usual = {
        "rule": "grid-too-large",
        "severity": "error",
        "device": "T4",
        "symbol": "_Z5scalePf",
        "object": "/opt/lib/libops.so",
        "api": "cudaLaunchKernel",
        "grid": [1, 65536, 1],
        "block": [256, 1, 1],
        "shared": 0,
        "actual": 65536,
        "limit": 65535,
        "count": 1,
        "message": "grid.y is 65536; the limit is 65535",
        "fix": "put this dimension on grid.x",
    }
    return record("finding", rank, **{**usual, **fields})


def summary(rank=0, **fields):
    return record("summary", rank, **{"final": True, "launches": 5, **fields})


def memory(rank, device, *gib_held, **fields):
    """A T4's capacity whatever the device, with one site that holds half of the peak."""
    peak = max(gib_held) << 30
    frame = {"function": "step", "file": "train.py", "line": 41, "object": None, "offset": None}
    usual = {
        "device": device,
        "dry_run": True,
        "capacity": 15 << 30,
        "peak": peak,
        "overhead": 1 << 29,
        "sites": [{"bytes": peak // 2, "blocks": 3, "stack": [frame]}],
        "points": [[10 * at, at + 1, gib << 30] for at, gib in enumerate(gib_held)],
    }
    return record("memory", rank, **{**usual, **fields})


def audited(kind, /, **fields):
    """A record that no process wrote."""
    return {"schema": 1, "type": kind, **fields}


def verdict(device, result, reason="why", **fields):
    return audited("verdict", device=device, result=result, reason=reason, **fields)


def support(path, kernel, **statuses):
    devices = [{"name": name, "status": status} for name, status in statuses.items()]
    return audited("support", object=path, kernel=kernel, devices=devices)


def lines(*records):
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records)


def nasty_log():
    """Every string that a log can hold is NASTY, with its bad byte raw."""
    frame = {"function": "@", "file": "@", "line": 3, "object": "@", "offset": 1}
    words = dict.fromkeys(["device", "kernel", "symbol", "object", "api", "message", "fix"], "@")
    log = lines(
        start(host="@", devices=[{"name": "@"}]),
        finding(host="@", effect="@", stack=[frame], **words),
        record("event", host="@", action="@", **words),
        audited("kernel", kind="@", arch="@", atomics=["@"], **words),
        audited("support", devices=[{"name": "@", "status": "fails"}], **words),
        verdict("@", "fails", "@", input="@", unseen="@"),
        memory(0, "@", 1, host="@", sites=[{"bytes": 1, "stack": [frame]}]),
        summary(host="@", never_ran=["@"], unchecked=["@"], unused_suppressions=["@"]),
    )
    spelt = json.dumps(NASTY.decode(errors="surrogateescape")).encode()
    return log.encode().replace(b'"@"', spelt.replace(b"\\udcff", b"\xff"))


def report(*records, flags=(), **options):
    """`cuvet report` over these records or lines, with its own records parsed."""
    log = "".join(each if isinstance(each, str) else lines(each) for each in records)
    result = cuvet("report", "--format", "jsonl", *flags, "-", input=log, **options)
    result.records = parse_log(result.out)
    return result
