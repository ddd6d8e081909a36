"""What is only safe in a machine of our own: tracing every process, and running out of memory."""

import pytest
from harness import *

LEAKS = {"leak_one": 12, "leak_two": 8, "leak_three": 4}


def contained(command):
    """In its own mount and PID namespaces, from a copy that only it can see."""
    script = 'mount -t tmpfs none /mnt && cat "$0" >/mnt/inside && busybox chmod +x /mnt/inside'
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    return [*unshare, "sh", "-c", script + ' && exec /mnt/inside "$@"', *command]


@pytest.mark.every_kernel
@pytest.mark.parametrize("level", ["detail", "pages"])
def test_three_leaks_among_200_short_lived_processes(level):
    one, two, three = (workload("crowd", name, size) for name, size in LEAKS.items())
    leakers = [Target(one)]
    tracer = Tracer("system", "--level", level)
    leakers += [Target(two), Target(contained(three))]
    crowd = Target(workload("crowd", "starts", 2, 100))
    crowd.advance("round")
    for leaker in leakers:
        leaker.advance()
    crowd.advance("round")
    tracer.process.send_signal(signal.SIGINT)
    processes = tracer.processes()

    assert tracer.process.pid not in [process["pid"] for process in processes]
    assert [process["pid"] for process in processes[:3]] == [
        leakers[0].pid,
        leakers[1].pid,
        *children(leakers[2].pid),
    ]
    brief = [process for process in processes if process["exited"] and process["comm"] == "crowd"]
    assert len(brief) == 200
    for process, (function, size) in zip(processes, LEAKS.items()):
        if level == "pages":
            assert process.total(function, "resident", "fault") == pytest.approx(
                size * MIB, rel=0.3
            )
        else:
            assert process["exact"] and process.live(function) == (size * MIB, size * 256)
    if level == "detail":
        assert all(process.live("brief") == (10240, 1) for process in brief)


def links_of(tracer):
    return sum("link" in name for name in open_files(tracer.process.pid).values())


def test_each_allocator_file_is_probed_once_and_only_while_it_runs():
    tracer = Tracer("system", "--level", "summary")
    before = links_of(tracer)
    targets = [Target(workload("crowd", "brief")) for _ in range(10)]
    tracer.catch_up()
    assert links_of(tracer) == before and all(patched_bytes(target.pid) for target in targets)
    static = Target(workload("growth-static", "retention"))
    wait_until(lambda: links_of(tracer) > before)
    static.process.kill()
    wait_until(lambda: links_of(tracer) == before)
    tracer.stop()
    assert not any(patched_bytes(target.pid) for target in targets)


@pytest.mark.parametrize("level", ["detail", "pages"])
def test_memory_and_descriptors_stay_flat_through_10000_processes(level):
    tracer = Tracer("system", "--level", level)
    crowd = Target(workload("crowd", "starts", 11, 1000))
    # The query is traced too, and the tracer loads its libraries only after answering the first.
    statistics(tracer)
    figures = []
    for _ in range(11):
        crowd.advance("round")
        figures.append(statistics(tracer)["memory"])
    assert figures[-1]["descriptors"] <= figures[0]["descriptors"] + 10
    assert figures[-1]["anonymous"] < figures[0]["anonymous"] + 4 * MIB


@pytest.mark.every_kernel
def test_after_an_oom_kill_the_report_says_so_and_shows_what_it_held(tmp_path):
    Path("/sys/fs/cgroup/cgroup.subtree_control").write_text("+memory")
    (group := Path("/sys/fs/cgroup/small")).mkdir()
    (group / "memory.max").write_text("32M")
    target = Target(workload("crowd", "hog"))
    (group / "cgroup.procs").write_text(str(target.pid))
    tracer = Tracer("system", "--cgroup", "small", "--level", "detail", "--snapshot-dir", tmp_path)
    target.process.stdin.write(b"\n")
    tracer.await_line("saved a snapshot")
    victim = tracer.stop()

    assert victim["oom_killed"] and victim.warns("OOM killer")
    assert victim["reading"]["cgroup"]["limit"] == 32 * MIB
    assert 28 * MIB <= victim.live("hog")[0] <= 33 * MIB
    (path,) = tmp_path.glob("*-oom.nmt")
    assert report(path)[0].live("hog") == victim.live("hog")
