"""A trace ends on time and lets its target go, whatever holds up the tracer."""

import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import termios
from pathlib import Path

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
    guard_of,
    is_stopped,
    nmtrace,
    patched_bytes,
    read_line,
    report,
    spawn,
    wait_until,
    workload,
)

PLUGIN = WORKLOADS / "plugin-one.so"


def full_pipe():
    reader, writer = os.pipe()
    os.write(writer, b"x" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    return reader, writer


def stopped_terminal():
    master, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    return master, terminal


@pytest.mark.parametrize(
    "blockage, ending",
    [(full_pipe, "duration"), (full_pipe, "ctl"), (stopped_terminal, "signal")],
)
def test_blocked_output_keeps_neither_probes_nor_snapshot(blockage, ending, tmp_path):
    target = Target(workload("heap", "thousand"))
    ours, theirs = blockage()
    limit = ["-d", "2"] if ending == "duration" else []
    command = [NMTRACE, "attach", target.pid, "-o", tmp_path / "a.nmt", *limit]
    tracer = spawn(command, stdout=theirs, stderr=theirs)
    wait_until(lambda: nmtrace("ctl", target.pid, "summary").returncode == 0)
    target.advance()
    if ending == "signal":
        tracer.terminate()
    elif ending == "ctl":
        spawn([NMTRACE, "ctl", target.pid, "shutdown"])
    wait_until(lambda: (tmp_path / "a.nmt").exists() and patched_bytes(target.pid) == 0)
    assert report(tmp_path / "a.nmt")[0].live("thousand") == (1000, 1)
    os.close(ours)
    os.close(theirs)


def test_stuck_reading_holds_up_nothing(tmp_path):
    """A pipe in the place of smaps blocks a read, as a lock on the target's mappings does."""
    target = Target(workload("heap", "thousand"))
    tracer = Tracer("attach", target.pid, prefix=["unshare", "--mount"])
    os.mkfifo(tmp_path / "pipe")
    mount = ["mount", "-n", "--bind", tmp_path / "pipe", f"/proc/{target.pid}/smaps"]
    subprocess.run(["nsenter", "-t", str(tracer.process.pid), "--mount", *mount], check=True)
    target.advance()
    tables = tracer.stop()
    assert tables.live("thousand") == (1000, 1) and tables.warns("through /proc hung")
    assert patched_bytes(target.pid) == 0


def test_hold_ends_while_the_tracer_is_stopped():
    tracer = Launched(workload("endings", "reloads", PLUGIN, 200))
    with tracer.suspended():
        tracer.advance()
        assert is_stopped(tracer.process.pid)
    tracer.process.stdin.close()
    assert tracer.processes()[0]["exited"]


def test_allocator_loaded_during_an_expired_hold_is_a_gap():
    tracer = Launched(workload("endings", "loads", "libmimalloc.so"))
    with tracer.suspended():
        tracer.advance()
    tracer.await_line("before its probes were live")
    tracer.process.stdin.close()
    assert not tracer.processes()[0]["exact"]


def test_stop_during_a_hold_is_kept():
    tracer = Launched(workload("endings", "loads", PLUGIN))
    with tracer.suspended():
        tracer.process.stdin.write(b"\n")
        wait_until(lambda: is_stopped(tracer.pid))
        os.kill(tracer.pid, signal.SIGSTOP)
    tracer.catch_up()
    assert not select.select([tracer.process.stdout], [], [], 0.5)[0]
    os.kill(tracer.pid, signal.SIGCONT)
    assert read_line(tracer.process.stdout) == "done\n"


def test_trace_ends_with_its_guard():
    target = Target(workload("heap", "thousand"))
    tracer = attach(target.pid)
    os.kill(guard_of(tracer.process.pid), signal.SIGKILL)
    assert tracer.processes()[0].warns("its guard process was killed")
    assert patched_bytes(target.pid) == 0


def test_guard_ends_after_its_trace():
    tracer = attach(Target(workload("heap", "thousand")).pid)
    guard = os.pidfd_open(guard_of(tracer.process.pid))
    tracer.stop()
    assert select.select([guard], [], [], PATIENCE)[0]
    os.close(guard)


class Shell:
    """An interactive bash on a terminal of its own."""

    def __init__(self):
        self.master, terminal = pty.openpty()
        self.process = spawn(
            ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"],
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            env={**os.environ, "PS1": "level$SHLVL> ", "SHLVL": "0"},
        )
        os.close(terminal)
        self.expect("level1> ")

    def expect(self, text):
        seen = b""
        while text.encode() not in seen:
            assert select.select([self.master], [], [], 30)[0], seen
            seen += os.read(self.master, 4096)

    def type(self, line, answer):
        os.write(self.master, line.encode() + b"\n")
        self.expect(answer)


@pytest.mark.parametrize("options", ["", "-d 1ms"])
def test_shell_under_run_suspends_and_resumes(options):
    shell = Shell()
    shell.type(f"{NMTRACE} run {options} --report-file /dev/null -- bash --norc", "level2> ")
    shell.type("suspend", "level1> ")
    shell.type("fg", "level2> ")
    shell.type("exit 7", "level1> ")
    shell.type("echo status $?", "status 7")


def test_command_survives_its_shell_leaving_during_a_hold(tmp_path):
    """The kernel sends SIGHUP to a group that is orphaned while a member is stopped."""
    os.mkfifo(tmp_path / "input")
    command = f"{WORKLOADS}/endings loads {PLUGIN}"
    shell = Shell()
    shell.type(
        f"cd {tmp_path}; {NMTRACE} run -- {command} <input >output 2>said & disown", "level1>"
    )
    with open(tmp_path / "input", "w", buffering=1) as lines:
        wait_until(lambda: said(tmp_path) and "ready" in (tmp_path / "output").read_text())
        pid = int(said(tmp_path).split()[2])
        [tracer] = children(shell.process.pid)
        os.kill(tracer, signal.SIGSTOP)
        lines.write("\n")
        wait_until(lambda: is_stopped(pid))
        shell.process.kill()
        shell.process.wait()
        os.kill(tracer, signal.SIGCONT)
    wait_until(lambda: "Total" in said(tmp_path))
    assert (tmp_path / "output").read_text() == "ready\ndone\n"


@pytest.mark.parametrize("shell_leaves", [False, True])
def test_end_of_run_sends_no_sighup_to_an_orphaned_group(shell_leaves, tmp_path):
    """A member of the group stops after it is orphaned, and before the guard has gone."""
    job = f"sleep 600 & echo $! >sleeper; {NMTRACE} run -- cat input 2>said; wait"
    os.mkfifo(tmp_path / "input")
    script = f"set -m; ({job}) & read line" if shell_leaves else job
    shell = spawn(
        ["bash", "-c", script], cwd=tmp_path, stdin=subprocess.PIPE, start_new_session=True
    )
    with open(tmp_path / "input", "w"):
        wait_until(lambda: said(tmp_path))
        sleeper = int((tmp_path / "sleeper").read_text())
        guard = os.pidfd_open(guard_of(parent_of(int(said(tmp_path).split()[2]))))
        if shell_leaves:
            shell.communicate(b"\n")
        os.kill(sleeper, signal.SIGSTOP)
        wait_until(lambda: is_stopped(sleeper))
    assert select.select([guard], [], [], PATIENCE)[0] and is_stopped(sleeper)
    os.close(guard)
    os.kill(sleeper, signal.SIGKILL)


def parent_of(pid):
    return int(subprocess.check_output(["ps", "-o", "ppid=", str(pid)]))


def said(directory):
    return (directory / "said").read_text() if (directory / "said").exists() else ""


def test_doctor_finds_breakpoints():
    target = Target(workload("heap", "thousand"))
    assert "none in that process" in nmtrace("doctor", target.pid).stdout
    attach(target.pid)
    assert f"{patched_bytes(target.pid)} in /usr/lib" in nmtrace("doctor", target.pid).stdout


def test_hold_that_someone_else_ends_is_a_gap():
    tracer = Launched(workload("endings", "loads", "libmimalloc.so"))
    guard = guard_of(tracer.process.pid)
    os.kill(guard, signal.SIGSTOP)
    with tracer.suspended():
        tracer.process.stdin.write(b"\n")
        while not select.select([tracer.process.stdout], [], [], 0.01)[0]:
            os.kill(tracer.pid, signal.SIGCONT)
    tracer.await_line("before its probes were live")
    os.kill(guard, signal.SIGCONT)
    tracer.process.stdin.close()
    assert not tracer.processes()[0]["exact"]


def test_guard_removes_what_a_killed_tracer_left():
    """The kernel rarely leaves a breakpoint, so one is planted, on a function that is not called."""
    target = Target(workload("heap", "thousand"))
    libc = LIBRARIES / "libc.so.6"
    symbols = subprocess.check_output(["nm", "-D", libc], text=True)
    maps = Path(f"/proc/{target.pid}/maps").read_text()
    address = sum(
        int(re.search(pattern, text, re.MULTILINE)[1], 16)
        for pattern, text in [(r"^(\w+) T a64l@", symbols), (r"^(\w+)-.*/libc.so", maps)]
    )

    def killed_while_its_probes_went():
        """On a busy host they may all go first, and then there is nothing for the guard to do."""
        tracer = attach(target.pid, "--uprobes=perf")
        with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), b"\xcc", address)
        placed = patched_bytes(target.pid)
        tracer.process.terminate()
        wait_until(lambda: patched_bytes(target.pid) < placed)
        tracer.process.kill()
        only_the_planted_is_left = patched_bytes(target.pid) == 1
        tracer.process.wait()
        return not only_the_planted_is_left

    wait_until(killed_while_its_probes_went)
    wait_until(lambda: patched_bytes(target.pid) == 0, seconds=30)
    assert target.finish() == 0
