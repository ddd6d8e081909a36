"""What was live at the peak, against heaptrack, massif and programs with known answers."""

import collections

import pytest
from peaks import *

ROWS = int(os.environ.get("NMT_TEST_ROWS", 10000))


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    """The command, and its bytes at the peak by stack."""
    script = tmp_path_factory.mktemp("peak") / "table.sql"
    script.write_text((SOURCES / "table.sql").read_text().replace("200000", str(ROWS)))
    command = ["sqlite3", ":memory:", f".read {script}"]
    tables = run(command)
    stacks = collections.Counter()
    for site in tables["sites"]:
        frames = [f["function"] or hex(int(f["address"], 16) - 1) for f in site["frames"]]
        stacks[key_of(frames)] += site["at_peak"]["bytes"]
    check_sums(tables)
    return command, stacks


def key_of(frames):
    """The tools agree on SQLite's exported names, and on where in its page an unnamed call is."""
    key = []
    for frame in frames:
        if frame.startswith(("__libc_start", "(below main)")):
            break
        if frame.startswith(("0x", "sqlite3")):
            key.append(frame[-3:].lower() if frame.startswith("0x") else frame)
    return tuple(key)


def check_sums(tables):
    heap, peak = tables["total"]["malloc"], tables["peak"]
    assert (peak["bytes"], peak["count"]) == (heap["peak_bytes"], heap["peak_count"])
    for column in ("bytes", "count"):
        assert sum(cause[column] for cause in peak["causes"]) == peak[column]
        assert sum(row["at_peak"][column] for row in tables["categories"]) == peak[column]
        of_sites = [site["at_peak"][column] for site in tables["sites"]]
        assert not of_sites or sum(of_sites) == peak[column]
    mapped = tables["peak_with_mappings"]
    assert sum(cause["bytes"] for cause in mapped["causes"]) == mapped["bytes"] >= peak["bytes"]


def check_agreement(ours, theirs):
    total = theirs.total()
    apart = sum(abs(ours[key] - theirs[key]) for key in ours | theirs)
    print(f"{len(+theirs)} stacks with {total} bytes, of which {apart} differ")
    assert len(+theirs) > 50 and apart <= total / 100
    for key, size in theirs.items():
        assert size < total / 1000 or ours[key] == pytest.approx(size, rel=0.01), key


def test_sites_against_heaptrack(sqlite, tmp_path):
    command, ours = sqlite
    subprocess.run(["heaptrack", "-o", tmp_path / "h", *command], capture_output=True, check=True)
    folded = tmp_path / "folded"
    options = ["--flamegraph-cost-type=peak", "-F", folded]
    subprocess.check_output(["heaptrack_print", *options, *tmp_path.glob("h.*")])
    theirs = collections.Counter()
    for line in folded.read_text().splitlines():
        stack, size = line.rsplit(" ", 1)
        # It brings libstdc++ into the process, which allocates a pool as it is loaded.
        if "_dl_init" not in stack:
            theirs[key_of(stack.split(";")[::-1])] += int(size)
    check_agreement(ours, theirs)


def test_sites_against_massif(sqlite, tmp_path):
    command, ours = sqlite
    exactly = ["--peak-inaccuracy=0", "--threshold=0", "--depth=200", "--heap-admin=0"]
    output = f"--massif-out-file={tmp_path / 'out'}"
    subprocess.check_output(["valgrind", "-q", "--tool=massif", *exactly, output, *command])
    tree = (tmp_path / "out").read_text().split("heap_tree=peak\n")[1].split("\n#")[0]
    theirs, stack = collections.Counter(), []
    nodes = re.findall(r"^( +)n(\d+): (\d+) (\w+): (\(below main\)|\S+)", tree, re.M)
    for indent, children, size, address, name in nodes:
        stack[len(indent) - 1 :] = [address if name == "???" else name]
        if children == "0":
            theirs[key_of(stack)] += int(size)
    check_agreement(ours, theirs)


def test_a_site_that_peaked_at_another_moment_is_not_in_it(tmp_path):
    path = saved(tmp_path / "a.nmt", "spikes", 20, 30, options=())
    [tables] = report(path)
    check_sums(tables)
    assert by_function(tables["peak"]) == {"merge_runs": 30 * MIB, "init_table": 8 * MIB}
    assert tables.sites("sort_batch")[0]["malloc"]["peak_bytes"] == 20 * MIB
    text = nmtrace("report", path, "--scale=MB").stdout
    assert re.search(r"malloc, 38MB at .*\n +30MB +79% +merge_runs", text)
    folded = nmtrace("report", path, "--format=folded", "--weight=at-peak").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == 38 * MIB


def test_mappings_have_a_peak_of_their_own(tmp_path):
    path = saved(tmp_path / "a.nmt", "scratch", 30, options=())
    [tables] = report(path)
    check_sums(tables)
    assert by_function(tables["peak"]) == {"sort_batch": 4 * MIB, "init_table": 8 * MIB}
    mapped = by_function(tables["peak_with_mappings"])
    assert mapped["map_scratch"] == 30 * MIB and "sort_batch" not in mapped
    assert "map_scratch" in by_function(check(path, "--max-peak", "20M", status=3)["peak"])


def test_level_summary_has_the_categories_and_pages_no_peak():
    tables = run(workload("peaks", "spikes", 2, 3), "--level", "summary")
    check_sums(tables)
    assert [cause["name"] for cause in tables["peak"]["causes"]] == ["peaks, with no call site"]
    assert run(workload("peaks", "spikes", 2, 3), "--level", "pages")["peak"] is None
