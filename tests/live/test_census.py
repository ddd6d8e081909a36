"""Types, holders and lost blocks."""

import gzip
import resource
import zlib

import pytest
from harness import *

unprivileged = pytest.mark.unprivileged
SECRET = b"hunter2"


def finished(*command, **options):
    target = Target(workload(*command), **options)
    target.advance()
    return target


def groups(tables):
    return {(group["type"], group["holder"]): group for group in tables["heap"]["groups"]}


def counts(tables):
    return {key: group["count"] for key, group in groups(tables).items()}


def census(pid, *options):
    tables = inspect(pid, "--heap", *options)
    heap = tables["heap"]
    assert sum(group["bytes"] for group in heap["groups"]) == heap["bytes"]
    assert sum(group["count"] for group in heap["groups"] if group["lost"]) == heap["lost"]["count"]
    return tables


@pytest.mark.every_kernel
def test_an_old_leak_comes_first():
    tables = census(finished("service", "old_leak", 31000, 30000).pid)
    assert counts(tables)["Login", None] == 31000
    assert counts(tables)["Route", "routes → vector buffer"] == 30000
    assert tables["findings"][0].startswith("Lost: nothing points to 31000 x Login")
    assert tables["findings"][1].startswith("Held: routes keeps") and len(tables["findings"]) == 2
    assert tables["heap"]["has_registers"]


@unprivileged
def test_containers_and_members_are_named():
    tables = census(finished("service", "serve", 60000).pid)
    found = counts(tables)
    assert found["Session", "sessions → hash node.second"] == pytest.approx(40000, rel=0.01)
    assert found["hash node", "sessions"] == 40000 and found["hash buckets", "sessions"] == 1
    assert found["Audit", "audits → list node"] == found["list node", "audits"] == 20000
    assert found["string buffer", "audits → list node → Audit.text"] == pytest.approx(
        20000, rel=0.01
    )
    session = "sessions → hash node.second → Session"
    assert found["map node", f"{session}.headers"] == pytest.approx(119400, rel=0.01)
    assert found["vector buffer", f"{session}.seen"] == pytest.approx(38000, rel=0.02)
    assert found["map node", "settings"] == 8000
    assert found["string buffer", "recent → deque chunk"] == pytest.approx(500, rel=0.1)
    assert 29500 < found["text", None] <= 30000
    assert tables["findings"][0].startswith("Held: sessions keeps")


@unprivileged
def test_a_stripped_program_keeps_its_classes():
    largest = census(finished("service-stripped", "serve", 60000).pid)["heap"]["groups"][0]
    assert largest["type"] == "map node"
    assert re.fullmatch(r"service-stripped\+0x\w+ → hash node → Session", largest["holder"])


@unprivileged
def test_dwarf_names_the_structs_of_c_and_lost_blocks_count_under_their_top():
    tables = census(finished("census", "leaks", 20000).pid)
    assert counts(tables)["node", "server.queues[].first"] == 20000
    assert counts(tables)["text", "server.queues[].first → node.payload"] == 20000
    # A chunk is 16 bytes larger than asked if the rest of a free one was too small to use.
    lists = [groups(tables)[f"{size}-byte block", None] for size in (24, 40)]
    indirect = sum(group["indirect"]["count"] for group in lists)
    assert indirect == pytest.approx(2000 * 9 + 400 * 6, rel=0.01)
    assert sum(group["count"] for group in lists) - indirect == pytest.approx(2400, rel=0.01)


