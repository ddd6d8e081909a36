"""Exports of real traces, read back by each format's own reader."""

import json
import os
import pty
import re
import subprocess

import pytest
from harness import (
    PAGE,
    PATIENCE,
    WORKLOADS,
    Target,
    attach,
    nmtrace,
    parse,
    run,
    wait_until,
    workload,
)

COLUMNS = ["reserved", "committed", "resident"]


def output(*command, **options):
    environment = {**os.environ, "LC_ALL": "C.UTF-8"}
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, env=environment, **options
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def export(snapshot, name, *options):
    path = snapshot.with_suffix(f".{name}")
    result = nmtrace("report", snapshot, "--format", name, "--report-file", path, *options)
    assert (result.returncode, result.stderr) == (0, "")
    return path


def pprof(path, *options):
    return output("go", "tool", "pprof", *options, path)


def pprof_flat(path, *options):
    """The bytes that each function holds itself."""
    top = pprof(path, "-top", "-unit=B", "-nodefraction=0", *options)
    rows = re.findall(r"^ *(-?\d+)B?(?: +\S+){4}  (.*?)(?: \(inline\))?$", top, re.MULTILINE)
    return {name: int(size) for size, name in rows}


def folded(path):
    lines = (line.rsplit(" ", 1) for line in path.read_text().splitlines())
    return {tuple(stack.split(";")): int(weight) for stack, weight in lines}


def jfr(path):
    events = {}
    printed = output("jfr", "print", "--json", "--stack-depth", "64", path)
    for event in json.loads(printed)["recording"]["events"]:
        events.setdefault(event["type"], []).append(event["values"])
    return events


def trace_events(path):
    events = {}
    for event in json.loads(path.read_text())["traceEvents"]:
        events.setdefault(event["name"], []).append(event)
    return events


def metric(path, name):
    text = path.read_text()
    output("promtool", "check", "metrics", input=text)
    return [int(value) for value in re.findall(rf"^{name}{{.*}} (\d+)$", text, re.MULTILINE)]


@pytest.mark.parametrize("level", ["detail", "summary"])
def test_live_malloc_total_agrees_in_every_format(tmp_path, level):
    snapshot = tmp_path / "s.nmt"
    tables = run(workload("objects", "containers"), "--level", level, "-o", snapshot)
    total = tables["total"]["malloc"]["bytes"]
    text = nmtrace("report", snapshot, "--scale=B").stdout
    totals = {
        "text": int(re.search(r"^ +malloc: (\d+) #", text, re.MULTILINE)[1]),
        "pprof": sum(pprof_flat(export(snapshot, "pprof")).values()),
        "folded": sum(folded(export(snapshot, "folded")).values()),
        "jfr": jfr(export(snapshot, "jfr"))["nmtrace.Interval"][-1]["malloc"],
        "perfetto": trace_events(export(snapshot, "perfetto"))["total"][-1]["args"]["malloc"],
        "openmetrics": sum(
            metric(export(snapshot, "openmetrics"), "nmtrace_category_malloc_bytes")
        ),
    }
    assert total > 0 and totals == dict.fromkeys(totals, total)


def test_export_straight_from_a_trace(tmp_path):
    path = tmp_path / "heap.pb.gz"
    command = workload("heap", "threads")
    assert nmtrace("run", "--format=pprof", "--report-file", path, "--", *command).returncode == 0
    assert pprof_flat(path)["keep_sixteens"] == 1280000
    assert pprof_flat(path, "-sample_index=inuse_objects")["keep_sixteens"] == 80000


@pytest.mark.parametrize("level", ["detail", "pages"])
def test_weights_add_up_to_the_ledger(tmp_path, level):
    snapshot = tmp_path / "s.nmt"
    target = Target(workload("growth", "page_sources"))
    tracer = attach(target.pid, "--level", level, "-o", snapshot)
    target.advance()
    total = tracer.stop()["total"]
    for column in COLUMNS:
        options = [] if (level, column) == ("pages", "resident") else ["--weight", column]
        assert sum(folded(export(snapshot, "folded", *options)).values()) == total[column]
        assert sum(pprof_flat(export(snapshot, "pprof", *options)).values()) == total[column]


def test_followed_processes_are_kept_apart(tmp_path):
    snapshot = tmp_path / "s.nmt"
    run(workload("life", "fork_only"), "--follow", "-o", snapshot)
    processes = parse(nmtrace("report", snapshot, "--format=json").stdout)
    stacks = folded(export(snapshot, "folded"))
    profile = export(snapshot, "pprof")
    pids = {process["pid"] for process in processes}
    assert len(pids) == 2
    for pid in pids:
        total = sum(each["total"]["malloc"]["bytes"] for each in processes if each["pid"] == pid)
        assert sum(size for stack, size in stacks.items() if f"({pid}," in stack[0]) == total
        assert sum(pprof_flat(profile, f"-tagfocus=pid=^{pid}$").values()) == total


