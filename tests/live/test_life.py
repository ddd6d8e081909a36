"""Threads, forks, execs and namespaces."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    EFFORT,
    LIBRARIES,
    MIB,
    NMTRACE,
    PATIENCE,
    WORKLOADS,
    Launched,
    Target,
    Tracer,
    attach,
    children,
    everywhere,
    is_stopped,
    open_files,
    parse,
    patched_bytes,
    read_line,
    run,
    wait_until,
    workload,
)

either_uprobe = pytest.mark.parametrize("uprobes", ["--uprobes=auto", "--uprobes=perf"])


def test_without_follow_a_child_is_left_out():
    tables = run(workload("life", "fork_and_exec"))
    assert tables.live("parent_block") == (100, 1) and tables.sites("after_exec") == []


@pytest.mark.every_kernel
def test_follow_through_fork_and_exec():
    tracer = Launched(workload("life", "fork_and_exec"), "--follow")
    tracer.advance("forked")
    tracer.catch_up()
    tracer.advance("ready")
    tracer.catch_up()
    tracer.process.stdin.close()
    parent, child = tracer.processes()
    assert parent.live("parent_block") == (100, 1)
    assert child.live("after_exec") == (300, 1) and child.sites("parent_block") == []
    assert child["cmdline"] == "life after_exec"


def test_forked_child_starts_with_a_copy():
    tracer = Launched(workload("life", "fork_only"), "--follow")
    tracer.advance("forked")
    tracer.catch_up()
    tracer.process.stdin.close()
    parent, child = tracer.processes()
    assert (parent.live("parent_block"), parent.live("child_block")) == ((200, 2), (0, 0))
    assert (child.live("parent_block"), child.live("child_block")) == ((100, 1), (50, 1))
    assert child["exact"] and not child.warns("before its probes were live")


@pytest.mark.every_kernel
def test_run_misses_nothing_that_forked_workers_do():
    parent, *workers = Tracer(
        "run", "--follow", "--", *workload("endings", "workers"), stdin=subprocess.DEVNULL
    ).processes()
    assert parent.live("inherited_block") == (10_000_000, 100) and len(workers) == 4
    for worker in workers:
        assert worker.live("inherited_block") == (1_000_000, 10)
        assert worker.live("worker_block") == (50_000, 50) and worker["exact"]


@pytest.mark.parametrize("how", ["handler", "blocked"])
def test_workers_are_not_held_if_their_parent_would_hear_of_it(how):
    command = workload("endings", "workers", how)
    parent, *workers = Tracer(
        "run", "--follow", "--", *command, stdin=subprocess.DEVNULL
    ).processes()
    assert parent["exact"] and [worker["exact"] for worker in workers] == [False] * 4
    assert all(worker.warns("before its probes were live") for worker in workers)


def test_workers_of_an_attached_process_are_not_exact():
    target = Target(workload("endings", "workers"))
    tracer = attach(target.pid, "--follow")
    assert target.finish() == 0
    parent, *workers = tracer.processes()
    assert parent["exact"] and [worker["exact"] for worker in workers] == [False] * 4


def test_allocator_loaded_after_the_attach_is_not_exact():
    target = Target(workload("endings", "loads", "libmimalloc.so"))
    tracer = attach(target.pid)
    target.advance()
    tables = tracer.stop()
    assert tables.warns("before its probes were live") and not tables["exact"]


@pytest.mark.parametrize(
    "threads, death", [(0, signal.SIGKILL), everywhere(1, signal.SIGTERM), everywhere(1, 0)]
)
def test_rss_is_that_at_death(threads, death):
    tracer = Launched(workload("endings", "grow_and_die", 100, threads, int(death)))
    with tracer.suspended():
        [rss] = tracer.advance("rss")
        wait_until(lambda: "State:\tZ" in Path(f"/proc/{tracer.pid}/status").read_text())
    [tables] = tracer.processes(128 + death if death else 0)
    assert tables["reading"]["rss"] == pytest.approx(rss, rel=0.02)
    assert tables["total"]["resident"] == tables["reading"]["rss"]


def test_pages_that_the_kernel_brings_in_have_their_sites():
    tables = run(workload("endings", "populate"), "--level", "pages")
    assert tables.total("populated_mapping", "resident") == 32 * MIB
    for function, size in [("locked_range", 16), ("grow", 64)]:
        assert tables.total(function, "resident", "fault") == pytest.approx(size * MIB, rel=0.05)


def test_probes_of_an_unloaded_library_are_given_up():
    """Its file may be rewritten in place, and breakpoints at the old offsets would corrupt it."""
    tracer = Launched(workload("endings", "reloads", "libmimalloc.so", 1))

    def links():
        return sum(
            "bpf_link" in name or "perf_event" in name
            for name in open_files(tracer.process.pid).values()
        )

    before = links()
    tracer.advance()
    wait_until(lambda: links() == before)


@either_uprobe
def test_exec_of_a_set_user_id_program(uprobes, tmp_path):
    """The kernel drops perf events at such an exec."""
    program = Path(shutil.copy(WORKLOADS / "heap", tmp_path))
    os.chown(program, 65534, 65534)
    program.chmod(0o4755)
    target = Target(["sh", "-c", f"echo ready; read line; exec {program} thousand"])
    tracer = attach(target.pid, uprobes)
    target.advance("ready")
    tracer.catch_up()
    target.advance()
    assert tracer.stop().live("thousand") == (1000, 1)


def test_vfork():
    tracer = Launched(workload("life", "vfork_and_exec"), "--follow")
    tracer.advance("ready")
    tracer.catch_up()
    tracer.process.stdin.close()
    parent, child = tracer.processes()
    assert (parent.live("parent_block"), child.live("after_exec")) == ((200, 2), (300, 1))


def test_many_short_children():
    tracer = Tracer("run", "--follow", "--", "sh", "-c", "for i in $(seq 50); do /bin/true; done")
    assert [tables["exited"] for tables in tracer.processes()] == [True] * 52


@pytest.mark.parametrize("scenario", ["exec_in_place", "exec_from_thread"])
def test_exec_starts_new_tables(scenario):
    target = Target(workload("life", scenario))
    tracer = attach(target.pid)
    target.advance("ready")
    tracer.catch_up()
    target.advance()
    tables = tracer.stop()
    assert tables.live("after_exec") == (300, 1) and tables.sites("parent_block") == []
    assert tables.warns("exec") and tables.category("Before Attach", "reserved") == 0


def test_run_holds_its_command_at_every_exec():
    tables = run(workload("life", "exec_in_place"))
    assert tables.live("after_exec") == (300, 1) and tables["exact"] and tables["warnings"] == []


def test_exec_by_another_thread_leaves_a_gap_and_says_so():
    target = Target(workload("life", "exec_from_thread"))
    tracer = attach(target.pid)
    with tracer.suspended():
        target.advance("ready")
        target.advance()
    tables = tracer.stop()
    assert tables.warns("before its probes were live") and not tables["exact"]
    assert tables.live("after_exec") == (0, 0)


def test_run_holds_an_exec_by_another_thread():
    tables = run(workload("life", "exec_from_thread"))
    assert tables.live("after_exec") == (300, 1) and tables["exact"]


@either_uprobe
@pytest.mark.every_kernel
def test_first_thread_exits_during_the_trace(uprobes):
    target = Target(workload("life", "first_thread_exits"))
    tracer = attach(target.pid, uprobes)
    target.advance("alone")
    tracer.catch_up()
    # As another tracer leaves, the kernel reviews every breakpoint in libc.
    attach(Target(workload("heap", "aligned")).pid).stop()
    target.advance()
    tables = tracer.stop()
    assert tables.live("outlive") == (24000, 1000)
    assert tables["exact"] != tables.warns("held the probes")
    assert tables["threads"]["count"] == 1


def test_first_thread_exited_before_the_attach():
    target = Target(workload("life", "first_thread_exits"))
    target.advance("alone")
    tracer = attach(target.pid)
    target.advance()
    tables = tracer.stop()
    assert tables.live("outlive") == (24000, 1000) and tables["exact"]


@either_uprobe
def test_threads_come_and_go(uprobes):
    """The kernel refuses a first request for about one thread's storage in 50,000."""
    count = 500 if EFFORT == 1 else 300000
    tables = run(workload("life", "brief_threads", count), uprobes)
    assert tables.live("brief") == (40 * count, count) and tables["exact"]


