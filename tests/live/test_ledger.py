"""The tables against the kernel's figures and glibc's own."""

import os
import signal
import subprocess
import time

import pytest
from harness import (
    MIB,
    PAGE,
    Launched,
    Redis,
    Target,
    Tracer,
    attach,
    functions,
    inspect,
    kilobytes,
    nmtrace,
    parse,
    run,
    workload,
)

PYTHON = "import json; rows = [str(n) * 9 for n in range(200000)]; print('ready', flush=True); input(); print('done', flush=True); input()"
IDLE = {
    "python": ["/usr/bin/python3", "-c", PYTHON],
    "threads": workload("maps", "idle_threads"),
    "go": workload("leaky-go", 1, "garbage"),
}


def check_against_kernel(tables, pid):
    resident = kilobytes(pid, "smaps_rollup", "Rss")
    assert tables["total"]["reserved"] == kilobytes(pid, "status", "VmSize")
    assert tables["total"]["resident"] == pytest.approx(resident, rel=0.01)
    assert tables.category("Unexplained", "resident") < 0.02 * resident
    assert sum(region["reserved"] for region in tables["regions"]) == tables["total"]["reserved"]


def end_run(tracer, snapshot):
    """`run` passes SIGINT on, so the command is stopped first and can still be looked at."""
    os.kill(tracer.pid, signal.SIGSTOP)
    tracer.process.send_signal(signal.SIGINT)
    try:
        while not snapshot.exists():
            assert tracer.process.poll() is None
            time.sleep(0.01)
        [tables] = parse(nmtrace("report", snapshot, "--format=json").stdout)
        check_against_kernel(tables, tracer.pid)
        assert tables.category("Before Attach", "reserved") == 0
        return tables
    finally:
        os.kill(tracer.pid, signal.SIGKILL)


@pytest.mark.parametrize("program", IDLE)
def test_adds_up_after_a_late_attach(program):
    target = Target(IDLE[program])
    target.advance()
    os.kill(target.pid, signal.SIGSTOP)
    check_against_kernel(inspect(target.pid), target.pid)
    check_against_kernel(attach(target.pid).stop(), target.pid)


@pytest.mark.parametrize("program", IDLE)
def test_adds_up_under_run(program, tmp_path):
    tracer = Launched(IDLE[program], "-o", tmp_path / "idle.nmt")
    tracer.advance()
    end_run(tracer, tmp_path / "idle.nmt")


def test_redis_adds_up(tmp_path):
    redis = Redis(tmp_path)
    tracer = Tracer(
        "run", "-o", tmp_path / "redis.nmt", "--", *redis.command, stdout=subprocess.DEVNULL
    )
    redis.await_ready()
    redis.benchmark(2000)
    end_run(tracer, tmp_path / "redis.nmt")
    server = redis.start()
    redis.benchmark(2000)
    tracer = attach(server.pid)
    # The first probe that is hit makes the kernel map a page.
    redis.ask("ping")
    check_against_kernel(tracer.stop(), server.pid)


def test_inspect_finds_every_stack():
    target = Target(workload("maps", "idle_threads"))
    target.advance()
    tables = inspect(target.pid)
    stacks = [region for region in tables["regions"] if region["kind"] == "stack"]
    assert tables["threads"]["count"] == len(stacks) == 201
    assert tables["threads"]["reserved"] == tables.category("Thread", "reserved")
    assert 200 * 20 * 1024 <= tables["threads"]["resident"] <= 201 * 48 * 1024
    assert tables.category("Allocator", "reserved") >= 64 * MIB
    assert tables.category("Code", "resident") > 0 and tables["sites"] == []


def test_stacks_whose_guards_are_no_mappings():
    target = Target(workload("guards", "marked", 16))
    [is_supported] = target.advance("started")
    if not is_supported:
        pytest.skip("MADV_GUARD_INSTALL needs Linux 6.13")
    for tables in (inspect(target.pid), attach(target.pid).stop()):
        sizes = [region["reserved"] for region in tables["regions"] if region["kind"] == "stack"]
        assert sizes.count(8 * MIB) == 16 and len(sizes) == 17
        assert 16 * MIB <= tables.category("Thread", "resident") < 17 * MIB
        assert 8 * MIB <= tables.category("Before Attach", "resident") < 9 * MIB


@pytest.mark.parametrize("program", ["growth", "growth-static"])
def test_heap_agrees_with_mallinfo2(program):
    target = Target(workload(program, "fragmented"))
    in_use, free, mmapped = target.advance("heap")
    resident = kilobytes(target.pid, "smaps_rollup", "Rss")
    heap = inspect(target.pid)["glibc_heap"]
    assert (heap["state"], heap["in_use"], heap["free"], heap["mmapped"]) == (
        "read",
        in_use,
        free,
        mmapped,
    )
    assert heap["arenas"] > 1 and mmapped > 0 and 0.9 * free < heap["free_resident"] <= free
    assert kilobytes(target.pid, "smaps_rollup", "Rss") == resident, "reading it brought pages in"


