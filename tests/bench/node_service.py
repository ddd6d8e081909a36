"""What level sampled costs a busy node service that writes a perf map."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from rig import Job, Words, prompted
from sampled import SOURCES
from twins import cost_of_sampled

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
    cost_of_sampled("node", service)
