"""Usage: bench.py [PART...], as root. Prints a Markdown table; docs/performance.md explains it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from census import census
from ending import ending
from go_service import go_service
from large_heaps import forks, free_chunks
from node_service import node_service
from peak import peak
from python_service import python_service
from rig import (
    MIB,
    NMTRACE,
    REFERENCE,
    ROOT,
    SCRATCH,
    Program,
    Tool,
    Trace,
    await_text,
    child,
    empty_probes,
    interleave,
    memleak,
    own_bytes,
    prompted,
    ratios,
    redis,
    show,
    timer,
    workload,
)
from sampled import sampled
from service import service

SOURCES = ROOT / "tests/workloads"
HEAPTRACK = ["heaptrack", "-o", SCRATCH / "heaptrack"]
PYTHON = f"import runpy; print('ready'); input(); runpy.run_path('{SOURCES / 'records.py'}', run_name='__main__'); print('done'); input()"
PROGRAMS: dict[str, Program] = {
    "sqlite3": prompted(
        ["sqlite3", ":memory:"],
        ".print ready\n",
        (SOURCES / "table.sql").read_text() + ".print done\n",
    ),
    "python3": prompted(["/usr/bin/python3", "-uc", PYTHON, 500]),
    "redis": redis,
}
RING_MIB = 32


def level(name: str, *options: str) -> Tool:
    return lambda pid: Trace(pid, "--level", name, *options)


def reference(pid: int) -> Trace:
    return Trace(pid, binary=REFERENCE)


def pairs() -> None:
    count = 200000
    for threads in (1, 8):
        program = workload("nested-pairs", "pairs", count // threads, threads)
        seconds = interleave(
            {
                "untraced": timer(program),
                "floor": timer(program, empty_probes),
                "detail": timer(program, level("detail")),
                "detail, --mappings libc": timer(program, level("detail", "--mappings=libc")),
                "bcc memleak": timer(program, memleak),
                "heaptrack": timer(program, prefix=HEAPTRACK),
            }
            | ({"reference": timer(program, reference)} if REFERENCE else {}),
            rounds=15,
        )
        label = f"Pair, {threads} thread{'s' * (threads > 1)}:"
        for tool, values in seconds.items():
            show(f"{label} {tool}", [value / count * 1e6 for value in values], " µs")
        show(
            f"{label} detail ÷ floor", ratios(seconds["detail"], seconds["floor"]), "×", at_most=1.5
        )
        if REFERENCE:
            for other in ("floor", "detail"):
                show(
                    f"{label} reference ÷ {other}",
                    ratios(seconds["reference"], seconds[other]),
                    "×",
                )
        show(
            f"{label} the same with --mappings libc",
            ratios(seconds["detail, --mappings libc"], seconds["floor"]),
            "×",
        )
        show(
            f"{label} bcc memleak ÷ detail",
            ratios(seconds["bcc memleak"], seconds["detail"]),
            "×",
            at_least=4,
        )


def programs() -> None:
    for name, program in PROGRAMS.items():
        measures = {
            "untraced": timer(program),
            "detail": timer(program, level("detail")),
            "heaptrack": timer(program, prefix=HEAPTRACK),
        }
        # Both probe only libc, which redis's jemalloc never calls.
        if name != "redis":
            measures |= {
                "floor": timer(program, empty_probes),
                "bcc memleak": timer(program, memleak),
            }
        seconds = interleave(measures, rounds=3)
        for tool in list(seconds)[1:]:
            show(f"{name}: {tool} ÷ untraced", ratios(seconds[tool], seconds["untraced"]), "×")


def pages() -> None:
    for name, program in PROGRAMS.items():
        measures = {"untraced": timer(program), "pages": timer(program, level("pages"))}
        if name == "redis":
            measures["pages, --mappings libc"] = timer(program, level("pages", "--mappings=libc"))
        seconds = interleave(measures, rounds=41 if name == "python3" else 21)
        for tool in list(seconds)[1:]:
            slowdowns = [100 * (ratio - 1) for ratio in ratios(seconds[tool], seconds["untraced"])]
            show(f"{name}: slowdown at {tool}", slowdowns, "%", at_most=3)


def losses() -> None:
    lost = []
    for _ in range(3):
        with workload("nested-pairs", "pairs", 400000, 8)(()) as job, Trace(job.pid) as trace:
            job.work()
        lost.append(trace.tables["lost"])
    show(
        "Events lost of 6.4 million, 8 busy threads, worst run",
        [max(run["events"] for run in lost)],
        "",
        at_most=0,
    )
    show("Stacks lost in the same runs", [max(run["stacks"] for run in lost)], "")


def estimate() -> None:
    """The overhead that nmtrace warns of, against the time that the target really lost."""
    estimates = []
    for _ in range(3):
        plain = timer(PROGRAMS["sqlite3"])()
        with PROGRAMS["sqlite3"](()) as job, Trace(job.pid) as trace:
            real = 100 * (1 - plain / job.seconds())
        estimates += [
            int(percent) / real
            for percent in re.findall(r"estimated (\d+)%", str(trace.tables["warnings"]))
        ]
    show("sqlite3: estimated ÷ real overhead", estimates, "×")


def leaks() -> None:
    seconds = 20
    leakers = {
        "C, churn of one size": workload("growth", "leaky", seconds, 50, 0, "one size"),
        "C, churn of mixed sizes": workload("growth", "leaky", seconds, 50, 0),
        "Go, churn of pooled buffers": workload("leaky-go", seconds, "pooled"),
        "Go, churn of garbage": workload("leaky-go", seconds, "garbage"),
    }
    for name, program in leakers.items():
        with program(()) as job, Trace(job.pid, "--level=pages") as trace:
            job.work()
        sites = [site for site in trace.tables["sites"] if site["kind"] == "fault"]
        leaking = [
            any(frame["function"] in ("leak", "main.leak") for frame in site["frames"])
            for site in sites
        ]
        found = sum(site["resident"] for site, leaks in zip(sites, leaking) if leaks)
        show(f"pages, {name}: rank of the leak", [[*leaking, True].index(True) + 1], "", at_most=1)
        show(
            f"pages, {name}: error in its size",
            [100 * abs(found / (seconds * MIB) - 1)],
            "%",
            at_most=15,
        )


def latency() -> None:
    traces = []
    for _ in range(7):
        with redis(()) as job, Trace(job.pid) as trace:
            job.work()
        traces.append(trace)
    show("redis: start to probes live", [trace.start_seconds for trace in traces], " s", at_most=1)
    show(
        "redis: Ctrl-C to report and exit",
        [trace.stop_seconds for trace in traces],
        " s",
        at_most=1,
    )


def traced(program: Program, *options: object) -> Trace:
    with program(()) as job, Trace(job.pid, *options) as trace:
        job.work()
    return trace


def memory() -> None:
    """The kernel maps the ring twice, and RSS counts both."""
    show(
        "redis: tracer's peak RSS less the ring",
        [traced(redis).peak_bytes / MIB - 2 * RING_MIB],
        " MiB",
        at_most=64,
    )
    sizes = []
    with workload("heap", "batches", 1000000, 100)(()) as job, Trace(job.pid) as trace:
        for _ in range(100):
            job.work()
            sizes.append(own_bytes(trace.process.pid))
    show(
        "Tracer's growth from 1 to 100 million pairs",
        [(sizes[-1] - sizes[0]) / MIB],
        " MiB",
        at_most=1,
    )


def scaling() -> None:
    def compare(label: str, small: Trace, large: Trace) -> None:
        show(
            f"{label}: tracer's CPU time", [large.cpu_seconds / small.cpu_seconds], "×", at_most=12
        )
        show(
            f"{label}: Ctrl-C to report", [large.stop_seconds / small.stop_seconds], "×", at_most=12
        )
        show(f"{label}: tracer's peak RSS", [large.peak_bytes / small.peak_bytes], "×", at_most=12)

    few, many = (traced(workload("heap", "blocks", count)) for count in (1000000, 10000000))
    compare("10 ÷ 1 million live blocks", few, many)
    show(
        "Tracer's memory for each live block",
        [(many.peak_bytes - few.peak_bytes) / 9e6],
        " B",
        at_most=64,
    )
    compare(
        "100,000 ÷ 10,000 sites",
        *(traced(workload("stacks", "paths", count, 17)) for count in (10000, 100000)),
    )


def system() -> None:
    """Narrowed by name to copies of `sleep` that we start, so no other process is traced."""
    sleeper = SCRATCH / f"idle{os.getpid()}"
    shutil.copy("/bin/sleep", sleeper)
    seconds = 60
    with contextlib.ExitStack() as stack:
        stack.callback(sleeper.unlink)
        for _ in range(500):
            stack.callback(stack.enter_context(subprocess.Popen([sleeper, "600"])).kill)
        record = SCRATCH / "system.nmtr"
        record.unlink(missing_ok=True)
        command = [NMTRACE, "system", "--comm", sleeper.name, "--record", record]
        tracer = stack.enter_context(child(command, stderr=subprocess.PIPE))
        stack.callback(tracer.kill)
        await_text(tracer.stderr, "tracing 500 processes")

        def statistics() -> Any:
            words = [str(NMTRACE), "ctl", str(tracer.pid), "statistics", "--format=json"]
            return json.loads(subprocess.check_output(words))

        time.sleep(5)
        before = statistics()
        time.sleep(seconds)
        after = statistics()
    cpu = sum(after["cpu"].values()) - sum(before["cpu"].values())
    label = "system with --record, 500 idle processes:"
    show(f"{label} share of a core", [100 * cpu / seconds], "%", at_most=1)
    show(f"{label} peak RSS", [after["memory"]["peak_resident"] / MIB], " MiB", at_most=150)


PARTS: list[Callable[[], None]] = [
    pairs,
    peak,
    programs,
    pages,
    sampled,
    python_service,
    go_service,
    node_service,
    losses,
    estimate,
    leaks,
    latency,
    ending,
    memory,
    scaling,
    forks,
    free_chunks,
    census,
    system,
    service,
]


def main() -> None:
    parts = {part.__name__: part for part in PARTS}
    if os.geteuid() != 0 or not set(sys.argv[1:]) <= set(parts):
        sys.exit(f"Run it as root, with any of: {' '.join(parts)}")
    SCRATCH.mkdir(exist_ok=True)
    print("| Figure | Median | Quartiles | Target |\n|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
