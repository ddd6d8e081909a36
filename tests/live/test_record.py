"""Recordings, and the timeline that they and every snapshot hold."""

import pytest
from harness import *


def events(tables, kind, function):
    listed = tables["timeline"]["events"]
    return [event for event in listed if event["kind"] == kind and function in functions(event)]


def intervals(tables):
    return tables["timeline"]["intervals"]


def recorded(tmp_path, scenario, *options):
    live = attached(workload("crowd", scenario), "--record", tmp_path / "record", *options)
    (replayed,) = report(tmp_path / "record")
    assert replayed["timeline"] == live["timeline"] and replayed["total"] == live["total"]
    return replayed


def await_intervals(path, count):
    def has_them():
        result = nmtrace("report", path, "--format", "json")
        return result.returncode == 0 and len(intervals(parse(result.stdout)[0])) >= count

    wait_until(has_them)


def test_a_spike_between_two_ticks_shows(tmp_path):
    target = Target(workload("crowd", "spike"))
    tracer = attach(target.pid, "--record", tmp_path / "record", "--interval", "50ms")
    target.advance()
    await_intervals(
        tmp_path / "record", len(intervals(parse(ctl(target.pid, "--format=json"))[0])) + 2
    )
    tracer.stop()
    all_of_them = intervals(report(tmp_path / "record")[0])
    spiked = [each for each in all_of_them if each["total"]["malloc"]["peak_bytes"]]
    assert spiked[-1]["total"]["malloc"]["peak_bytes"] == 50 * MIB and len(spiked) <= 2
    assert spiked[-1]["total"]["malloc"]["bytes"] == 0 and spiked[-1] != all_of_them[-1]
    assert max(row["malloc"]["peak_bytes"] for row in spiked[0]["categories"]) == 50 * MIB


def test_stalls_have_duration_size_thread_and_stack(tmp_path):
    tables = recorded(tmp_path, "stalls")
    mapping = events(tables, "stall", "slow_mapping")[0]
    (copy,) = [e for e in events(tables, "stall", "slow_realloc") if e["call"] == "realloc"]
    assert (mapping["call"], mapping["bytes"], copy["bytes"]) == ("mmap", 200 * MIB, 31 * MIB)
    for event in (mapping, copy):
        assert event["duration"] > 0.001 and event["thread"] == "staller"
        assert event["tid"] == tables["pid"] and "main" in functions(event)
    text = nmtrace("report", tmp_path / "record", "--timeline").stdout
    assert "stall: mmap of 200.0 MiB" in text and "slow_realloc" in text


def test_the_recording_of_a_command_that_exits_equals_its_report(tmp_path):
    live = run(workload("crowd", "stalls"), "--record", tmp_path / "record", "--interval", "20ms")
    assert live["exited"] and report(tmp_path / "record") == [live]
    assert intervals(live)[-1]["total"]["resident"] == pytest.approx(
        live["reading"]["rss"], abs=MIB
    )


def test_the_stall_threshold(tmp_path):
    assert not events(recorded(tmp_path, "stalls", "--stall-threshold", "1m"), "stall", "stalls")


@pytest.mark.every_kernel
def test_bytes_affected_and_not_bytes_asked_for(tmp_path):
    tables = recorded(tmp_path, "commits")

    def sizes(kind):
        return [(event["call"], event["bytes"]) for event in events(tables, kind, "commits")]

    assert sizes("commit") == [("mprotect", 10 * MIB), ("mprotect", 4 * MIB)]
    assert sizes("uncommit") == [("mprotect", 2 * MIB), ("munmap", 12 * MIB)]
    assert sizes("release") == [("madvise", 3 * MIB)]


def test_an_allocator_giving_memory_back(tmp_path):
    (release,) = events(recorded(tmp_path, "trims"), "release", "trims")
    assert (release["call"], release["category"]) == ("brk", "Allocator")
    assert release["bytes"] == pytest.approx(8 * MIB, abs=2.2 * MIB)


