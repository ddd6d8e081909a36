"""How long the probes stay in a busy target after the trace should have ended."""

import os
import signal
import subprocess
import time
from pathlib import Path

from rig import LIBC, NMTRACE, WORKLOADS, await_text, child, show

ROUNDS = 7
DURATION = 1.0
ENDINGS = [
    ("-d", False, "--uprobes=auto"),
    ("Ctrl-C", True, "--uprobes=auto"),
    ("Ctrl-C, with perf uprobes", True, "--uprobes=perf"),
]


def has_probes(pid: int) -> bool:
    """Whether libc's code differs from its file."""
    mappings = (line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines())
    addresses, _, offset, *_ = next(m for m in mappings if m[-1] == LIBC and "x" in m[1])
    start, end = (int(address, 16) for address in addresses.split("-"))
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory, open(LIBC, "rb") as file:
        live = os.pread(memory.fileno(), end - start, start)
        return live != os.pread(file.fileno(), end - start, int(offset, 16))


def overstay(pid: int, by_signal: bool, *options: str) -> float:
    limit = [] if by_signal else ["-d", str(DURATION)]
    command = [NMTRACE, "attach", pid, *limit, *options]
    with child(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tracer:
        await_text(tracer.stderr, "nmtrace: tracing")
        end = time.perf_counter() + DURATION
        time.sleep(DURATION)
        if by_signal:
            tracer.send_signal(signal.SIGINT)
        while has_probes(pid):
            time.sleep(0.005)
        return time.perf_counter() - end


def ending() -> None:
    with child([WORKLOADS / "endings", "churn_among_holes", 5000000]) as target:
        await_text(target.stdout, "ready")
        print(file=target.stdin, flush=True)
        await_text(target.stdout, "churning")
        print(file=target.stdin, flush=True)
        for label, by_signal, options in ENDINGS:
            seconds = [overstay(target.pid, by_signal, options) for _ in range(ROUNDS)]
            show(
                f"Busy, 5 million free chunks: probes gone after {label}",
                seconds,
                " s",
                at_most=0.2,
            )
        target.kill()
