"""`system`, always narrowed to our own processes. tests/guest has it without a filter."""

import contextlib
import json
import os
import re
import signal
import subprocess

import pytest
from harness import *


def by_pid(processes):
    return {process["pid"]: process for process in processes}


def finish(tracer):
    tracer.process.send_signal(signal.SIGINT)
    return tracer.processes()


def await_traced(pid):
    wait_until(lambda: nmtrace("ctl", pid, "statistics").returncode == 0)


@pytest.mark.parametrize("level", ["detail", "summary", "pages"])
def test_present_and_future_processes_and_no_others(tmp_path, level):
    program = own_copy(tmp_path)
    present = Target([program, "leak_one", 8])
    bystander = Target(workload("crowd", "leak_three", 1))
    tracer = Tracer("system", "--comm", program.name, "--level", level)
    # At one fault in 16, this many make the tolerance five standard errors.
    future = Target([program, "leak_two", 64 if level == "pages" else 16])
    await_traced(future.pid)
    for target in (present, future, bystander):
        target.advance()
    assert patched_bytes(bystander.pid) == 0
    assert (patched_bytes(future.pid) > 0) == (level != "pages")

    first, second = finish(tracer)
    assert (first["pid"], second["pid"]) == (future.pid, present.pid)
    assert first.warns("just after its exec")
    if level == "pages":
        assert first.total("leak_two", "resident", "fault") == pytest.approx(64 * MIB, rel=0.15)
    else:
        assert (first["grown"], second["grown"]) == (16 * MIB, 8 * MIB)
    if level == "detail":
        assert first.live("leak_two") == (16 * MIB, 4096)


def test_level_is_pages_unless_given_and_nothing_may_match():
    result = nmtrace("system", "--comm", "no such name", "-d", "100ms")
    assert result.returncode == 0
    assert "level pages" in result.stdout and "No process was traced" in result.stdout


def test_it_never_traces_itself(tmp_path):
    name = f"t{os.urandom(5).hex()}"
    (tmp_path / name).symlink_to(NMTRACE)
    command = [tmp_path / name, "system", "--comm", name, "-d", "1.2", "--format", "json"]
    assert json.loads(subprocess.check_output(command))["processes"] == []


def test_a_shared_page_counts_once(tmp_path):
    program = own_copy(tmp_path)
    target = Target([program, "sharers", 4])
    tracer = Tracer("system", "--comm", program.name)
    target.advance()
    document = json.loads(ctl(tracer.process.pid, "--format", "json"))
    pids = [target.pid, *children(target.pid)]

    assert sorted(by_pid(document["processes"])) == sorted(pids) and len(pids) == 5
    assert document["system"]["rss"] > 80 * MIB
    expected = sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in pids)
    assert document["system"]["pss"] == pytest.approx(expected, rel=0.03) and expected < 20 * MIB
    assert sum(group["pss"] for group in document["cgroups"]) == document["system"]["pss"]


def test_a_process_that_comes_to_match_is_found_and_its_name_stays_text(tmp_path):
    name = os.urandom(3).hex() + '"\n\x1b[2J'
    target = Target([own_copy(tmp_path), "renames", name])
    tracer = Tracer("system", "--comm", name[:6] + "*", "--level", "detail")
    target.advance("renamed")
    await_traced(target.pid)
    target.advance()

    for words in (["summary"], ["detail", "--timeline"], ["--format", "openmetrics"]):
        text = ctl(tracer.process.pid, *words)
        assert name[:6] in text and "\x1b" not in text and '"\n' + "\\x1b" not in text
    (process,) = finish(tracer)
    assert process["comm"] == name and process.live("renames") == (777, 1)


def test_a_child_that_stops_matching_loses_its_probes(tmp_path):
    shell = Path(shutil.copy("/bin/dash", tmp_path / f"s{os.urandom(5).hex()}"))
    script = f"echo ready; read line; {WORKLOADS}/crowd leak_one 1; true"
    target = Target([shell, "-c", script])
    tracer = Tracer("system", "--comm", shell.name, "--level", "detail")
    target.advance("ready")
    (child,) = children(target.pid)
    wait_until(lambda: nmtrace("ctl", child).returncode == 1)
    assert list(by_pid(finish(tracer))) == [target.pid]


def kernel_entries(tracer):
    """How many processes BPF follows, by bpftool's account of the tracer's map."""
    bpftool = subprocess.check_output([ROOT / "scripts/find-bpftool"], text=True).strip()
    for info in Path(f"/proc/{tracer.process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found = re.search(r"map_id:\s+(\d+)", info.read_text())
            if found and b"processes" in subprocess.check_output(
                [bpftool, "map", "show", "id", found[1]]
            ):
                dump = subprocess.check_output([bpftool, "-j", "map", "dump", "id", found[1]])
                return len(json.loads(dump))


def test_descendants_of_a_child_that_stops_matching_are_forgotten(tmp_path):
    shell = Path(shutil.copy("/bin/dash", tmp_path / f"s{os.urandom(5).hex()}"))
    script = f"echo ready; read line; {WORKLOADS}/crowd starts 1 50; read line"
    target = Target([shell, "-c", script])
    tracer = Tracer("system", "--comm", shell.name)
    with tracer.suspended():
        target.advance("ready")
        target.advance("round")
        assert kernel_entries(tracer) == 52
    wait_until(lambda: kernel_entries(tracer) == 1, seconds=20)


def test_filters_by_user_and_cgroup(tmp_path):
    program = own_copy(tmp_path)
    root = Target([program, "brief"])
    with open(program) as binary:
        other = Target(
            ["setpriv", "--reuid=61234", f"/proc/self/fd/{binary.fileno()}", "brief"],
            pass_fds=[binary.fileno()],
        )
    group = Path("/proc/self/cgroup").read_text().splitlines()[-1].split(":", 2)[2]

    def traced(*options):
        return list(by_pid(Tracer("system", "-d", "10ms", *options).processes()))

    assert traced("--uid", " 61234, 61235") == [other.pid]
    assert traced("--comm", program.name, "--uid", "root") == [root.pid]
    assert traced("--comm", program.name, "--cgroup", f"/sys/fs/cgroup{group}/") == [root.pid]
    assert traced("--comm", program.name, "--cgroup", "no/such.slice") == []


def test_memory_and_descriptors_stay_flat_through_10000_processes(tmp_path):
    program = own_copy(tmp_path)
    target = Target([program, "starts", 5, 2500])
    tracer = Tracer("system", "--comm", program.name, "--record", tmp_path / "record")
    figures = []
    for _ in range(5):
        target.advance("round")
        figures.append(statistics(tracer))
    first, last = figures[0], figures[-1]

    assert last["processes"]["live"] == 1 and last["processes"]["exited_kept"] == 256
    assert last["memory"]["descriptors"] <= first["memory"]["descriptors"] + 5
    assert last["memory"]["anonymous"] < first["memory"]["anonymous"] + 4 * MIB
    (history,) = json.loads(ctl(tracer.process.pid, "--format", "json"))["exited"]
    lost = last["lost"]["events"]
    assert history["comm"] == program.name and lost <= 125
    assert 12500 - lost <= history["count"] <= 12500  # a lost event hides one exit at most


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "option, value, message",
    [
        ("--uid", "no-such-user", "no user"),
        ("--comm", " , ", "empty"),
        ("--interval", "1ms", "less than 10ms"),
        ("--listen", "host:port", "not PORT"),
        ("--record-max-size", "2G", "not between"),
    ],
)
def test_bad_values(option, value, message):
    result = nmtrace("system", "--comm", "no such name", option, value)
    assert result.returncode == 2 and message in result.stderr