def test_mount_namespace_with_another_libc(tmp_path):
    """The copy is a different file, so probes on the host's libc would see nothing."""
    libc = shutil.copy(LIBRARIES / "libc.so.6", tmp_path)
    script = f"mount --bind {libc} {LIBRARIES}/libc.so.6 && mount --bind {WORKLOADS}/heap {WORKLOADS}/maps && exec {WORKLOADS}/maps thousand"
    target = Target(["unshare", "--mount", "sh", "-c", script])
    tracer = attach(target.pid)
    target.advance()
    assert tracer.stop().live("thousand") == (1000, 1)


def test_target_in_a_child_pid_namespace():
    target = Target(["unshare", "--pid", "--fork", "--kill-child", *workload("heap", "thousand")])
    [pid] = children(target.pid)
    tracer = attach(pid)
    target.advance()
    tables = tracer.stop()
    assert (tables["pid"], tables.live("thousand")) == (pid, (1000, 1))


def in_pid_namespace(script, directory):
    command = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-euc", script]
    result = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 0, result.stderr
    return parse((directory / "report").read_text())


ATTACH_TO_WAITING_TARGET = f"""
    mkfifo input output said
    {WORKLOADS}/heap thousand <input >output & target=$!
    exec 3>input 4<output
    read -r <&4
    {NMTRACE} attach $target --format json >report 2>said 3>&- & tracer=$!
    exec 5<said
    read -r <&5
"""


