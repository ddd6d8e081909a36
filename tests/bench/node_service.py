"""What level sampled costs a busy node service that writes a perf map."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from rig import Job, Words, interleave, prompted, ratios, show, untraced
from sampled import ROUNDS, SOURCES, sampling, share_of_core, steady_timer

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
    seconds = interleave(
        {"with": steady_timer(service, sampling), "without": steady_timer(service, untraced)},
        ROUNDS,
    )
    percents = [100 * (ratio - 1) for ratio in ratios(seconds["with"], seconds["without"])]
    show("node: slowdown at sampled", percents, "%", at_most=2)
    show("node: the tracer's share of a core", [share_of_core(service)], "%", at_most=5)
