"""Stock programs, against valgrind, heaptrack and their own accounts."""

import re
import subprocess

import pytest
from harness import SOURCES, Redis, attach, functions, run

# Some builds serve small blocks from a pool of their own.
SQLITE = ["sqlite3", "-lookaside", "0", "0", ":memory:"]
TABLE = (SOURCES / "table.sql").read_text()
PYTHON = ["/usr/bin/python3", SOURCES / "records.py", 60]


def share_of_whole_stacks(tables):
    whole = [site for site in tables["sites"] if site["stack_end"] in ("entry", "depth")]
    return (
        sum(site["malloc"]["allocations"] for site in whole)
        / tables["total"]["malloc"]["allocations"]
    )


def share_in_categories(tables, prefix):
    rows = [row for row in tables["categories"] if row["name"].startswith(prefix)]
    return (
        sum(row["malloc"]["allocations"] for row in rows) / tables["total"]["malloc"]["allocations"]
    )


def output_of(command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    return result.stdout + result.stderr


def heaptrack_peak(directory):
    output_of(["heaptrack", "-o", directory / "sqlite", *SQLITE, f".read {SOURCES / 'table.sql'}"])
    [recording] = directory.glob("sqlite.*")
    number, unit = re.search(
        r"peak heap memory consumption: ([\d.]+)(\w)", output_of(["heaptrack_print", recording])
    ).groups()
    return float(number) * {"K": 1e3, "M": 1e6}[unit]


def test_sqlite(tmp_path):
    tables = run(SQLITE, input=TABLE)
    counted = re.search(
        r"([\d,]+) allocs, [\d,]+ frees, ([\d,]+) bytes",
        output_of(["valgrind", *SQLITE], input=TABLE),
    )
    allocations, allocated_bytes = (int(number.replace(",", "")) for number in counted.groups())
    heap = tables["total"]["malloc"]
    assert tables["exact"] and tables["lost"]["events"] == 0 and allocations > 1000000
    assert heap["allocations"] == pytest.approx(allocations, rel=0.001)
    assert heap["allocated_bytes"] == pytest.approx(allocated_bytes, rel=0.001)
    assert heap["peak_bytes"] == pytest.approx(heaptrack_peak(tmp_path), rel=0.01)
    assert share_of_whole_stacks(tables) >= 0.99 and share_in_categories(tables, "SQLite") >= 0.99


def test_python():
    detail, summary = (
        run(["env", "PYTHONHASHSEED=0", *PYTHON], "--level", level)
        for level in ("detail", "summary")
    )
    assert (
        detail["exact"]
        and share_of_whole_stacks(detail) >= 0.99
        and share_in_categories(detail, "Python") >= 0.99
    )
    counts = [
        {row["name"]: row["malloc"]["allocations"] for row in t["categories"]}
        for t in (detail, summary)
    ]
    assert counts[1] == pytest.approx(counts[0], rel=0.01) and len(counts[0]) > 5


def test_redis_under_its_benchmark(tmp_path):
    redis = Redis(tmp_path)
    server = redis.start()
    tracer = attach(server.pid)
    redis.benchmark(20000)
    keys = int(redis.ask("dbsize"))
    tables = tracer.stop()
    assert (
        tables["exact"]
        and share_of_whole_stacks(tables) >= 0.99
        and share_in_categories(tables, "Redis") >= 0.99
    )
    # Each key is copied once, when it is added. Redis 8 does that in a function with no symbol.
    copies = [
        site
        for site in tables["sites"]
        if site["kind"] == "malloc"
        and functions(site)[1] == "_sdsnewlen"
        and functions(site)[2] in ("dbAdd", None)
        and site["malloc"]["count"]
    ]
    assert sum(site["malloc"]["count"] for site in copies) == keys
    assert all({"processCommand", "aeMain", "main"} <= set(functions(site)) for site in copies)
    assert {site["category"] for site in copies} == {"Redis Keyspace"}
