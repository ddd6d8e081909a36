"""What a census costs, against one plain read of the same memory."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from large_heaps import output_and_peak
from rig import NMTRACE, WORKLOADS, Words, await_text, child, interleave, ratios, show

SESSIONS = 600000
ROUNDS = 7


@contextmanager
def filled(*command: object) -> Iterator["subprocess.Popen[str]"]:
    with child([WORKLOADS / "service", *command]) as target:
        await_text(target.stdout, "ready")
        print(file=target.stdin)
        await_text(target.stdout, "filled")
        yield target


class Census:
    def __init__(self, pid: int) -> None:
        self.command: Words = [NMTRACE, "inspect", pid, "--heap", "--format=json"]
        self.bytes_per_block: list[float] = []

    def __call__(self) -> float:
        start = time.perf_counter()
        output, peak = output_and_peak(self.command)
        elapsed = time.perf_counter() - start
        heap = json.loads(output)["processes"][0]["heap"]
        if not heap["lost"]["count"]:
            raise RuntimeError("the census found nothing lost")
        self.bytes_per_block.append(peak / heap["count"])
        return elapsed


def plain_read(pid: int) -> float:
    return float(output_and_peak([WORKLOADS / "plain-read", pid])[0])


def resident(pid: int) -> int:
    with open(f"/proc/{pid}/smaps_rollup") as figures:
        return next(int(line.split()[1]) for line in figures if line.startswith("Rss:"))


def longest_stall(target: "subprocess.Popen[str]", seconds: float | None) -> float:
    """In microseconds, during a census or, with `seconds`, without one."""

    def since_last() -> float:
        print(file=target.stdin)
        return float(target.stdout.readline().split()[1]) if target.stdout else 0

    since_last()
    if seconds:
        time.sleep(seconds)
    else:
        Census(target.pid)()
    return since_last()


def asleep() -> None:
    with filled("serve", SESSIONS, "asleep") as large, filled(
        "serve", SESSIONS // 10, "asleep"
    ) as small:
        before = resident(large.pid)
        census = Census(large.pid)
        times = interleave(
            {"large": census, "small": Census(small.pid), "read": lambda: plain_read(large.pid)},
            ROUNDS,
        )
        show("Census of 4.9 million blocks", times["large"], " s")
        show("Census ÷ plain read", ratios(times["large"], times["read"]), "×", at_most=25)
        show("Census: peak RSS for each block", census.bytes_per_block, " B", at_most=40)
        show(
            "Census of ten times the heap", ratios(times["large"], times["small"]), "×", at_most=12
        )
        show("Census: rise of the target's RSS", [resident(large.pid) - before], " KiB", at_most=0)


def awake() -> None:
    with filled("serve", SESSIONS, "awake") as target:
        census = Census(target.pid)
        times = interleave({"census": census, "read": lambda: plain_read(target.pid)}, ROUNDS)
        show("Census of a running target ÷ plain read", ratios(times["census"], times["read"]), "×")
        show(
            "Census of a running target: peak RSS for each block",
            census.bytes_per_block,
            " B",
            at_most=40,
        )
        stalls = interleave(
            {
                "with": lambda: longest_stall(target, None),
                "without": lambda: longest_stall(target, 2),
            },
            ROUNDS,
        )
        show("Worst stall of a target that maps and unmaps, in a census", stalls["with"], " µs")
        show("The same without a census", stalls["without"], " µs")


def census() -> None:
    asleep()
    awake()
