"""Go programs, against the runtime's own accounts, profile and stacks."""

import collections
import struct
import urllib.request

from gos import *

ACCOUNTS = SOURCES / "accounts.go"
CALLERS = SOURCES / "callers.go"
TABLES = ("MSpanSys", "MCacheSys", "BuckHashSys", "GCSys", "OtherSys")


class Quiet(Target):
    """The workload `accounts`, once it holds still."""

    def __init__(self, program, *arguments):
        super().__init__([program, *arguments])
        self.settle()

    def settle(self):
        self.process.stdin.write(b"\n")
        self.address, text = read_line(self.process.stdout).split(" ", 1)
        self.stats = json.loads(text)


def check_rows(tables, stats):
    def near(value):
        return pytest.approx(value, rel=0.02)

    assert tables.category("Go Heap", "committed") == near(stats["HeapInuse"])
    assert tables.category("Go Heap", "resident") == near(stats["HeapInuse"])
    assert tables.category("Go Heap Free", "committed") == near(stats["HeapIdle"])
    assert tables.category("Go Stacks", "committed") == near(stats["StackInuse"])
    assert tables.category("Go Tables", "committed") == near(sum(stats[name] for name in TABLES))
    assert tables["go"]["accounts"]["heap_alloc"] == near(stats["HeapAlloc"])
    assert tables["go"]["accounts"]["collections"] == stats["NumGC"]


def causes_in(path):
    return json.loads(nmtrace("explain", path, "--format=json").stdout)["causes"]


def unreleased(stats):
    return stats["HeapIdle"] - stats["HeapReleased"]


@every_go
@pytest.mark.parametrize("build", ["plain", "pie"])
@pytest.mark.unprivileged
def test_rows_equal_the_runtimes_accounts(go, build):
    target = Quiet(built(go, ACCOUNTS, build=build))
    tables = inspect(target.pid)
    check_rows(tables, target.stats)
    assert unreleased(target.stats) > 30 * MIB
    assert tables.category("Go Heap Free", "resident") == pytest.approx(
        unreleased(target.stats), rel=0.02
    )
    assert tables["go"]["accounts"]["live"] == pytest.approx(target.stats["HeapAlloc"], rel=0.02)
    assert tables["total"]["reserved"] == kilobytes(target.pid, "status", "VmSize")
    assert tables.category("Before Attach", "resident") < MIB and not tables["warnings"]


@every_go
@pytest.mark.parametrize("level", ["detail", "pages", "sampled"])
def test_rows_in_a_trace_from_the_start(go, level, tmp_path):
    tracer = Launched([built(go, ACCOUNTS)], f"--level={level}")
    Quiet.settle(tracer)
    ctl(tracer.pid, "snapshot", tmp_path / "a.nmt")
    check_rows(report(tmp_path / "a.nmt")[0], tracer.stats)
    assert "main.filled" in [cause["function"] for cause in causes_in(tmp_path / "a.nmt")]


def samples_of(profile, column, *options):
    """By the functions and lines of their stacks. Go leaves out wrappers, and nmtrace does not."""
    command = ["go", "tool", "pprof", "-traces", "-lines", "-unit=B", f"-sample_index={column}"]
    text = subprocess.check_output([*command, "-symbolize=none", *options, profile], text=True)
    samples = collections.Counter()
    for trace in re.split(r"-+\+-+\n", text)[1:-1]:
        value, frames = re.search(r"^ *(\d+)B? {3}(.*)", trace, re.M | re.S).groups()
        places = re.findall(r"^ *(\S+) \S*?([^/ ]+:\d+)", frames, re.M)
        stack = tuple(place for place in places if not re.match(r"runtime\.|.*<auto", " ".join(place)))
        if any(function.startswith("main.") for function, _ in stack):
            samples[stack] += int(value)
    return +samples


@every_go
@pytest.mark.unprivileged
def test_profile_equals_the_programs_own(go, tmp_path):
    target = Quiet(built(go, ACCOUNTS, build="stripped"))
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    assert nmtrace("inspect", target.pid, "--format=pprof", "--report-file", ours).returncode == 0
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    theirs.write_bytes(direct.open(f"http://{target.address}/debug/pprof/heap").read())
    for column in ("inuse_space", "inuse_objects", "alloc_space", "alloc_objects"):
        expected = samples_of(theirs, column)
        assert len(expected) >= 5
        assert samples_of(ours, column, "-tagfocus=category=^Go Heap$") == expected


