"""What level sampled costs a busy Go service, whose heap profile is off."""

import os
import subprocess

from rig import BUILD, SCRATCH, interleave, prompted, ratios, show, untraced
from sampled import ROUNDS, SOURCES, sampling, share_of_core, steady_timer

GO = os.environ.get("NMT_BENCH_GO", "go")
REQUESTS = 700000


def go_service() -> None:
    program = SCRATCH / "sessions"
    subprocess.run(
        [GO, "build", "-o", program, SOURCES / "sessions.go"],
        env=os.environ | {"GOCACHE": str(BUILD / "go-cache")},
        check=True,
    )
    service = prompted(["env", "GOMAXPROCS=1", program, REQUESTS])
    seconds = interleave(
        {"with": steady_timer(service, sampling), "without": steady_timer(service, untraced)},
        ROUNDS,
    )
    percents = [100 * (ratio - 1) for ratio in ratios(seconds["with"], seconds["without"])]
    show("Go: slowdown at sampled", percents, "%", at_most=2)
    show("Go: the tracer's share of a core", [share_of_core(service)], "%", at_most=5)
