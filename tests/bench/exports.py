"""Usage: exports.py [FORMAT...]. Times `nmtrace report` on 100,000 sites; see docs/exports.md."""

import os
import subprocess
import sys
import time
from pathlib import Path

from rig import BUILD, MIB, NMTRACE, ROOT, SCRATCH, show

FORMATS = ["pprof", "folded", "jfr", "perfetto", "openmetrics", "html", "json", "text"]
SITES = 100000
ROUNDS = 3


def measure(snapshot: Path, name: str) -> tuple[float, float, float]:
    """Seconds, peak RSS in MiB, and MiB written. A pipe keeps the disk out of it."""
    start = time.perf_counter()
    written = 0
    with subprocess.Popen(
        [NMTRACE, "report", snapshot, "--detail", "--format", name], stdout=subprocess.PIPE
    ) as process:
        while process.stdout and (block := os.read(process.stdout.fileno(), MIB)):
            written += len(block)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the {name} export failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, written / MIB


def main() -> None:
    snapshot = SCRATCH / "exports.nmt"
    subprocess.run(["make", "-s", "-C", ROOT, "all", "build/exports-snapshot"], check=True)
    SCRATCH.mkdir(exist_ok=True)
    subprocess.run([BUILD / "exports-snapshot", snapshot, str(SITES)], check=True)
    print("| Figure | Median | Quartiles | Target |\n|---|---|---|---|")
    for name in sys.argv[1:] or FORMATS:
        seconds, peaks, sizes = zip(*(measure(snapshot, name) for _ in range(ROUNDS)))
        show(f"{name}: time", seconds, " s", at_most=5)
        show(f"{name}: peak RSS", peaks, " MiB", at_most=500)
        show(f"{name}: size", sizes[:1], " MiB")


if __name__ == "__main__":
    main()
