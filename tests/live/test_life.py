"""Threads, forks, execs and namespaces."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import (
    LIBRARIES,
    NMTRACE,
    PATIENCE,
    WORKLOADS,
    Launched,
    Target,
    Tracer,
    attach,
    children,
    is_stopped,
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
    assert child.warns("after its fork before its probes were live")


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


def test_exec_by_another_thread_cannot_be_held_and_says_so():
    tables = run(workload("life", "exec_from_thread"))
    assert tables.live("after_exec") == (300, 1) or tables.warns("before its probes were live")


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
    tables = run(workload("life", "brief_threads"), uprobes)
    assert tables.live("brief") == (20000, 500) and tables["exact"]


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
