"""What level sampled costs a busy Go service, whose heap profile is off."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from rig import BUILD, SCRATCH, Program, Tool, interleave, prompted, ratios, show, untraced
from sampled import ROUNDS, SOURCES, on_separate_cores, sampling, share_of_core

GO = os.environ.get("NMT_BENCH_GO", "go")
REQUESTS = 400000


def time_on_core(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def timer(program: Program, tool: Tool, waits: list[float]) -> Callable[[], float]:
    """Gives the target's own time on a core, traps included, and notes the time by the clock."""

    def measure() -> float:
        with program(()) as job, tool(job.pid), on_separate_cores(job.pid):
            before = time_on_core(job.pid)
            waits.append(job.seconds())
            return time_on_core(job.pid) - before

    return measure


def percents(traced: list[float], plain: list[float]) -> list[float]:
    return [100 * (ratio - 1) for ratio in ratios(traced, plain)]


def go_service() -> None:
    program = SCRATCH / "sessions"
    subprocess.run(
        [GO, "build", "-o", program, SOURCES / "sessions.go"],
        env=os.environ | {"GOCACHE": str(BUILD / "go-cache")},
        check=True,
    )
    service = prompted(["env", "GOMAXPROCS=1", program, REQUESTS])
    traced: list[float] = []
    plain: list[float] = []
    used = interleave(
        {"with": timer(service, sampling, traced), "without": timer(service, untraced, plain)},
        ROUNDS,
    )
    show("Go: slowdown at sampled", percents(traced, plain), "%", at_most=2)
    show("Go: more CPU time at sampled", percents(used["with"], used["without"]), "%", at_most=2)
    show("Go: the tracer's share of a core", [share_of_core(service)], "%", at_most=5)