@pytest.mark.parametrize("size", [24, 200], ids=["fast bins", "small bins"])
def test_long_free_lists_agree_with_mallinfo2(size):
    target = Target(workload("bulk", "holes", 100000, size, "random"))
    in_use, free = target.advance("heap")
    heap = inspect(target.pid)["glibc_heap"]
    assert (heap["state"], heap["in_use"], heap["free"]) == ("read", in_use, free)


def test_long_free_lists_are_read_while_they_change():
    target = Target(workload("bulk", "busy_holes", 100000, 200, "random"))
    _, free = target.advance("heap")
    target.process.stdin.write(b"\n")
    heaps = [inspect(target.pid)["glibc_heap"] for _ in range(5)]
    figures = [heap["free"] for heap in heaps if heap["state"] != "torn"]
    assert len(figures) >= 3
    assert figures == pytest.approx([free] * len(figures), abs=MIB)


def test_memory_from_before_the_attach():
    target = Target(workload("growth", "before_attach"))
    target.advance("filled")
    tracer = attach(target.pid)
    target.advance()
    tables = tracer.stop()
    assert tables.live("after_attach") == (MIB, 1) and tables["total"]["malloc"]["bytes"] == MIB
    assert tables.category("Before Attach", "resident") == pytest.approx(64 * MIB, abs=64 * 1024)
    assert all("after_attach" in functions(site) for site in tables["sites"])


def test_new_block_in_an_old_heap_comes_out_of_the_allocator():
    def rows(tables):
        return [
            round(tables.category(name, "resident") / MIB)
            for name in ("Before Attach", "Allocator", "growth")
        ]

    target = Target(workload("growth", "old_heap"))
    target.advance("filled")
    assert rows(inspect(target.pid)) == [70, 30, 0]
    tracer = attach(target.pid)
    target.advance()
    assert rows(tracer.stop()) == [70, 20, 10]


def test_retention_is_not_called_a_leak():
    target = Target(workload("growth", "retention"))
    tracer = attach(target.pid)
    target.advance()
    traced = tracer.stop()
    assert traced.live("retention") == (2 * MIB, 512)
    for tables in (traced, inspect(target.pid)):
        assert tables.category("Allocator", "resident") == pytest.approx(126 * MIB, rel=0.01)
        assert tables.finds("Retention") and not tables.finds("Growing")


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc"])
def test_allocator_row_shows_retention(allocator):
    tables = run(workload("growth", "retention", allocator=allocator))
    assert tables.live("retention") == (2 * MIB, 512)
    assert tables.category("Allocator", "resident") > 100 * MIB
    assert tables.finds("Retention") and not tables.finds("Growing")


def test_corrupt_heap_is_not_guessed_at():
    target = Target(workload("growth", "corrupt_heap"))
    target.advance()
    tables = inspect(target.pid)
    assert tables["glibc_heap"] == {"state": "torn"} and tables.warns("not split")
    assert tables.category("Before Attach", "resident") > 3.9 * MIB


def test_unknown_heap_is_not_guessed_at():
    target = Target(workload("census", "own_pool"))
    target.advance()
    tables = inspect(target.pid)
    assert tables.warns("not split") and not tables.finds("Retention")


def test_leaks_ranks_growth_above_size():
    tables = run(workload("growth", "leaky", 3, 0, 40), "--leaks")
    order = [functions(site)[0] for site in tables["sites"] if site["kind"] == "malloc"]
    assert order == ["leak", "fill_once", "churn"]
    [leak], [filled], [churn] = (tables.sites(function) for function in order)
    assert (leak["trend"], filled["trend"], churn["trend"]) == ("growing", "filled", "churn")
    lifetime = leak["age"]["oldest"]
    assert leak["growth"] == pytest.approx(3 * MIB / lifetime, rel=0.15)
    assert leak["age"]["mean"] == pytest.approx(lifetime / 2, rel=0.2)
    assert churn["age"]["oldest"] < lifetime / 4
    assert tables["findings"][0].startswith("Growing: leak < leaky")


@pytest.mark.parametrize(
    "by, expected",
    [
        ("thread", {"evict-1": 3500}),
        ("size", {"up to 4.0 KiB": 3000, "up to 32 bytes": 27}),
        ("module", {"heap": 4527}),
    ],
)
def test_regrouping(by, expected):
    tables = run(workload("heap", "categories"), "--by", by)
    for name, size in expected.items():
        assert [g["malloc"]["bytes"] for g in tables["groups"] if g["name"].startswith(name)] == [
            size
        ]
    for column in ("reserved", "committed", "resident"):
        assert sum(group[column] for group in tables["groups"]) == tables["total"][column]


def test_dead_process_gives_its_last_reading_and_the_age():
    target = Target(workload("growth", "before_attach"))
    target.advance("filled")
    tracer = attach(target.pid)
    target.process.kill()
    [tables] = tracer.processes()
    assert tables["exited"] and tables.warns("killed by signal 9")
    assert tables["reading"]["age"] > 0 and tables["total"]["resident"] > 64 * MIB - PAGE
