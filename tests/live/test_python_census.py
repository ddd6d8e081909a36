"""Python's objects in a census, against the collector's own list and pymalloc's own statistics."""

import collections

from pythons import *

pytestmark = pytest.mark.unprivileged
COUNT = 20000


def census(python, tmp_path, **options):
    target = Target([python, SOURCES / "objects.py", tmp_path / "counts"], **options)
    return inspect(target.pid, "--heap"), json.loads((tmp_path / "counts").read_text())


def counts_by_type(tables):
    counts = collections.Counter()
    for group in tables["heap"]["groups"]:
        counts[group["type"].split(".")[-1]] += group["count"]
    return counts


def groups_of(tables, type):
    return {g["holder"]: g for g in tables["heap"]["groups"] if g["type"] == type}


def assert_counts_agree(tables, expected):
    """The collector does not track a tuple or a dictionary of plain values."""
    found = counts_by_type(tables)
    many = {name: count for name, count in expected.items() if count >= 100}
    for name in ("tuple", "dict"):
        assert found[name] >= many.pop(name)
    assert len(many) > 10
    assert {name: found[name] for name in many} == pytest.approx(many, rel=0.01)


def assert_holders_are_named(tables):
    points = "objects.app.store.points → collections.deque"
    for type, holder in [
        ("Session", "objects.SESS → dict"),
        ("list", "objects.SESS → dict → Session.cart"),
        ("str", "objects.SESS → dict → Session.user"),
        ("Entry", "Cache.entries → list"),
        ("Point", points),
        ("set", f"{points} → Point.tags"),
        ("tuple", f"{points} → Point.place"),
        ("dict", f"{points} → Point.place → tuple"),
        ("Job", "main.<locals>.pending → list"),
        ("Reply", "serve.<locals>.replies → list"),
        ("Garbage", "Python's cycle collector"),
    ]:
        groups = groups_of(tables, type)
        assert holder in groups, groups
        # Any stale pointer is a better way to garbage than the collector's list is.
        error = 0.01 if type == "Garbage" else 0.002
        assert groups[holder]["count"] == pytest.approx(COUNT, rel=error), type
    blobs = groups_of(tables, "bytearray")["objects.app.store.blobs → list"]
    assert (blobs["count"], blobs["bytes"]) == (100, pytest.approx(100 * 100000, rel=0.01))
    assert tables["heap"]["lost"]["bytes"] < 8192


@each_python
def test_counts_equal_the_collectors_and_holders_have_their_names(python, tmp_path):
    tables, expected = census(python, tmp_path)
    assert_holders_are_named(tables)
    assert_counts_agree(tables, expected)
    assert not tables.warns("census")


@each_python
def test_objects_are_found_without_pymalloc(python, tmp_path):
    tables, expected = census(python, tmp_path, env={**os.environ, "PYTHONMALLOC": "malloc"})
    assert [heap["name"] for heap in tables["heap"]["allocators"]] == ["glibc"]
    assert_holders_are_named(tables)
    assert_counts_agree(tables, expected)


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_numbers_that_look_like_low_addresses_hold_nothing(allocator, tmp_path):
    """Without PIE or randomisation, bytecode and the versions of dictionaries land in the heap."""
    command = ["setarch", "-R", DEBIAN, SOURCES / "objects.py", tmp_path / "counts"]
    target = Target(command, env={**os.environ, "PYTHONMALLOC": allocator})
    assert_holders_are_named(inspect(target.pid, "--heap"))


THIN_OUT = """
import sys
rows = [str(n) * 20 for n in range(1000000)]
del rows[:300000]
rows = rows[::10]
sys._debugmallocstats()
print("ready", flush=True)
sys.stdin.readline()
"""


@each_python
def test_free_space_in_pools_is_retention(python, tmp_path):
    with open(tmp_path / "stats", "w") as stats:
        target = Target([python, "-c", THIN_OUT], stderr=stats)

    def figure(label):
        text = re.search(rf"{label}\s+=\s+([\d,]+)", (tmp_path / "stats").read_text())[1]
        return int(text.replace(",", ""))

    report = json.loads(nmtrace("inspect", target.pid, "--format=json").stdout)
    [heap] = [h for h in report["processes"][0]["heap"]["allocators"] if h["name"] == "pymalloc"]
    assert heap["in_use"] == pytest.approx(figure("bytes in allocated blocks"), rel=0.001)
    free = figure("bytes in available blocks") + figure(r"unused pools \* \d+ bytes")
    assert heap["free_resident"] == pytest.approx(free + figure("lost to quantization"), rel=0.02)
    first = report["causes"][0]
    assert (first["kind"], first["type"]) == ("retention", "pymalloc")
    assert "malloc_trim" not in first["advice"]


def test_debug_hooks_are_warned_of(tmp_path):
    tables, _ = census(DEBIAN, tmp_path, env={**os.environ, "PYTHONMALLOC": "debug"})
    assert tables.warns("PYTHONMALLOC=debug")
    assert counts_by_type(tables)["Session"] == 0


def test_a_core_file_gives_the_same_census(tmp_path):
    target = Target([DEBIAN, SOURCES / "objects.py", tmp_path / "counts"])
    assert_holders_are_named(inspect(gcore(target.pid, tmp_path), "--heap"))


COLLECTING = """
import gc
class Row: pass
ROWS = [Row() for _ in range(100000)]
print("ready", flush=True)
while True:
    for _ in range(3000): cycle = []; cycle.append(cycle)
    gc.collect()
"""


@each_python
def test_collections_in_mid_read_change_no_holder(python):
    target = Target([python, "-c", COLLECTING])
    for _ in range(3):
        tables = inspect(target.pid, "--heap")
        rows = groups_of(tables, "Row")["__main__.ROWS → list"]
        assert rows["count"] == pytest.approx(100000, rel=0.01)
        assert tables["heap"]["lost"]["bytes"] < 8192


def test_keys_and_values_stay_out_of_the_report():
    script = """
import sys
class Box: pass
box = Box()
setattr(box, "secret key", ["secret text" * n for n in range(1000)])
globals()["secret name"] = {f"secret{n}": [n] * 100 for n in range(1000)}
print("ready", flush=True); sys.stdin.readline()
"""
    target = Target([DEBIAN, "-c", "import os; exec(os.environ['CODE'])"], env={"CODE": script})
    text = nmtrace("inspect", target.pid, "--heap", "--format=json").stdout
    assert "__main__.box" in text and "secret" not in text
