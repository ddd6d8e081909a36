"""What level sampled costs a busy Go service, whose heap profile is off."""

import os
import subprocess

from rig import BUILD, SCRATCH, prompted
from sampled import SOURCES
from twins import cost_of_sampled

GO = os.environ.get("NMT_BENCH_GO", "go")
REQUESTS = 4000
# One collection more or less is 5% of eight seconds.
WATCHED_SECONDS = 30


def go_service() -> None:
    program = SCRATCH / "sessions"
    subprocess.run(
        [GO, "build", "-o", program, SOURCES / "sessions.go"],
        env=os.environ | {"GOCACHE": str(BUILD / "go-cache")},
        check=True,
    )
    cost_of_sampled("Go", prompted(["env", "GOMAXPROCS=1", program, REQUESTS]), WATCHED_SECONDS)