@every_go
@pytest.mark.unprivileged
def test_sites_and_goroutines_of_a_stripped_program(go, tmp_path):
    target = Quiet(built(go, ACCOUNTS, build="stripped"))
    assert nmtrace("inspect", target.pid, "--heap", "-o", tmp_path / "a.nmt").returncode == 0
    [tables] = report(tmp_path / "a.nmt")
    causes = causes_in(tmp_path / "a.nmt")
    assert tables["go"]["accounts"]["live"] == pytest.approx(target.stats["HeapAlloc"], rel=0.02)

    first = causes[0]
    assert (first["function"], first["line"]) == ("main.filled", marked_line(ACCOUNTS, "filled"))
    assert (first["kind"], first["basis"]) == ("held", "sampled")
    assert first["bytes"] == pytest.approx(6000 * 6144 + 8 * MIB, rel=0.05)
    site = max(tables.sites("main.keepBuffers", "objects"), key=lambda site: site["resident"])
    assert [(frame["function"], frame["line"], frame["inlined"]) for frame in site["frames"][:2]] == [
        ("main.filled", marked_line(ACCOUNTS, "filled"), True),
        ("main.keepBuffers", marked_line(ACCOUNTS, "keepBuffers"), False),
    ]
    assert tables.sites("main.(*shelf[...]).stock", "objects")

    assert [(row["function"], row["line"], row["count"]) for row in tables["go"]["goroutines"][:2]] == [
        ("main.startWaiter", marked_line(ACCOUNTS, "startWaiter"), 1000),
        ("main.startIdlers", marked_line(ACCOUNTS, "startIdlers"), 300),
    ]
    [waiters] = [site for site in tables["sites"] if site.get("waiting") == 1000]
    assert functions(waiters).count("main.waitDeep") == 6
    place = f"waiting in main.waitDeep (accounts.go:{marked_line(ACCOUNTS, 'waitDeep')})"
    assert any(place in cause["text"] for cause in causes)
    text = nmtrace("report", tmp_path / "a.nmt", "--detail").stdout
    assert "Goroutines, by who started them" in text and "in the runtime's profile" in text


@pytest.mark.unprivileged
def test_core_file(tmp_path):
    target = Quiet(built(next(iter(GOS)), ACCOUNTS, build="stripped"))
    causes = causes_in(gcore(target.pid, tmp_path))
    assert causes[0]["function"] == "main.filled"
    assert any(cause["text"].startswith("1000 goroutines that main.startW") for cause in causes)


def check_callers(tables, expected):
    assert not tables["warnings"] and tables["exact"]
    for size, stack in expected.items():
        [site] = [s for s in tables["sites"] if s["malloc"]["bytes"] == 200 * int(size)]
        frames = [f"{frame['function']}:{frame['line']}" for frame in site["frames"]]
        wrappers = r"main\.main\.(func|gowrap)\d"
        assert [f for f in frames[frames.index(stack[0]) :] if not re.match(wrappers, f)] == stack
        assert not site["truncated"]
    assert len(expected) == 3 and tables.live("main.tidy") == (0, 0)
    assert tables.live("main.leaky") == (200 * 1001, 200)


def traced_callers(program, *options):
    target = Target([program])
    tracer = attach(target.pid, *options)
    target.advance()
    return tracer.stop(), json.loads(read_line(target.process.stdout))


@pytest.mark.every_kernel
def test_callers_of_c():
    check_callers(*traced_callers(WORKLOADS / "callers-go"))


@every_go
@pytest.mark.parametrize("build", ["plain", "pie"])
def test_callers_of_c_from_the_start(go, build):
    tracer = Launched([built(go, CALLERS, build=build)])
    tracer.advance()
    expected = json.loads(read_line(tracer.process.stdout))
    tracer.process.stdin.close()
    check_callers(tracer.processes()[0], expected)


@pytest.mark.every_kernel
def test_bursts_spare_stacks_that_move():
    """A return probe on Go's code would kill it when its stack next grew."""
    target = Target(workload("callers-go", "for ever"))
    tracer = attach(target.pid, "--level=sampled", "--max-overhead=50")
    target.process.stdin.write(b"\n")
    time.sleep(10 if os.environ.get("NMTRACE_GUEST") else 1.5)
    assert tracer.stop()["sampling"]["samples"] > 100 and target.process.poll() is None


@every_go
@pytest.mark.unprivileged
def test_collections_in_mid_read(go):
    target = Quiet(built(go, ACCOUNTS, build="stripped"), "collecting")
    for _ in range(5):
        tables = inspect(target.pid)
        assert tables["go"]["goroutines"][0]["count"] == 1000
        live = tables["go"]["accounts"]["live"]
        assert 0.98 < live / target.stats["HeapAlloc"] < 1.6 or tables.warns("Go's heap")


def test_unknown_release_keeps_its_functions_and_nothing_else(tmp_path):
    tables, _ = traced_callers(of_unknown_release(WORKLOADS / "callers-go", tmp_path))
    assert tables.warns("of go1.99") and tables["go"]["accounts"] is None
    [site] = [s for s in tables["sites"] if s["malloc"]["bytes"] == 200 * 1001]
    assert functions(site)[-1] == "runtime.asmcgocall" and site["truncated"]
    assert not tables.category("Go Heap", "reserved")


def test_damaged_table_names_nothing(tmp_path):
    def edit(contents):
        """The runtime never reads the header's offsets."""
        table = re.search(rb"[\xf0\xf1]\xff\xff\xff\0\0\x01\x08", contents).start()
        struct.pack_into("<Q", contents, table + 64, 1 << 60)

    tables, _ = traced_callers(altered(WORKLOADS / "callers-go", tmp_path, edit))
    assert tables.warns("table of functions is missing or damaged")
    names = {name for site in tables["sites"] for name in functions(site) if name}
    assert not any(name.startswith(("main.", "runtime.")) for name in names)
    assert tables["total"]["malloc"]["count"] >= 600
