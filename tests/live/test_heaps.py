"""Each allocator's reader, against the allocator's own figures."""

import pytest
from harness import *

pytestmark = pytest.mark.unprivileged
OTHER_BUILDS = ROOT / "build/allocators"
BLOCKS = 100000


def other_builds():
    """Those of `make allocators`. Another C library runs the program through its own linker."""
    census = WORKLOADS / "census"
    patterns = {
        "jemalloc": "libjemalloc.so.2",
        "tcmalloc": "libtcmalloc_minimal.so.4",
        "mimalloc": "libmimalloc.so.3",
        "glibc": "libc.so.6",
        "musl": "ld-musl-x86_64.so.1",
    }
    newest = sorted(OTHER_BUILDS.glob("libc6-*/usr/lib/*/ld-linux-x86-64.so.2"))[-1]
    for package in sorted(path for path in OTHER_BUILDS.iterdir() if path.is_dir()):
        found = [(name, path) for name, file in patterns.items() for path in package.rglob(file)]
        name, library = found[0]
        if name == "glibc":
            linker = library.parent / "ld-linux-x86-64.so.2"
            command = [linker, "--library-path", library.parent, WORKLOADS / "census-old"]
        elif name == "musl":
            command = [next(package.rglob("libc.so")), WORKLOADS / "census-musl"]
        else:
            path = f"{newest.parent}:{library.parent}:{OTHER_BUILDS / 'conda-mimalloc/lib'}"
            if name == "mimalloc":
                library = f"{library}:{WORKLOADS / 'to-mimalloc.so'}"
            command = [newest, "--library-path", path, "--preload", library, census]
        yield pytest.param(name, command, id=package.name)


BUILDS = [
    *(pytest.param(name, workload("census", allocator=name), id=name) for name in ALLOCATORS),
    pytest.param("glibc", workload("census-static"), id="static glibc"),
    pytest.param("jemalloc", workload("census-jemalloc"), id="static jemalloc"),
    pytest.param("tcmalloc", workload("census-tcmalloc"), id="static tcmalloc"),
    pytest.param("musl", workload("census-musl"), id="musl"),
    pytest.param("musl", workload("census-musl-static"), id="static musl"),
]
each_build = pytest.mark.parametrize(
    "name, command", list(other_builds()) if os.environ.get("NMT_TEST_OTHER_BUILDS") else BUILDS
)


def heap_of(tables, name):
    [heap] = [heap for heap in tables["heap"]["allocators"] if heap["name"] == name]
    return heap


@each_build
@pytest.mark.parametrize("threads", [0, 4])
def test_bytes_in_use_are_the_allocators_own(name, command, threads):
    target = Target([*command, "mixed", BLOCKS, threads])
    count, usable, statistic = target.advance("heap")
    resident = kilobytes(target.pid, "smaps_rollup", "Rss")
    tables = inspect(target.pid)
    heap = heap_of(tables, name)
    assert heap == tables["heap"]["allocators"][0] and heap["state"] == "read"
    assert heap["blocks"] == pytest.approx(count, rel=0.001)
    # musl has no statistics, and most versions of mimalloc visit only the caller's own pages.
    if name == "mimalloc" and statistic < usable:
        statistic = usable
    if name != "musl":
        cached = heap["cached"] if name in ("glibc", "jemalloc") else 0
        assert heap["in_use"] + cached == pytest.approx(statistic, rel=0.01)
    assert tables.category("Allocator", "resident") >= heap["free_resident"] > 5 * MIB
    assert tables.category("Before Attach", "resident") < heap["in_use"] + 4 * MIB
    assert heap["classes"][0]["free_resident"] >= heap["classes"][1]["free_resident"] > 0

    census = inspect(target.pid, "--heap")["heap"]
    assert census["count"] == pytest.approx(count, rel=0.001)
    assert census["bytes"] == pytest.approx(usable, rel=0.01)
    assert census["lost"]["known"] and census["lost"]["bytes"] < usable / 1000
    assert kilobytes(target.pid, "smaps_rollup", "Rss") == resident, "reading it brought pages in"


@each_build
def test_lost_blocks_are_found(name, command):
    target = Target([*command, "leaks", 20000])
    target.advance()
    heap = inspect(target.pid, "--heap")["heap"]
    lost = 2000 * 10 + 400 * 7 + 5000
    assert 0.97 * lost <= heap["lost"]["count"] <= lost + 2


@each_build
def test_a_busy_heap_gives_no_false_alarm(name, command):
    target = Target([*command, "busy"])
    target.advance()
    wait_until(lambda: kilobytes(target.pid, "status", "RssAnon") > 18 * MIB)
    for _ in range(3):
        heap = inspect(target.pid, "--heap")["heap"]
        assert heap["bytes"] > MIB and heap["lost"]["bytes"] < 20 * MIB * 0.005


def test_several_allocators_in_one_process():
    preload = ":".join(str(ALLOCATORS[name]) for name in ("jemalloc", "mimalloc", "tcmalloc"))
    target = Target(["env", f"LD_PRELOAD={preload}", *workload("census", "several")])
    target.advance()
    tables = inspect(target.pid, "--heap")
    blocks = {heap["name"]: heap["blocks"] for heap in tables["heap"]["allocators"]}
    assert len(blocks) >= 3 and sum(blocks.values()) == pytest.approx(40000, abs=20)
    assert tables["heap"]["count"] == sum(blocks.values()) and tables["heap"]["lost"]["count"] < 3


def test_fragmentation_of_redis_is_not_live_heap(tmp_path):
    redis = Redis(tmp_path)
    redis.command += ["--enable-debug-command", "yes"]
    server = redis.start()
    redis.ask("debug", "populate", "300000", "key", "200")
    redis.ask("eval", "for i=0,299999 do if i%10>0 then redis.call('del','key:'..i) end end", "0")

    def has_shrunk():
        sizes = re.findall(r"table size: (\d+)", redis.ask("debug", "htstats", "0"))
        return sizes in (["32768"], ["65536"])

    wait_until(has_shrunk)

    def agrees():
        allocated = int(re.search(r"allocator_allocated:(\d+)", redis.ask("info", "memory"))[1])
        heap = heap_of(inspect(server.pid), "jemalloc")
        return heap["in_use"] + heap["cached"] == pytest.approx(allocated, rel=0.01)

    wait_until(agrees, 20)
    for tables in (inspect(server.pid), inspect(server.pid, "--heap")):
        assert tables["findings"][0].startswith("Retention: jemalloc holds")
        assert "fragmentation" in tables["findings"][0] and "224 bytes" in tables["findings"][0]
        assert tables.category("Allocator", "resident") > 4 * tables.category(
            "Before Attach", "resident"
        )
