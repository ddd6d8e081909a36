"""What keeping the sites at the peak adds to a pair, against a build that does not keep them."""

import statistics
import subprocess
from pathlib import Path

from rig import BUILD, WORKLOADS, Trace, interleave, ratios, show, timer, workload

WITHOUT = BUILD / "without-peak"
PAIRS = 100000
ROUNDS = 21


def seconds_in_tables(directory: Path) -> float:
    return float(subprocess.check_output([directory / "account-pairs"]))


def peak() -> None:
    """The tables are kept on the tracer's thread, so the target waits for them only when the two
    share a core. The second figure counts all of their time as if it did."""
    program = workload("nested-pairs", "pairs", PAIRS, 1)
    seconds = interleave(
        {
            "with": timer(program, Trace),
            "without": timer(program, lambda pid: Trace(pid, binary=WITHOUT / "nmtrace")),
            "tables with": lambda: seconds_in_tables(WORKLOADS),
            "tables without": lambda: seconds_in_tables(WITHOUT),
        },
        ROUNDS,
    )
    pair = statistics.median(seconds["without"]) / PAIRS
    added = [a - b for a, b in zip(seconds["tables with"], seconds["tables without"], strict=True)]
    slowdowns = [100 * (ratio - 1) for ratio in ratios(seconds["with"], seconds["without"])]
    show("Peak: a pair at detail without it", [pair * 1e6], " µs")
    show("Peak: added to the target's pair", slowdowns, "%", at_most=3)
    show("Peak: added to the tracer's tables", [value * 1e9 for value in added], " ns")
    show("Peak: that, as a share of a pair", [100 * more / pair for more in added], "%", at_most=3)
