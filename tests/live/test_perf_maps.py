"""Generated code, named by a perf map that the test writes as a runtime would, or as nobody should."""

import pytest
from harness import *

NOBODY = 65534


@pytest.fixture
def map_of():
    """Gives the path of a process's perf map, and removes the file afterwards."""
    paths = []

    def path_of(pid):
        paths.append(Path(f"/tmp/perf-{pid}.map"))
        paths[-1].unlink(missing_ok=True)
        return paths[-1]

    yield path_of
    for path in paths:
        path.unlink(missing_ok=True)


def define(path, address, name):
    with path.open("a") as stream:
        stream.write(f"{address:x} 8 {name}\n")


def names(tables):
    """The live bytes by the name of their generated frame, which every stack must get past."""
    found = {}
    for site in tables.sites("allocate"):
        assert functions(site)[2] == "call_generated" and site["stack_end"] == "entry"
        found[functions(site)[1]] = found.get(functions(site)[1], 0) + site["malloc"]["bytes"]
    return found


@pytest.mark.parametrize("scenario", ["anonymous", "memory_file"])
def test_an_address_has_the_name_of_its_time(scenario, map_of):
    target = Launched(workload("generator", scenario))
    path = map_of(target.pid)
    [code] = target.advance("generated")
    for name in ("first", "second", "first", "third"):
        define(path, code, name)
        # The file's time is all that dates the line.
        time.sleep(0.05)
        target.advance("allocated")
        target.catch_up()
    target.finish()
    [tables] = target.processes()
    assert names(tables) == {"first": 400000, "second": 200000, "third": 400000}
    assert not tables.warns("perf map")


def test_a_tracer_that_is_behind_gives_no_wrong_name(map_of):
    target = Target(workload("generator", "anonymous"))
    [code] = target.advance("generated")
    path = map_of(target.pid)
    define(path, code, "first")
    tracer = attach(target.pid)
    target.advance("allocated")
    tracer.catch_up()
    with tracer.suspended():
        for name in ("second", "third"):
            define(path, code, name)
            time.sleep(0.05)
            target.advance("allocated")
    assert names(tracer.stop()) == {"first": 100000, None: 200000, "third": 300000}


def test_the_map_is_found_in_the_namespaces_of_the_target(map_of):
    script = 'mount -t tmpfs none /tmp && exec "$0" anonymous'
    with open(WORKLOADS / "generator", "rb") as program:
        target = Target(
            ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script]
            + [f"/dev/fd/{program.fileno()}"],
            pass_fds=[program.fileno()],
        )
    [pid] = children(target.pid)
    [code] = target.advance("generated")
    define(map_of(pid), code, "of the host")
    define(Path(f"/proc/{pid}/root/tmp/perf-{pid}.map"), code, "of another process")
    define(Path(f"/proc/{pid}/root/tmp/perf-1.map"), code, "its own")
    tracer = attach(pid)
    target.advance("allocated")
    assert names(tracer.stop()) == {"its own": 100000}


def test_a_child_is_not_named_by_the_map_of_its_parent(map_of):
    target = Target(workload("generator", "forked"))
    [code] = target.advance("generated")
    define(map_of(target.pid), code, "parent")
    tracer = attach(target.pid, "--follow")
    target.advance("forked")
    define(map_of(*children(target.pid)), code, "child")
    target.advance("called")
    # A map is looked for at the first event that needs it, and only while its process lives.
    tracer.catch_up()
    target.process.stdin.write(b"\n")
    assert read_line(target.process.stdout) == "done\n"
    tracer.process.send_signal(signal.SIGINT)
    [child] = [tables for tables in tracer.processes() if tables["pid"] != target.pid]
    assert names(child) == {"parent": 100000, "child": 200000}


def test_a_name_of_python_has_its_file(map_of):
    target = Target(workload("generator", "anonymous"))
    [code] = target.advance("generated")
    define(map_of(target.pid), code, "py::Cache.add:/srv/a:b.py")
    tracer = attach(target.pid)
    target.advance("allocated")
    frame = tracer.stop().sites("allocate")[0]["frames"][1]
    assert (frame["function"], frame["file"]) == ("py::Cache.add", "/srv/a:b.py")


def replace_with(make):
    def spoil(path):
        path.rename(real := path.with_suffix(".real"))
        make(path, real)

    return spoil


SPOILERS = {
    "DOTNET_PerfMapEnabled=1": Path.unlink,
    "it is stale": lambda path: os.utime(path, (time.time() - 60,) * 2),
    "the limit is 256.0 MiB": lambda path: os.truncate(path, 1 << 40),
    f"belongs to user {NOBODY}": lambda path: os.chown(path, NOBODY, NOBODY),
    "are not START SIZE NAME": lambda path: path.write_bytes(path.read_bytes() + b"\xff\n" * 99),
    "it is a link": replace_with(Path.symlink_to),
    "no regular file": replace_with(lambda path, real: os.mkfifo(path)),
}


@pytest.mark.parametrize("warning", SPOILERS)
def test_a_bad_map_leaves_addresses_and_a_warning(warning, map_of):
    target = Target(workload("generator", "anonymous"))
    [code] = target.advance("generated")
    path = map_of(target.pid)
    define(path, code, "wrong")
    SPOILERS[warning](path)
    tracer = attach(target.pid)
    target.advance("allocated")
    tables = tracer.stop()
    path.with_suffix(".real").unlink(missing_ok=True)
    assert names(tables) == {None: 100000} and tables.warns(warning)
    assert tables.sites("allocate")[0]["frames"][1]["module"] == "[generated code]"


def test_a_name_stays_text(map_of, tmp_path):
    target = Target(workload("generator", "anonymous"))
    [code] = target.advance("generated")
    map_of(target.pid).write_bytes(b"%x 8 free\x1b[2J\xff%%n\n" % code)
    tracer = attach(target.pid, "-o", tmp_path / "saved.nmt")
    target.advance("allocated")
    assert names(tracer.stop()) == {"free\x1b[2J\ufffd%n": 100000}
    text = nmtrace("report", tmp_path / "saved.nmt", "--detail").stdout
    assert "free\\x1b[2J\ufffd%n" in text and "\x1b" not in text