@pytest.mark.every_kernel
def test_tracer_and_target_in_one_pid_namespace(tmp_path):
    [tables] = in_pid_namespace(ATTACH_TO_WAITING_TARGET + "exec 3>&-; wait $tracer", tmp_path)
    assert tables.live("thousand") == (1000, 1) and tables["pid"] < 100


@pytest.mark.every_kernel
def test_pid_namespace_ends_under_the_tracer(tmp_path):
    """With fexit hooks, this would leave kernels before 6.9 in a deadlock."""
    command = [
        "unshare",
        "--pid",
        "--fork",
        "--mount-proc",
        "bash",
        "-euc",
        ATTACH_TO_WAITING_TARGET,
    ]
    assert subprocess.run(command, cwd=tmp_path, timeout=PATIENCE).returncode == 0


def test_reused_pid_is_another_process(tmp_path):
    script = f"""{ATTACH_TO_WAITING_TARGET}
        kill -STOP $tracer
        exec 3>&-
        wait $target
        echo $((target - 1)) >/proc/sys/kernel/ns_last_pid
        {WORKLOADS}/maps hole </dev/null >/dev/null & wait $!
        test $! = $target
        kill -CONT $tracer
        wait $tracer
    """
    [tables] = in_pid_namespace(script, tmp_path)
    assert tables.live("thousand") == (1000, 1)
    assert tables["comm"] == "heap" and tables.category("maps", "reserved") == 0


def test_duration_leaves_the_command_running_untraced():
    tracer = Launched(workload("heap", "thousand"), "-d", "1500ms")
    wait_until(lambda: os.fstat(tracer.report.fileno()).st_size and patched_bytes(tracer.pid) == 0)
    tracer.advance()
    tracer.process.stdin.close()
    assert tracer.processes()[0].sites("thousand") == []


def test_killing_run_leaves_the_command_running():
    tracer = Launched(workload("life", "plugins", WORKLOADS / "plugin-one.so"))
    with tracer.suspended():
        tracer.process.stdin.write(b"\n")
        wait_until(lambda: is_stopped(tracer.pid))
        tracer.process.send_signal(signal.SIGKILL)
    assert read_line(tracer.process.stdout) == "done\n"
