"""What forks of a large heap and long free lists cost."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from rig import (
    MIB,
    NMTRACE,
    REFERENCE,
    WORKLOADS,
    Words,
    await_text,
    child,
    interleave,
    ratios,
    show,
)

BULK = WORKLOADS / "bulk"
FREE_CHUNKS = 5000000
ROUNDS = 3


def output_and_peak(command: Words) -> tuple[str, int]:
    with child(command, stdin=subprocess.DEVNULL) as process:
        output = process.stdout.read() if process.stdout else ""
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"failed: {command}")
    return output, usage.ru_maxrss * 1024


def forks() -> None:
    one, many = (
        output_and_peak([NMTRACE, "run", "--follow", "--", BULK, "prefork", 1000000, workers])[1]
        for workers in (1, 32)
    )
    show("32 ÷ 1 forks of a million blocks: tracer's peak RSS", [many / one], "×", at_most=2)
    show("Tracer's peak RSS with those 32", [many / MIB], " MiB")


def inspection(binary: Path, pid: int, free_bytes: int, peaks: list[float]) -> Callable[[], float]:
    """A quick answer counts only if it is mallinfo2's."""

    def seconds() -> float:
        start = time.perf_counter()
        output, peak = output_and_peak([binary, "inspect", pid, "--format=json"])
        elapsed = time.perf_counter() - start
        heap = json.loads(output)["processes"][0]["glibc_heap"]
        if heap.get("free") != free_bytes:
            raise RuntimeError(f"{binary} read {heap}, but {free_bytes} bytes are free")
        peaks.append(peak / MIB)
        return elapsed

    return seconds


def inspect_holes(label: str, size: int, order: str) -> None:
    peaks: list[float] = []
    with child([BULK, "holes", FREE_CHUNKS, size, order]) as target:
        await_text(target.stdout, "ready")
        print(file=target.stdin)
        free_bytes = int(target.stdout.readline().split()[2]) if target.stdout else 0
        measures = {"ours": inspection(NMTRACE, target.pid, free_bytes, peaks)}
        if REFERENCE:
            measures["reference"] = inspection(Path(REFERENCE), target.pid, free_bytes, [])
        times = interleave(measures, ROUNDS)
    label = f"inspect, 5 million {label} in {order} order"
    show(label, times["ours"], " s")
    show(f"{label}: peak RSS", peaks, " MiB")
    if REFERENCE:
        show(f"{label} ÷ reference", ratios(times["ours"], times["reference"]), "×", at_most=0.2)


def free_chunks() -> None:
    for label, size in (("free chunks", 200), ("fast-bin chunks", 24)):
        for order in ("ascending", "random"):
            inspect_holes(label, size, order)
