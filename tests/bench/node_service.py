"""What level sampled costs a busy node service that writes a perf map."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from rig import Job, Tool, Words, interleave, prompted, ratios, show, untraced
from sampled import ROUNDS, SOURCES, cpu_seconds, on_separate_cores, sampling, share_of_core

COMMAND = [
    os.environ.get("NMT_BENCH_NODE", "node"),
    "--perf-basic-prof",
    "--interpreted-frames-native-stack",
    "--no-logfile-per-isolate",
    "--logfile=/dev/null",
    SOURCES / "node_service.js",
]


@contextlib.contextmanager
def service(prefix: Words) -> Iterator[Job]:
    with prompted(COMMAND)(prefix) as job:
        yield job
    Path(f"/tmp/perf-{job.pid}.map").unlink()


def node_service() -> None:
    """Probes run on the target's threads, so its CPU time shows them also on a busy machine."""
    cpu: dict[Tool, list[float]] = {sampling: [], untraced: []}

    def measure(tool: Tool) -> float:
        with service(()) as job, tool(job.pid), on_separate_cores(job.pid):
            before = cpu_seconds(job.pid)
            seconds = job.seconds()
            cpu[tool].append(cpu_seconds(job.pid) - before)
            return seconds

    wall = interleave(
        {"with": lambda: measure(sampling), "without": lambda: measure(untraced)}, ROUNDS
    )
    for figure, found in (
        ("slowdown", ratios(wall["with"], wall["without"])),
        ("added CPU time", ratios(cpu[sampling], cpu[untraced])),
    ):
        show(f"node: {figure} at sampled", [100 * (ratio - 1) for ratio in found], "%", at_most=2)
    show("node: the tracer's share of a core", [share_of_core(service)], "%", at_most=5)