def test_diff_of_two_runs(tmp_path):
    old, new, path = tmp_path / "old.nmt", tmp_path / "new.nmt", tmp_path / "diff"
    run(workload("heap", "thousand"), "-o", old)
    run(workload("heap", "nested"), "-o", new)
    assert nmtrace("diff", old, new, "--format=pprof", "--report-file", path).returncode == 0
    assert {name: size for name, size in pprof_flat(path).items() if size} == {
        "thousand": -1000,
        "nested": 1756,
    }
    lines = nmtrace("diff", old, new, "--format=folded").stdout.splitlines()
    assert [line.split(";")[-1] for line in lines] == ["thousand 1000 0", "nested 0 1756"]
    for name in ("jfr", "perfetto", "openmetrics"):
        result = nmtrace("diff", old, new, "--format", name)
        assert result.returncode and not result.stdout
        assert f"a diff cannot be shown as {name}" in result.stderr


def test_hostile_names_stay_text(tmp_path):
    name = '</b>";\x1b[2J\n\udcff'
    shown = '</b>";\\x1b[2J\\x0a\ufffd'
    program = tmp_path / name.replace("/", "")
    snapshot = tmp_path / "s.nmt"
    output(
        "objcopy",
        "--strip-debug",
        f"--redefine-sym=parent_block={name}",
        WORKLOADS / "life",
        program,
    )
    run([program, "rename_self", name], "-o", snapshot)
    category = shown.replace("/", "")

    profile = export(snapshot, "pprof")
    assert pprof_flat(profile)[shown] == 100
    assert f"category:[{category}]" in pprof(profile, "-raw")
    [stack] = [stack for stack, size in folded(export(snapshot, "folded")).items() if size == 100]
    assert [frame.replace("\\x3b", ";") for frame in (*stack[:2], stack[-1])] == [
        shown,
        f"[{category}]",
        shown,
    ]
    events = jfr(export(snapshot, "jfr"))
    assert events["nmtrace.Process"][0]["name"] == shown
    assert category in [event["type"] for event in events["jdk.NativeMemoryUsage"]]
    events = trace_events(export(snapshot, "perfetto"))
    assert events["process_name"][0]["args"]["name"] == shown
    assert events["malloc"][-1]["args"][category] == 100
    assert 100 in metric(export(snapshot, "openmetrics"), "nmtrace_category_malloc_bytes")


@pytest.mark.unprivileged
@pytest.mark.parametrize("name", ["pprof", "jfr"])
def test_binary_format_is_refused_on_a_terminal(name):
    screen, terminal = pty.openpty()
    result = nmtrace("inspect", os.getpid(), "--format", name, stdout=terminal)
    os.close(screen)
    os.close(terminal)
    assert result.returncode == 2 and "add --report-file FILE" in result.stderr


def test_recording_has_its_intervals_and_timed_events(tmp_path):
    recording = tmp_path / "r.nmtr"
    target = Target(workload("maps", "fixed"))
    tracer = attach(target.pid, "--record", recording, "--interval=100ms")
    wait_until(
        lambda: '"end": '
        in nmtrace("report", recording, "--format=json").stdout.partition('"intervals"')[2]
    )
    target.advance()
    tracer.stop()
    [tables] = parse(nmtrace("report", recording, "--format=json").stdout)
    intervals = tables["timeline"]["intervals"]
    committed = [interval["total"]["committed"] for interval in intervals]
    assert committed[-1] - committed[0] == 16 * PAGE

    path = export(recording, "jfr")
    events = jfr(path)
    assert [event["committed"] for event in events["jdk.NativeMemoryUsageTotal"]] == committed
    assert [(event["type"], event["reserved"]) for event in events["jdk.NativeMemoryUsage"]] == [
        (row["name"], row["reserved"]) for interval in intervals for row in interval["categories"]
    ]
    [commit] = events["nmtrace.Commit"]
    stack = [frame["method"]["name"] for frame in commit["stackTrace"]["frames"]]
    assert (commit["size"], commit["eventThread"]["osThreadId"]) == (16 * PAGE, target.pid)
    assert "commit_inside" in stack and "main" in stack
    assert re.search(rf"UsageTotal +{len(intervals)} ", output("jfr", "summary", path))

    events = trace_events(export(recording, "perfetto"))
    assert [event["args"]["committed"] for event in events["total"]] == committed
    assert [event["ts"] / 1e6 for event in events["total"]] == pytest.approx(
        [interval["end"] for interval in intervals]
    )
    [commit] = events["commit"]
    assert (commit["args"]["bytes"], commit["args"]["stack"]) == (16 * PAGE, stack)
    assert events["total"][0]["ts"] < commit["ts"] < events["total"][-1]["ts"]

    weighed = ["--weight=committed"]
    assert sum(pprof_flat(export(recording, "pprof", *weighed)).values()) == committed[-1]
    assert sum(folded(export(recording, "folded", *weighed)).values()) == committed[-1]
    assert (
        metric(export(recording, "openmetrics"), "nmtrace_process_committed_bytes")
        == committed[-1:]
    )
