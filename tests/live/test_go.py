"""Go programs, against the runtime's own accounts, profile and stacks."""

import collections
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
@pytest.mark.parametrize("build", ["plain", "stripped"])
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
    """By their stacks, without wrappers and type arguments, which only one side has."""
    command = ["go", "tool", "pprof", "-traces", "-lines", "-unit=B", f"-sample_index={column}"]
    text = subprocess.check_output([*command, "-symbolize=none", *options, profile], text=True)
    text = re.sub(r"\[go\.shape\.\S*\]", "[...]", text)
    samples = collections.Counter()
    for trace in re.split(r"-+\+-+\n", text)[1:-1]:
        value, frames = re.search(r"^ *(\d+)B? {3}(.*)", trace, re.M | re.S).groups()
        places = re.findall(r"^ *(\S+) \S*?([^/ ]+:\d+)", frames, re.M)
        stack = tuple(at for at in places if not re.match(r"runtime\.|.*<auto", " ".join(at)))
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
    assert [(at["function"], at["line"], at["inlined"]) for at in site["frames"][:2]] == [
        ("main.filled", marked_line(ACCOUNTS, "filled"), True),
        ("main.keepBuffers", marked_line(ACCOUNTS, "keepBuffers"), False),
    ]
    assert tables.sites("main.(*shelf[...]).stock", "objects")

    starters = tables["go"]["goroutines"]
    assert [(row["function"], row["line"], row["count"]) for row in starters[:2]] == [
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


@every_go
@pytest.mark.parametrize("build", ["plain", "pie"])
def test_callers_of_c_from_the_start(go, build):
    tracer = Launched([built(go, CALLERS, build=build)])
    tracer.advance()
    expected = json.loads(read_line(tracer.process.stdout))
    tracer.process.stdin.close()
    check_callers(tracer.processes()[0], expected)


@every_go
def test_library_in_a_c_program(go):
    library = built(go, SOURCES / "library.go", build="stripped", flags=["-buildmode=c-shared"])
    target = Target(workload("go-host", library))
    tracer = attach(target.pid)
    target.advance()
    tables = tracer.stop()
    assert tables.live("main.Keep") == (100 * 1001, 100)
    assert tables["go"]["accounts"]["heap_alloc"] > 100 * 50000
    assert tables.category("Go Heap", "committed") == tables["go"]["accounts"]["heap_inuse"]


@every_go
@pytest.mark.unprivileged
def test_collections_in_mid_read(go):
    target = Quiet(built(go, ACCOUNTS, build="stripped"), "collecting")
    for _ in range(5):
        tables = inspect(target.pid)
        assert tables["go"]["goroutines"][0]["count"] == 1000
        live = tables["go"]["accounts"]["live"]
        assert 0.98 < live / target.stats["HeapAlloc"] < 1.6 or tables.warns("Go's heap")