def valgrind_figures(command):
    result = subprocess.run(
        ["valgrind", *map(str, command)], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    found = re.findall(
        r"(\w+) \w+: ([\d,]+) bytes in ([\d,]+) blocks", result.stderr.split("LEAK SUMMARY")[1]
    )
    return {kind: [int(figure.replace(",", "")) for figure in figures] for kind, *figures in found}


@pytest.mark.parametrize(
    "command, losers",
    [
        (("census", "leaks", 4000), {"make_list", "lose_buffer"}),
        (("service", "serve", 3000), {"lose_text"}),
        (("service", "lost_objects", 3000), {"lose_session"}),
    ],
)
def test_lost_blocks_agree_with_valgrind(command, losers):
    expected = valgrind_figures(workload(*command))
    tables = run(workload(*command), "--heap")
    lost = [group for group in tables["heap"]["groups"] if group["lost"]]
    most_bytes, most_blocks = (
        a + b for a, b in zip(expected["definitely"], expected["indirectly"])
    )
    assert (
        0.95 * most_bytes
        <= sum(group["traced_bytes"] for group in lost)
        <= most_bytes + expected["possibly"][0]
    )
    assert tables["heap"]["lost"]["count"] <= most_blocks + expected["possibly"][1]
    sites = {site["id"]: site for site in tables["sites"]}
    for site in (sites[site["id"]] for group in lost for site in group["sites"]):
        assert losers & {name.split("(")[0] for name in functions(site) if name}
        # The held list is made by the same function, straight from the scenario.
        assert site["malloc"]["count"] != 4000 or "make_list" not in functions(site)
    assert re.search(
        r"^Lost: .* From \w+ \(\w+\.c(pp)?:\d+\)", "\n".join(tables["findings"]), re.MULTILINE
    )


@pytest.mark.parametrize("allocator", [*ALLOCATORS, "musl"])
def test_under_run_the_census_lists_the_traced_blocks(allocator):
    scenario = ("mixed", 40000, 4)
    command = (
        workload("census-musl", *scenario)
        if allocator == "musl"
        else workload("census", *scenario, allocator=allocator)
    )
    tables = run(command, "--heap")
    traced = tables["total"]["malloc"]["count"]
    assert tables["exact"] and tables["heap"]["traced"]["count"] == traced > 20000
    assert tables["heap"]["traced"]["listed"] >= 0.999 * traced
    assert tables["heap"]["count"] == pytest.approx(traced, rel=0.001)


def test_a_command_that_exits_with_threads_running_still_gets_a_census():
    assert run(workload("census", "busy"), "--heap")["heap"]["lost"]["known"]


def test_a_command_that_is_killed_says_why_it_has_none():
    tables = run(["sh", "-c", "kill -9 $$"], "--heap", status=137)
    assert "groups" not in tables["heap"] and tables.warns("ended before one could be taken")


def test_attach_gives_old_groups_the_sites_of_their_new_blocks():
    target = Target(workload("census", "slow_leak", allocator="jemalloc"))
    target.advance("grown")
    tracer = attach(target.pid, "--heap")
    target.advance("grown")
    tables = tracer.stop()
    nodes = groups(tables)["node", "server.queues[].first"]
    assert nodes["count"] == 51000 and nodes["traced_bytes"] == 1000 * 24
    assert (
        nodes["sites"][0]["id"] == tables.sites("make_list")[0]["id"]
        and nodes["sites"][0]["share"] == 1
    )
    before = tables.category("Before Attach", "resident")
    assert before == pytest.approx(50000 * (32 + 96), abs=MIB)


def test_ctl_takes_a_census_only_when_asked():
    target = Target(workload("census", "slow_leak"))
    target.advance("grown")
    tracer = attach(target.pid)
    ctl(target.pid, "baseline", "--heap")
    target.advance("grown")
    assert re.search(r"#\+1000 +node, held by server", ctl(target.pid, "summary.diff", "--heap"))
    assert "(sample: steady contents)" in ctl(target.pid, "--peek")
    assert "Heap census" not in ctl(target.pid) and "groups" not in tracer.stop()["heap"]


@unprivileged
def test_diff_says_which_group_grew(tmp_path):
    target = Target(workload("census", "slow_leak"))
    for name in ("old", "new"):
        target.advance("grown")
        assert nmtrace("inspect", target.pid, "--heap", "-o", tmp_path / name).returncode == 0
    sides = (tmp_path / "old", tmp_path / "new")
    [grown] = json.loads(nmtrace("diff", *sides, "--format=json").stdout)["processes"][0]["heap"][
        "groups"
    ]
    assert (grown["type"], grown["count"], grown["bytes"], grown["new"]["count"]) == (
        "node",
        1000,
        24000,
        51000,
    )
    assert grown["growth"] > 0
    assert re.search(
        r"\+23KB +#\+1000 +node, held by server.queues", nmtrace("diff", *sides).stdout
    )
    assert (
        "census;[Held];server.queues[].first;node 1200000 1224000\n"
        in nmtrace("diff", *sides, "--format=folded").stdout
    )
    nmtrace("inspect", target.pid, "-o", sides[1])
    assert "only one of them has a census" in nmtrace("diff", *sides).stdout


@unprivileged
def test_the_holder_is_the_stack_in_pprof_and_folded(tmp_path):
    target = finished("service", "old_leak", 3000, 1000)
    nmtrace("inspect", target.pid, "--heap", "-o", tmp_path / "saved")
    folded = nmtrace("report", tmp_path / "saved", "--format=folded").stdout.splitlines()
    assert f"service;[Lost];(lost);Login {3000 * 1016}" in folded
    assert f"service;[Held];routes;vector buffer;Route {1000 * 216}" in folded
    nmtrace("report", tmp_path / "saved", "--format=pprof", "--report-file", tmp_path / "profile")
    traces = subprocess.check_output(
        ["go", "tool", "pprof", "-traces", "-unit=B", tmp_path / "profile"], text=True
    )
    assert re.search(r"216000B +Route\s+vector buffer\s+routes\n", traces)
    assert (
        "Before Attach"
        in nmtrace("report", tmp_path / "saved", "--format=folded", "--weight=resident").stdout
    )


def test_a_pointer_in_a_register_holds():
    target = Target(workload("census", "in_register"))
    target.advance("held")
    tables = census(target.pid)
    assert counts(tables)["24-byte block", "registers of thread census"] == 10000


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_a_stale_pointer_on_a_stack_does_not_split_a_list(steps):
    target = Target(workload("census", "stale_on_stack", steps))
    target.advance("held")
    found = counts(census(target.pid))
    assert [count for (type, _), count in found.items() if type == "24-byte block"] == [10000]


@unprivileged
def test_unaligned_and_tagged_pointers_hold():
    assert census(finished("census", "disguised").pid)["heap"]["lost"]["count"] == 0


@unprivileged
def test_ten_million_nodes_and_a_cycle_of_one_million():
    tables = census(finished("census", "long_chains", 10000000).pid)
    assert counts(tables)["node", "server.queues[].first"] == 10000000
    assert groups(tables)["24-byte block", None]["indirect"]["count"] == 1000000 - 1


@unprivileged
def test_a_forged_vtable_names_nothing():
    tables = census(finished("service", "forged").pid)
    forged = [group for group in tables["heap"]["groups"] if "blocks" in group["holder"]]
    assert [(group["type"], group["count"]) for group in forged] == [("408-byte block", 1000)]


@unprivileged
def test_a_damaged_heap_gives_the_rest_and_says_so():
    tables = census(finished("census", "overrun").pid)
    assert tables.warns("is damaged") and tables["heap"]["lost"]["count"] == 0
    assert 19970 < tables["heap"]["count"] < 20000


@unprivileged
def test_a_census_says_that_it_found_no_heap():
    tables = census(finished("census", "own_pool").pid)
    assert tables.warns("found no heap")
    assert tables.finds("in no block of an allocator that can be read")


@unprivileged
def test_short_of_memory_it_gives_up_holders_and_then_types():
    target = finished("service", "old_leak", 1000, 200000)
    tables = census(target.pid, "--heap-memory", "5M")
    assert tables.warns("gave up holders") and not tables["heap"]["lost"]["known"]
    assert counts(tables)["Route", None] == 200000 and not tables.finds("Lost")
    tables = inspect(target.pid, "--heap", "--heap-memory", "1M")
    assert tables.warns("gave up types") and tables["heap"]["allocators"][0]["blocks"] > 200000


def test_the_tracer_is_the_first_to_be_killed_for_memory():
    def adjustment(pid):
        return int(Path(f"/proc/{pid}/oom_score_adj").read_text())

    launched = Launched(workload("census", "slow_leak"))
    assert adjustment(launched.process.pid) == 1000
    assert (
        adjustment(launched.pid) == adjustment(guard_of(launched.process.pid)) == adjustment("self")
    )


@unprivileged
@pytest.mark.parametrize("command", [("census", "leaks", 2000), ("service", "forged")])
def test_no_data_of_the_target_comes_out_without_peek(tmp_path, command):
    def outputs(*options):
        result = nmtrace(
            "inspect", target.pid, "--detail", "--scale=B", "-o", tmp_path / "saved", *options
        )
        yield (result.stdout + result.stderr).encode()
        yield zlib.decompress((tmp_path / "saved").read_bytes()[20:])
        for format in ("json", "html", "pprof", "folded", "jfr", "perfetto", "openmetrics"):
            nmtrace(
                "report", tmp_path / "saved", "--format", format, "--report-file", tmp_path / format
            )
            written = (tmp_path / format).read_bytes()
            yield gzip.decompress(written) if format == "pprof" else written

    target = finished(*command)
    assert not any(SECRET in output for output in outputs("--heap"))
    assert [SECRET in output for output in outputs("--peek")][:3] == [True] * 3


def kernel_core(target, directory):
    if not re.fullmatch(r"[^|/].*\n", Path("/proc/sys/kernel/core_pattern").read_text()):
        pytest.skip("the kernel's core files go elsewhere")
    resource.prlimit(target.pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
    target.process.send_signal(signal.SIGABRT)
    target.process.wait()
    [core] = directory.iterdir()
    return core


@pytest.mark.parametrize("allocator", [*ALLOCATORS])
def test_a_core_file_gives_the_same_census(tmp_path, allocator):
    target = Target(workload("service", "serve", 20000, allocator=allocator), cwd=tmp_path)
    target.advance()
    live = census(target.pid)
    core = gcore(target.pid, tmp_path)
    tables = census(core)
    assert tables["pid"] == target.pid and tables["comm"] == "service" and tables.warns("core file")
    assert tables["heap"]["allocators"][0]["in_use"] == live["heap"]["allocators"][0]["in_use"]
    assert (
        tables["heap"]["groups"][:8] == live["heap"]["groups"][:8]
        and tables["heap"]["lost"] == live["heap"]["lost"]
    )


@pytest.mark.every_kernel
def test_the_kernels_core_file_whole_and_truncated(tmp_path):
    target = finished("service", "old_leak", 3000, 1000, cwd=tmp_path)
    core = kernel_core(target, tmp_path)
    found = counts(census(core))
    assert found["Login", None] >= 2998 and found["Route", "routes → vector buffer"] == 1000
    assert sum(count for (name, _), count in found.items() if name == "Login") == 3000
    for size in (core.stat().st_size - 2 * PAGE, MIB, 3000):
        os.truncate(core, size)
        tables = census(core)
        assert tables.warns("truncated") and tables["heap"]["lost"]["count"] == 0
    os.truncate(core, 100)
    assert "cut off" in nmtrace("inspect", core).stderr


@unprivileged
def test_a_file_that_is_no_core_is_refused(tmp_path):
    (tmp_path / "text").write_text("hello")
    assert "not a core file" in nmtrace("inspect", NMTRACE).stderr
    assert "not a readable ELF file" in nmtrace("inspect", tmp_path / "text").stderr
    assert (
        "would be overwritten"
        in nmtrace("inspect", tmp_path / "text", "-o", tmp_path / "text").stderr
    )
    assert nmtrace("inspect", tmp_path / "absent").returncode == 2


def test_an_exit_whose_event_is_lost_does_not_keep_the_command_stopped():
    script = "import mmap, os; input('ready\\n'); [mmap.mmap(-1, 1) for _ in range(3000)]; os._exit(0)"
    tracer = Launched(["/usr/bin/python3", "-uc", script], "--heap", "--ring-size=64K")
    with tracer.suspended():
        tracer.process.stdin.write(b"\n")
        wait_until(lambda: not re.search(r"State:\t[RSD]", Path(f"/proc/{tracer.pid}/status").read_text()))
        assert not is_stopped(tracer.pid)
    assert tracer.processes()[0]["lost"]["events"]
