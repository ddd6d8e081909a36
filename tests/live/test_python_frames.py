"""Python's frames, against those that the interpreter itself lists."""

import collections
import sys

from pythons import *


FRAMES = SOURCES / "frames.py"
KEEP_BLOCK = """
import sys
def getline():
    return bytearray(1000000)
print("ready", flush=True); sys.stdin.readline()
block = getline()
print("done", flush=True); sys.stdin.readline()
"""


def assert_stacks_equal(tables, stacks_file):
    """A site may have made several of the blocks, so those of one stack are summed."""
    expected, found = collections.Counter(), collections.Counter()
    for size, stack in json.loads(stacks_file.read_text()).items():
        expected[str(stack)] += int(size)
    for site in tables["sites"]:
        if site["malloc"]["bytes"] >= 100000 and functions(site).count("keep"):
            found[str(python_frames(site))] += site["malloc"]["bytes"]
    assert len(expected) > 25 and found == expected
    assert not tables.warns("frames") and not tables.warns("mimalloc")


@each_python
def test_frames_equal_tracebacks(python, tmp_path):
    tables = attached([python, FRAMES, tmp_path / "stacks"], "--depth=128")
    assert_stacks_equal(tables, tmp_path / "stacks")


def test_frames_in_a_container(tmp_path):
    """Its interpreter is at a path that only its own mount namespace has."""
    (tmp_path / "bin").mkdir()
    script = 'mount -t tmpfs none "$0"; busybox cp /usr/bin/python3 "$0/py"; exec "$0/py" "$@"'
    target = Target(
        ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", script]
        + [tmp_path / "bin", FRAMES, tmp_path / "stacks"]
    )
    tracer = attach(children(target.pid)[0], "--depth=128")
    target.advance()
    assert_stacks_equal(tracer.stop(), tmp_path / "stacks")


@each_python
def test_native_frames_stay_between_pythons(python, tmp_path):
    tables = run([python, FRAMES, tmp_path / "stacks"], "--depth=128", input="\n\n")
    site = max(
        (site for site in tables.sites("work") if "<lambda>" in str(functions(site))),
        key=lambda site: site["malloc"]["peak_bytes"],
    )
    kinds = "".join("P" if frame["module"] == "[python]" else "n" for frame in site["frames"])
    # keep and the key function, below sorted(), which the thread's function has called
    assert re.fullmatch("n+Pn*Pn+P[Pn]*n", kinds), kinds


def test_a_forked_child_has_frames():
    script = "import os\nif os.fork(): os.wait(); os._exit(0)\n" + KEEP_BLOCK
    tracer = Launched([DEBIAN, "-c", script], "--follow")
    tracer.advance()
    tracer.process.stdin.close()
    peaks = [
        sum(site["malloc"]["peak_bytes"] for site in tables.sites("getline"))
        for tables in tracer.processes()
    ]
    assert sorted(peaks) == [0, 1000001]


@pytest.mark.parametrize("level", ["detail", "summary", "pages"])
def test_rules_name_python_functions_at_each_level(level, tmp_path):
    (tmp_path / "rules").write_text("[Lines]\nfunction = getline\n")
    script = KEEP_BLOCK.replace("bytearray(1000000)", 'b"x" * 20000000')
    tables = attached([DEBIAN, "-c", script], f"--level={level}", "--rules", tmp_path / "rules")
    assert tables.category("Lines", "resident") == pytest.approx(20000000, rel=0.1)


@pytest.mark.every_kernel
def test_a_python_function_is_not_taken_for_the_c_librarys():
    tables = attached([DEBIAN, "-c", KEEP_BLOCK])
    [site] = tables.sites("getline")
    assert site["malloc"]["bytes"] == 1000001 and site["category"].startswith("Python")


def test_whoever_fills_a_pool_gets_no_arena():
    script = KEEP_BLOCK.replace("bytearray(1000000)", "tuple(n + 0.5 for n in range(1000000))")
    tables = attached([DEBIAN, "-c", script])
    assert tables.total("getline", "resident") < 100000
    assert tables.category("Heap and Anonymous", "resident") == pytest.approx(32000000, rel=0.1)
    assert tables.warns("512 bytes")


def assert_only_native(python, reason):
    tables = attached([python, "-c", KEEP_BLOCK], "--heap")
    assert tables.warns(reason), tables["warnings"]
    assert not any(python_frames(site) for site in tables["sites"])
    assert not any(group["type"] == "dict" for group in tables["heap"]["groups"])


def version_bytes(minor):
    return (sys.hexversion & ~0xFF0000 | minor << 16).to_bytes(8, "little")


@pytest.mark.parametrize(
    "change, reason",
    [
        ((version_bytes(sys.version_info.minor), version_bytes(99)), "3.99, but not a release"),
        ((b"\0PyCodec_IgnoreErrors\0", b"\0_Py_NegativeRefcount\0"), "a debug build"),
    ],
)
def test_other_builds_fall_back_on_native_frames(change, reason, tmp_path):
    assert_only_native(altered_copy(tmp_path, change), reason)


def test_code_that_is_made_and_freed_without_end_never_gets_a_wrong_name():
    script = """
import sys
print("ready", flush=True); sys.stdin.readline()
kept = []
for n in range(2000):
    names = {}
    exec("\\n" * (n % 7) + f"def f{n}(): return bytearray({1000 + n})", names)
    kept.append(names.pop(f"f{n}")())
print("done", flush=True); sys.stdin.readline()
"""
    tables = attached([DEBIAN, "-c", script])
    named = [
        (frames[0], site["malloc"]["bytes"])
        for site in tables["sites"]
        if site["kind"] == "malloc" and (frames := python_frames(site)) and re.fullmatch(r"f\d+", frames[0][0])
    ]
    assert len(named) > 1000
    for (function, _, line), size in named:
        number = int(function[1:])
        assert (line, size) == (number % 7 + 1, 1001 + number)


if OTHER_BUILDS:

    def test_a_free_threaded_build_falls_back_on_native_frames():
        assert_only_native(conda("3.14t"), "a free-threaded build")

    @each_python
    def test_frames_equal_py_spys(python):
        """The thread allocates, and then waits, on one line."""
        script = """
import sys, threading
def wait():
    block = bytearray(1000000); print("done", flush=True); sys.stdin.readline()
def rows():
    yield wait()
print("ready", flush=True); sys.stdin.readline()
threading.Thread(target=lambda: list(rows())).start()
"""
        target = Target([python, "-c", script])
        tracer = attach(target.pid)
        target.advance()
        site = max(tracer.stop().sites("wait"), key=lambda site: site["malloc"]["bytes"])
        dump = [RUNTIMES / "pyspy/bin/py-spy", "dump", "--json", "--pid", str(target.pid)]
        [theirs] = [
            [[frame["name"], frame["filename"], frame["line"]] for frame in thread["frames"]]
            for thread in json.loads(subprocess.check_output(dump))
            if len(thread["frames"]) > 4 and thread["frames"][0]["name"] == "wait"
        ]
        assert [[name.split(".")[-1], *place] for name, *place in python_frames(site)] == theirs
