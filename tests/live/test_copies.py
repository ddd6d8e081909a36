"""Targets that copy their code, breakpoints and all, or otherwise lose the probes in it."""

import os
import signal

import pytest
from harness import (
    PATIENCE,
    WORKLOADS,
    Target,
    Tracer,
    attach,
    attached,
    guard_of,
    is_stopped,
    read_line,
    run,
    wait_until,
    workload,
)

WAYS = {"move": 0, "refill": 1, "executable refill": 2, "file": 3, "hint": 4}
UNTRACED = "jemalloc is not traced"


def copies(*arguments):
    return workload("copies", *arguments, allocator="jemalloc")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mappings", ["kernel", "libc"])
def test_code_replaced_after_the_attach(way, mappings):
    target = Target(copies("replace", WAYS[way]))
    tracer = attach(target.pid, "--mappings", mappings)
    target.advance("replaced")
    target.advance()
    tables = tracer.stop()
    assert tables.warns(UNTRACED) and not tables["exact"] and target.finish() == 0


@pytest.mark.every_kernel
def test_program_with_a_static_allocator_moves_itself():
    tables = run(workload("copies-jemalloc", "replace", WAYS["move"]))
    assert tables.warns(UNTRACED) and not tables["exact"]


def test_attach_after_the_move():
    target = Target(workload("copies-jemalloc", "replace", WAYS["move"]))
    target.advance("replaced")
    tracer = attach(target.pid)
    target.advance()
    tables = tracer.stop()
    assert tables.warns(UNTRACED) and not tables["exact"]
    assert tables.total("allocate_afterwards", "reserved") >= 5_000_000


def test_code_replaced_while_the_tracer_is_stopped():
    target = Target(copies("replace", WAYS["move"]))
    with attach(target.pid).suspended():
        assert target.finish() == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_copy_is_used_just_after_the_tracer_has_gone(ending):
    target = Target(copies("replace_later"))
    tracer = attach(target.pid)
    target.advance("copied")
    tracer.process.send_signal(ending)
    tracer.process.wait(PATIENCE)
    assert target.finish() == 0


def test_dropped_code_pages_are_noticed():
    tables = attached(copies("drop_pages"))
    assert tables.warns("probes are missing from the code of libjemalloc") and not tables["exact"]


def test_dropped_code_pages_are_noticed_at_the_exit():
    assert run(copies("drop_pages")).warns("probes are missing from the code of libjemalloc")


def test_repair_does_not_reach_a_later_program():
    """The guard is root, and the next program could be set-user-ID."""
    target = Target(copies("replace_and_exec"))
    guard = guard_of(attach(target.pid).process.pid)
    os.kill(guard, signal.SIGSTOP)
    target.process.stdin.write(b"\n")
    wait_until(lambda: is_stopped(target.pid))
    target.process.send_signal(signal.SIGCONT)
    assert read_line(target.process.stdout) == "ready\n"
    target.advance("planted")
    target.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_stopped(target.pid))
    os.kill(guard, signal.SIGCONT)
    assert target.finish() == 0


def test_writable_code_is_noticed():
    target = Target(copies("make_writable"))
    target.advance("writable")
    tracer = attach(target.pid)
    target.advance()
    tables = tracer.stop()
    assert tables.warns("probes are missing from the code of libjemalloc") and not tables["exact"]


def test_tracer_says_when_it_could_not_continue_a_target():
    """Without CAP_KILL, root may not signal another user's process."""
    with open(WORKLOADS / "copies") as program:
        command = ["setpriv", "--reuid=61234", f"/proc/self/fd/{program.fileno()}", "drop_pages"]
        target = Target(command, pass_fds=[program.fileno()])
    tracer = Tracer("attach", target.pid, prefix=["setpriv", "--bounding-set=-kill"])
    assert tracer.stop().warns("may not signal its targets")
