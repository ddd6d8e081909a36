"""Signal stacks, and the other ways in which the kernel's handling of probes meets a target."""

import signal
import subprocess

import pytest
from harness import (
    PATIENCE,
    Launched,
    Target,
    attach,
    everywhere,
    is_stopped,
    run,
    wait_until,
    workload,
)

SWITCHED = "a return probe could kill"


def calls(tables, function):
    return sum(
        site["malloc"]["allocations"] for site in tables["sites"] if starts_in(site, function)
    )


def starts_in(site, function):
    return site["kind"] == "malloc" and site["frames"][0]["function"] == function


def assert_counted(tables, ticks, pairs, call):
    assert tables["exact"] and calls(tables, "interrupted_pair") == pairs
    if call == "malloc":
        assert calls(tables, "allocating_handler") == ticks
    else:
        assert tables.total("mapping_handler", "reserved") == ticks * 4096


@pytest.mark.parametrize(
    "scenario, call, mappings, installed",
    [
        ("high_stack", "malloc", "kernel", "before"),
        everywhere("high_stack", "malloc", "kernel", "after"),
        ("high_stack", "mmap", "libc", "before"),
        ("high_stack", "mmap", "libc", "after"),
        everywhere("worker_stack", "malloc", "kernel", "before"),
        ("worker_stack", "malloc", "kernel", "after"),
    ],
)
def test_handler_on_a_higher_stack(scenario, call, mappings, installed):
    target = Target(workload("signals", scenario, call))
    if installed == "before":
        target.advance("installed")
    tracer = attach(target.pid, "--mappings", mappings)
    if installed == "after":
        target.advance("installed")
    ticks, pairs = target.advance("counts")
    tables = tracer.stop()
    assert_counted(tables, ticks, pairs, call)
    assert tables.warns(SWITCHED) and target.finish() == 0


@pytest.mark.parametrize("scenario", ["high_stack", "worker_stack", "child_stack"])
def test_higher_stack_under_run(scenario):
    assert run(workload("signals", scenario, "malloc")).warns(SWITCHED)


def test_target_is_not_stopped_when_the_tracer_has_had_time():
    target = Target(workload("signals", "high_stack", "malloc"))
    tracer = attach(target.pid)
    target.advance("installed")
    tracer.await_line(SWITCHED)
    tracer.catch_up()
    wait_until(lambda: not tracer.threads("close links"))
    with tracer.suspended():
        target.advance("counts")
        assert is_stopped(tracer.process.pid)


@pytest.mark.parametrize("ending", [None, signal.SIGKILL])
def test_higher_stack_while_the_tracer_is_stopped(ending):
    """The target waits, and the guard either wakes the tracer or sees it die."""
    target = Target(workload("signals", "high_stack", "malloc"))
    tracer = attach(target.pid)
    with tracer.suspended():
        target.process.stdin.close()
        wait_until(lambda: is_stopped(target.pid) or target.process.poll() is not None)
        if ending:
            tracer.process.send_signal(ending)
        assert target.process.wait(PATIENCE) == 0


def test_return_probes_of_another_trace_do_not_reach_it():
    """The kernel sets them up in every process that has a breakpoint at the same offset."""
    attach(Target(workload("heap", "thousand")).pid)
    target = Target(workload("signals", "high_stack", "malloc"))
    tracer = attach(target.pid, "--returns", "instructions")
    target.advance("installed")
    ticks, pairs = target.advance("counts")
    assert_counted(tracer.stop(), ticks, pairs, "malloc")


@pytest.mark.parametrize("call", ["malloc", "mmap"])
def test_handler_on_a_lower_stack_keeps_return_probes(call):
    tracer = Launched(workload("signals", "low_stack", call))
    tracer.advance("installed")
    ticks, pairs = tracer.advance("counts")
    tracer.process.stdin.close()
    [tables] = tracer.processes()
    assert_counted(tables, ticks, pairs, call)
    assert not tables.warns(SWITCHED)


def test_handler_on_the_same_stack_is_not_inside_the_allocator():
    tracer = Launched(workload("signals", "same_stack", "malloc"))
    tracer.advance("installed")
    ticks, pairs = tracer.advance("counts")
    tracer.process.stdin.close()
    assert_counted(tracer.processes()[0], ticks, pairs, "malloc")


def test_crash_handler_keeps_return_probes():
    assert run(workload("signals", "crash_handler"))["warnings"] == []


@pytest.mark.parametrize("scenario", ["own_breakpoints", everywhere("dispatch"), "strict_seccomp"])
def test_traps_and_filtered_system_calls(scenario):
    tables = run(workload("signals", scenario))
    assert tables["exact"] and calls(tables, "interrupted_pair") == 101


@pytest.mark.parametrize("returns", ["auto", "instructions"])
def test_stack_overflow_at_a_probe_is_an_ordinary_sigsegv(returns):
    command = workload("signals", "stack_overflow")
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    assert calls(run(command, "--returns", returns), "interrupted_pair") > 0


@pytest.mark.parametrize("returns", ["auto", "instructions"])
def test_target_that_may_map_no_more_code(returns):
    target = Target(workload("signals", "confined"))
    target.advance("confined")
    tracer = attach(target.pid, "--returns", returns)
    target.advance()
    assert calls(tracer.stop(), "interrupted_pair") == 100 and target.finish() == 0
