"""What `explain` costs a service of many workers, and how soon it answers."""

import json
import os
import signal
import subprocess
import time

from rig import NMTRACE, WORKLOADS, await_text, child, show

WORKERS = 100
SECONDS = 10


def service() -> None:
    times, costs = [], []
    for _ in range(3):
        with child([WORKLOADS / "workers", "churn", WORKERS]) as master:
            await_text(master.stdout, "ready")
            start = time.perf_counter()
            report = subprocess.run(
                [NMTRACE, "explain", str(master.pid), "--format=json", f"-d{SECONDS}"],
                capture_output=True,
                check=True,
            )
            times.append((time.perf_counter() - start) / SECONDS)
            os.kill(master.pid, signal.SIGKILL)
        processes = json.loads(report.stdout)["processes"]
        costs.append(100 * sum(process["sampling"]["cost"] for process in processes) / SECONDS)
    show(f"explain on {WORKERS} workers: its time ÷ its duration", times, "×", at_most=2)
    show(f"explain on {WORKERS} workers: the probes' share of one core", costs, "%", at_most=5.5)
