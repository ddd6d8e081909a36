"""A slowdown that is smaller than the machine's own changes of speed.

Two copies of a service share one core, and take turns at batches of some milliseconds, so both
meet the same machine. Each is traced for half of a round, which cancels their own difference.
"""

import contextlib
import math
import os
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rig import Job, Program, Tool, Trace, show, untraced
from sampled import share_of_core

ROUNDS = int(os.environ.get("NMT_BENCH_ROUNDS", 5))
WARMING_SECONDS = 2
WATCHED_SECONDS = 8


@dataclass
class Cost:
    clock: float = 0
    core: float = 0
    batches: int = 0


def half_budget(pid: int) -> Trace:
    """The default budget is 1% of a core, and a twin has half of one."""
    return Trace(pid, "--level=sampled", "--max-overhead=0.5")


def time_on_core(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextlib.contextmanager
def on_core(core: int) -> Iterator[None]:
    """Also what is started meanwhile, for good."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    yield
    os.sched_setaffinity(0, cores)


def take_turns(jobs: tuple[Job, Job], seconds: float) -> list[Cost]:
    """The one that waits is stopped, or its collector would run in the other's time."""
    costs = [Cost(core=-time_on_core(job.pid)) for job in jobs]
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for job, cost in zip(jobs, costs):
            os.kill(job.pid, signal.SIGCONT)
            cost.clock += job.seconds()
            cost.batches += 1
            os.kill(job.pid, signal.SIGSTOP)
    for job, cost in zip(jobs, costs):
        os.kill(job.pid, signal.SIGCONT)
        cost.core += time_on_core(job.pid)
    return costs


def first_over_second(jobs: tuple[Job, Job], tool: Tool, seconds: float) -> Cost:
    cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        with on_core(max(cores)):
            stack.enter_context(tool(jobs[0].pid))
        with on_core(min(cores)):
            take_turns(jobs, WARMING_SECONDS)
            first, second = take_turns(jobs, seconds)
    return Cost(first.clock / second.clock, first.core / second.core)


def added_percent(program: Program, tool: Tool, seconds: float) -> Cost:
    with contextlib.ExitStack() as stack:
        with on_core(min(os.sched_getaffinity(0))):
            one, other = (stack.enter_context(program(())) for _ in range(2))
        a, b = (first_over_second(jobs, tool, seconds) for jobs in ((one, other), (other, one)))
    return Cost(100 * (math.sqrt(a.clock * b.clock) - 1), 100 * (math.sqrt(a.core * b.core) - 1))


def traced_costs(programs: tuple[Program, Program]) -> list[float]:
    """The seconds of a batch of each program, with both at level detail."""
    cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        with on_core(min(cores)):
            one, other = (stack.enter_context(program(())) for program in programs)
        with on_core(max(cores)):
            for job in (one, other):
                stack.enter_context(Trace(job.pid))
        with on_core(min(cores)):
            take_turns((one, other), WARMING_SECONDS / 4)
            costs = take_turns((one, other), WATCHED_SECONDS / 4)
    return [cost.clock / cost.batches for cost in costs]


def cost_of_sampled(name: str, program: Program, seconds: float = WATCHED_SECONDS) -> None:
    """The program answers each order with one short batch. `seconds` should span many collections."""
    for case, tool, limit in (("at sampled", half_budget, 2), ("with no tracer", untraced, None)):
        count = ROUNDS if limit else (ROUNDS + 1) // 2
        rounds = [added_percent(program, tool, seconds) for _ in range(count)]
        show(f"{name}: slowdown {case}", [cost.clock for cost in rounds], "%", at_most=limit)
        show(f"{name}: added CPU time {case}", [cost.core for cost in rounds], "%", at_most=limit)
    shares = [share_of_core(program) for _ in range(3)]
    show(f"{name}: the tracer's share of a core", shares, "%", at_most=5)
