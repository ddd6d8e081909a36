"""What level sampled costs its target, the tracer's own core, and the rest of the host."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rig import (
    ROOT,
    SCRATCH,
    Job,
    Program,
    Tool,
    Trace,
    Words,
    interleave,
    prompted,
    ratios,
    redis,
    show,
    untraced,
    workload,
)

SOURCES = ROOT / "tests/workloads"
ROUNDS = int(os.environ.get("NMT_BENCH_ROUNDS", 21))
WATCHED_SECONDS = 20
SETTLING_SECONDS = 0.5
PYTHON = f"""
import runpy
print('ready')
while input() == '':
    for _ in range(4): runpy.run_path('{SOURCES / 'records.py'}', run_name='__main__')
    print('done')
"""
SQL = ((SOURCES / "table.sql").read_text() + ".open :memory:\n") * 5


@contextlib.contextmanager
def loop(prefix: Words) -> Iterator[Job]:
    with workload("heap", "batches", 200000000, 1000)(prefix) as job:
        yield job
        os.kill(job.pid, signal.SIGKILL)


# Each works for some seconds, so that it meets several bursts and censuses.
PROGRAMS: dict[str, Program] = {
    "malloc/free loop": loop,
    "sqlite3": prompted(["sqlite3", ":memory:"], ".print ready\n", SQL + ".print done\n"),
    "python3": prompted(["/usr/bin/python3", "-uc", PYTHON, 500]),
    "redis": lambda prefix: redis(prefix, 50000),
}


def sampling(pid: int) -> Trace:
    return Trace(pid, "--level=sampled")


@contextlib.contextmanager
def on_separate_cores(pid: int) -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    time.sleep(SETTLING_SECONDS)
    os.sched_setaffinity(pid, {min(cores)})
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


def cpu_seconds(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def share_of_core(program: Program) -> float:
    with program(()) as job, sampling(job.pid) as trace:
        start, before = time.perf_counter(), cpu_seconds(trace.process.pid)
        while time.perf_counter() < start + WATCHED_SECONDS:
            job.work()
        return 100 * (cpu_seconds(trace.process.pid) - before) / (time.perf_counter() - start)


def steady_timer(program: Program, tool: Tool) -> Callable[[], float]:
    """After the first census, and with the target and its client each kept on one core."""

    def measure() -> float:
        with program(()) as job, tool(job.pid), on_separate_cores(job.pid):
            return job.seconds()

    return measure


def slowdowns() -> None:
    for name, program in PROGRAMS.items():
        seconds = interleave(
            {"with": steady_timer(program, sampling), "without": steady_timer(program, untraced)},
            ROUNDS,
        )
        percents = [100 * (ratio - 1) for ratio in ratios(seconds["with"], seconds["without"])]
        show(f"{name}: slowdown at sampled", percents, "%", at_most=2)
        show(f"{name}: the tracer's share of a core", [share_of_core(program)], "%", at_most=5)


def latencies(tool: Tool) -> dict[str, float]:
    """In milliseconds, by percentile."""
    load = ["-s", str(SCRATCH / "redis.sock"), "-n", "400000", "-r", "100000", "-t", "set"]
    with redis(()) as job, tool(job.pid), on_separate_cores(job.pid):
        text = subprocess.check_output(["redis-benchmark", *load], text=True)
    steps = re.findall(r"^([\d.]+)% <= ([\d.]+) milliseconds", text, re.MULTILINE)
    return {
        share: min(float(time) for seen, time in steps if float(seen) >= float(share))
        for share in ("99", "99.9")
    }


def redis_latency() -> None:
    runs = [(latencies(sampling), latencies(untraced)) for _ in range(5)]
    for share in runs[0][0]:
        show(f"redis: p{share} at sampled", [run[0][share] for run in runs], " ms")
        show(f"redis: p{share} untraced", [run[1][share] for run in runs], " ms")


@contextlib.contextmanager
def busy_redis() -> Iterator[Job]:
    load = ["redis-benchmark", "-s", str(SCRATCH / "redis.sock"), "-l", "-c", "1", "-t", "set"]
    with redis(()) as job, subprocess.Popen(load, stdout=subprocess.DEVNULL) as client:
        yield job
        client.kill()


def worst_fork(pid: int, tool: Tool) -> float:
    """In milliseconds, of those that a bystander makes in five seconds."""
    worst = 0.0
    with tool(pid):
        for _ in range(1000):
            start = time.perf_counter()
            child = os.fork()
            if not child:
                os._exit(0)
            worst = max(worst, time.perf_counter() - start)
            os.waitpid(child, 0)
            time.sleep(0.004)
    return worst * 1000


def bystander() -> None:
    """The crowd maps the allocator too, so the kernel visits each of them for every probe."""
    crowded = {**os.environ, "LD_PRELOAD": "libjemalloc.so.2"}
    with contextlib.ExitStack() as stack:
        for _ in range(1000):
            stack.callback(
                stack.enter_context(subprocess.Popen(["sleep", "600"], env=crowded)).kill
            )
        pid = stack.enter_context(busy_redis()).pid
        worst = interleave(
            {
                "at sampled": lambda: worst_fork(pid, sampling),
                "untraced": lambda: worst_fork(pid, untraced),
            },
            5,
        )
    for name, values in worst.items():
        show(f"A bystander's worst fork among 1,000 processes, {name}", values, " ms")


def sampled() -> None:
    slowdowns()
    redis_latency()
    bystander()
