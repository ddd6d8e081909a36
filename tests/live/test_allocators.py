import shutil
import subprocess

import pytest
from harness import ALLOCATORS, MIB, WORKLOADS, Target, attach, attached, functions, run, workload

BUILDS = ["heap", "heap-static", "heap-musl", "heap-musl-static"]
EVERY_MALLOC = [(build, "glibc") for build in BUILDS] + [
    ("heap", name) for name in list(ALLOCATORS)[1:]
]
every_malloc = pytest.mark.parametrize("build, allocator", EVERY_MALLOC)
every_allocator = pytest.mark.parametrize("allocator", ALLOCATORS)


def allocations(tables, function):
    return sum(site["malloc"]["allocations"] for site in tables.sites(function))


@every_malloc
def test_aligned_calls(build, allocator):
    tables = run(workload(build, "aligned", allocator=allocator))
    assert tables.live("aligned") == (16384, 4)
    assert allocations(tables, "aligned") == 4
    assert tables["exact"] and tables["warnings"] == []
    assert ("musl" if "musl" in build else allocator) in tables["allocators"]


@every_malloc
def test_nested_calls_count_once(build, allocator):
    tables = run(workload(build, "nested", allocator=allocator))
    assert tables.live("nested") == (1756, 3)
    assert allocations(tables, "nested") == 3
    assert all(
        functions(site)[0] == "nested" and not site["truncated"] for site in tables.sites("nested")
    )


@every_malloc
def test_failed_calls_change_nothing(build, allocator):
    tables = run(workload(build, "failed", allocator=allocator))
    assert tables.live("failed") == tables.live("survivor") == (77, 1)
    assert allocations(tables, "failed") == 1
    assert not [site for site in tables.sites("failed", "mmap") if site["category"] != "Allocator"]


@every_malloc
def test_realloc_to_zero_frees(build, allocator):
    tables = run(workload(build, "realloc_to_zero", allocator=allocator))
    assert tables.live("realloc_to_zero") == (0, 0)
    assert max(site["malloc"]["peak_bytes"] for site in tables.sites("realloc_to_zero")) == 300


@pytest.mark.parametrize(
    "options", [["--returns=instructions"], ["--uprobes=perf"], ["--mappings=libc"]], ids=str
)
def test_other_ways_to_probe(options):
    tables = attached(workload("heap", "nested"), *options)
    assert tables.live("nested") == (1756, 3)
    assert allocations(tables, "nested") == 3


@pytest.mark.parametrize("steps, live", [(1, MIB), (2, 8 * MIB), (3, 0)])
@pytest.mark.parametrize("mappings", ["kernel", "libc"])
def test_backing_mapping_is_not_added_again(steps, live, mappings):
    tables = run(workload("heap", "large", steps), "--mappings", mappings)
    assert tables.live("large")[0] == live
    assert tables.category("Allocator", "committed") < MIB / 4
    allocator = next(row for row in tables["categories"] if row["name"] == "Allocator")
    assert allocator["mmap"]["peak_committed"] < MIB / 4
    assert tables["total"]["reserved"] == tables["reading"]["vm_size"]


@every_allocator
def test_array_new(allocator):
    assert run(workload("objects", "arrays", allocator=allocator)).live("arrays(char**)") == (
        6 * MIB,
        6,
    )


@every_allocator
def test_every_form_of_new_and_delete(allocator):
    tables = run(workload("objects", "every_form", allocator=allocator))
    assert tables.live("every_form(char**)") == (1 + 4 + 256 + 512 + 256, 5)
    assert allocations(tables, "every_form(char**)") == 10


@pytest.mark.parametrize(
    "allocator", ["glibc", "jemalloc", "tcmalloc"]
)  # Debian's mimalloc aborts instead
def test_exception_through_new(allocator):
    assert run(workload("objects", "throwing", allocator=allocator)).live("throwing(char**)") == (
        1000,
        10,
    )


@pytest.mark.every_kernel
def test_prefixed_static_jemalloc():
    tables = run(workload("prefixed", "hundred"))
    assert tables.live("hundred") == (100000, 100)
    assert tables.category("prefixed", "committed") == 100000
    assert "jemalloc" in tables["allocators"]


def test_mallocx_family():
    assert run(workload("prefixed", "extended")).live("extended") == (5000 + 110 + 7, 3)


@pytest.mark.parametrize(
    "program, scenario, warning",
    [("prefixed", "hundred", "jemalloc"), ("heap-static", "thousand", "no malloc")],
)
def test_stripped_allocator_is_named_in_a_warning(tmp_path, program, scenario, warning):
    subprocess.run(["strip", "-o", tmp_path / program, WORKLOADS / program], check=True)
    assert run([tmp_path / program, scenario]).warns(warning)


def test_allocator_loaded_later_under_run():
    tables = run(workload("life", "late_allocator", ALLOCATORS["mimalloc"], "mi_malloc"))
    assert [
        s["malloc"]["bytes"]
        for s in tables.sites("late_allocator")
        if functions(s)[0] == "late_allocator"
    ] == [100000]
    assert not tables.warns("gap")


def test_allocator_loaded_later_states_its_gap(tmp_path):
    library = shutil.copy(ALLOCATORS["mimalloc"], tmp_path)
    target = Target(workload("life", "late_allocator", library, "mi_malloc"))
    tracer = attach(target.pid)
    target.advance("loaded")
    assert "libmimalloc" in tracer.await_line("gap")
    target.advance()
    tables = tracer.stop()
    assert [
        s["malloc"]["bytes"]
        for s in tables.sites("late_allocator")
        if functions(s)[0] == "late_allocator"
    ] == [100000]


@pytest.mark.parametrize(
    "build, allocator", [("heap", "glibc"), ("heap-musl", "glibc"), ("heap", "jemalloc")]
)
def test_eight_threads(build, allocator):
    tables = run(workload(build, "threads", allocator=allocator))
    assert tables.live("keep_sixteens") == (1280000, 80000)
    assert tables["exact"]
    assert not any(
        site["truncated"] for site in tables.sites("keep_sixteens") if site["stack_end"] != "lost"
    )


def test_realloc_hands_addresses_between_threads():
    tables = run(workload("heap", "realloc_race"))
    assert tables.live("resize_often") == (8 * 1234, 8)
    assert tables.category("Unexplained", "reserved") == 0


def test_peaks_are_exact():
    tables = attached(workload("heap", "peak"))
    [spike] = tables.sites("spike")
    assert spike["malloc"] == dict(
        bytes=0, count=0, peak_bytes=1000000, peak_count=10, allocations=10, allocated_bytes=1000000
    )
    assert tables["total"]["malloc"] == dict(
        bytes=500,
        count=50,
        peak_bytes=1000000,
        peak_count=10,
        allocations=60,
        allocated_bytes=1000500,
    )


@pytest.mark.every_kernel
def test_longjmp_out_of_the_allocator():
    assert run(workload("heap", "long_jump")).live("after_longjmp") == (4321, 1)