def test_size_classes_with_their_totals(tmp_path):
    (interval,) = intervals(recorded(tmp_path, "bands", "--interval", "1h"))
    assert {band: list(row.values()) for band, row in interval["traffic"].items()} == {
        "small": [2, 4196, 0, 0],
        "medium": [2, 4097 + 51200, 1, 100],
        "large": [1, 131072, 1, 262144],
        "total": [5, 4196 + 4097 + 51200 + 131072, 2, 262244],
    }


def test_after_sigkill_it_reads_whole_and_at_any_moment_and_can_be_added_to(tmp_path):
    path = tmp_path / "record"
    target = Target(workload("crowd", "leak_one", 8))
    tracer = attach(target.pid, "--record", path, "--interval", "100ms")
    await_intervals(path, 2)
    target.advance()
    wait_until(lambda: report(path)[0]["grown"] == 8 * MIB)
    tracer.process.kill()
    tracer.process.wait()

    (last,) = report(path)
    assert last["total"]["malloc"]["count"] == 2048 and not last.warns("damaged")
    ends = [each["end"] for each in intervals(last)]
    assert [each["start"] for each in intervals(last)] == [0, *ends[:-1]]
    assert report(path, "--at", f"{ends[0]}s")[0]["total"]["malloc"]["count"] == 0
    assert "does not reach" in nmtrace("report", path, "--at", "1h").stderr

    path.write_bytes(path.read_bytes()[:-7])
    attach(target.pid, "--record", path).stop()
    (again,) = report(path)
    assert again.warns("holds 2 traces") and again.warns("cut short") and again["grown"] == 0
    assert intervals(report(path, "--at", f"{ends[-2]}s")[0])[:2] == intervals(last)[:2]


def test_rotation_keeps_two_files_within_the_cap_and_each_reads_alone(tmp_path):
    path, older = tmp_path / "record", tmp_path / "record.1"
    target = Target(workload("crowd", "leak_one", 1))
    tracer = attach(target.pid, "--record", path, "--interval", "10ms", "--record-max-size", "16K")
    target.advance()
    wait_until(lambda: older.exists() and intervals(report(older)[0])[0]["start"] > 0.3)
    # Tables are written less often than intervals, so a file may have some from mid-leak.
    wait_until(lambda: report(older)[0].live("leak_one") == (MIB, 256))
    tracer.stop()
    assert sorted(tmp_path.iterdir()) == [path, older]
    for file in (path, older):
        assert file.stat().st_size <= 16384
        assert report(file)[0].live("leak_one") == (MIB, 256)


def test_a_full_disk_stops_the_recording_and_tracing_goes_on(tmp_path):
    script = 'mount -t tmpfs -o size=16k none "$0" && "$@"; s=$?; cp "$0/record" "$0.kept"; exit $s'
    (disk := tmp_path / "disk").mkdir()
    target = Target(workload("crowd", "leak_one", 1))
    tracer = Tracer(
        *("attach", target.pid, "--record", disk / "record", "--interval", "10ms"),
        prefix=["unshare", "--mount", "sh", "-c", script, disk],
    )
    assert "No space left" in tracer.await_line("the recording has stopped")
    target.advance()
    ctl(target.pid, "shutdown")
    assert tracer.processes(status=1)[0].live("leak_one") == (MIB, 256)
    (kept,) = report(tmp_path / "disk.kept")
    assert intervals(kept) and not kept.warns("damaged")


def test_other_files_are_never_written_over(tmp_path):
    target = Target(workload("crowd", "brief"))
    for name, victim in (("notes", "notes"), ("log", "log.1")):
        (tmp_path / victim).write_text("precious")
        result = nmtrace("attach", target.pid, "--record", tmp_path / name)
        assert result.returncode == 1 and "is not a recording" in result.stderr
        assert (tmp_path / victim).read_text() == "precious"
    attach(target.pid, "--record", tmp_path / "busy")
    assert "another tracer" in nmtrace("attach", target.pid, "--record", tmp_path / "busy").stderr
