import pytest
from harness import MIB, PAGE, Target, attached, functions, inspect, run, workload

both_ways = pytest.mark.parametrize("mappings", ["--mappings=kernel", "--mappings=libc"])


def regions_of(tables, function):
    ids = {site["id"] for site in tables.sites(function, "mmap")}
    return [region for region in tables["regions"] if region["site"] in ids]


@both_ways
def test_unmapping_one_byte_takes_its_page(mappings):
    tables = run(workload("maps", "hole"), mappings)
    assert [region["reserved"] for region in regions_of(tables, "hole")] == [4 * PAGE, 5 * PAGE]
    [site] = tables.sites("hole", "mmap")
    assert functions(site).index("hole") <= 1 and "mmap" not in functions(site)
    assert site["mmap"] == dict(reserved=9 * PAGE, committed=9 * PAGE, peak_committed=10 * PAGE)

    tables = run(workload("maps", "hole", "all"), mappings)
    assert regions_of(tables, "hole") == [] and tables.total("hole", "reserved") == 0


@both_ways
@pytest.mark.every_kernel
def test_map_fixed_commits_inside_a_reservation(mappings):
    tables = run(workload("maps", "fixed"), mappings)
    assert (tables.total("fixed", "reserved"), tables.total("fixed", "committed")) == (
        64 * PAGE,
        16 * PAGE,
    )
    [region] = regions_of(tables, "fixed")
    [part] = region["committed_parts"]
    assert int(part["start"], 16) - int(region["start"], 16) == 8 * PAGE
    assert part["site"] == tables.sites("commit_inside", "mmap")[0]["id"]

    tables = run(workload("maps", "fixed", "all"), mappings)
    [row] = [row for row in tables["categories"] if row["name"] == "maps"]
    assert row["mmap"] == dict(reserved=0, committed=0, peak_committed=16 * PAGE)


def test_reserved_committed_and_resident_differ(tmp_path):
    tables = attached(workload("maps", "against_rss", tmp_path / "big file"))
    assert [
        tables.category("maps", column) for column in ("reserved", "committed", "resident")
    ] == [256 * MIB, MIB, MIB]
    [file] = regions_of(tables, "map_file")
    assert (file["category"], file["path"], file["reserved"], file["resident"]) == (
        "Mapped File",
        str(tmp_path / "big file"),
        256 * MIB,
        0,
    )


@pytest.mark.every_kernel
def test_neighbours_that_the_kernel_merges_and_pages_only_read():
    tables = attached(workload("maps", "neighbours"))
    assert tables.total("touched_half", "committed") == 40 * MIB
    assert tables.total("touched_half", "resident") == 20 * MIB
    assert tables.total("only_read", "resident") == 0


def test_sparse_terabyte():
    target = Target(workload("maps", "sparse"))
    target.advance()
    [region] = [
        region for region in inspect(target.pid)["regions"] if region["reserved"] >= MIB * MIB
    ]
    assert region["resident"] == 3 * PAGE


def test_raw_system_call():
    assert (
        run(workload("maps", "raw_system_call")).total("raw_system_call", "committed") == 7 * PAGE
    )


def test_what_libc_hooks_miss_is_unexplained():
    tables = attached(workload("maps", "raw_system_call"), "--mappings=libc")
    assert tables.category("Unexplained", "committed") == 7 * PAGE


@both_ways
def test_mremap_moves_the_mapping_to_its_own_site(mappings):
    tables = attached(workload("maps", "remap"), mappings)
    assert (
        tables.total("remap", "committed")
        == tables.total("grow_mapping", "committed")
        == 400 * PAGE
    )
    assert tables.total("grow_mapping", "resident") == 4 * PAGE


@both_ways
def test_brk(mappings):
    [site] = attached(workload("maps", "move_break"), mappings).sites("move_break", "mmap")
    assert site["mmap"] == dict(reserved=60 * PAGE, committed=60 * PAGE, peak_committed=100 * PAGE)


def test_shared_memory_of_three_kinds():
    assert attached(workload("maps", "shared")).category("Shared Memory", "resident") == 6 * MIB


def test_addresses_pass_between_threads():
    tables = run(workload("maps", "unmap_race"))
    assert tables.total("map_and_unmap", "committed") == 8 * 3 * PAGE
    assert tables.category("Unexplained", "reserved") == 0 and tables["exact"]
