"""Usage: [JAVA_HOME=...] jvm_attach.py, as root. What tracing a JVM costs, in time."""

import os
import signal
import subprocess
import time
from pathlib import Path

from rig import NMTRACE, ROOT, SCRATCH, await_text, child, show

JDK = Path(os.environ.get("JAVA_HOME", "/usr/lib/jvm/java-17-openjdk-amd64"))
CLASSES = SCRATCH / "classes"
ATTACHES = 20
ROUNDS = 5


def java(program: str) -> list[object]:
    return [JDK / "bin/java", "-XX:+UseG1GC", "-Xmx512m", "-cp", CLASSES, program]


def seconds(command: list[object]) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], input=b"", capture_output=True, check=True)
    return time.perf_counter() - start


def measure_attaches() -> None:
    attaching, detaching = [], []
    with child(java("Churn")) as jvm:
        await_text(jvm.stdout, "ready")
        print(file=jvm.stdin)
        await_text(jvm.stdout, "done")
        for _ in range(ATTACHES):
            command = [NMTRACE, "attach", jvm.pid, "--report-file", "/dev/null"]
            start = time.perf_counter()
            with child(command, stderr=subprocess.PIPE) as tracer:
                await_text(tracer.stderr, "nmtrace: tracing")
                attaching.append(time.perf_counter() - start)
                time.sleep(0.5)
                start = time.perf_counter()
                tracer.send_signal(signal.SIGINT)
                tracer.wait()
                detaching.append(time.perf_counter() - start)
        inspecting = [seconds([NMTRACE, "inspect", jvm.pid]) for _ in range(ROUNDS)]
    show("attach, under GC and JIT load", attaching, " s", at_most=3)
    show("the slowest of those", [max(attaching)], " s", at_most=3)
    show("detach and report", detaching, " s")
    show("inspect", inspecting, " s")


def measure_compiler() -> None:
    """javac loads classes, compiles hot code and collects, all in its first second."""
    command: list[object] = [JDK / "bin/javac", "-nowarn", "-d", CLASSES, *sources()]
    show("javac, untraced", [seconds(command) for _ in range(ROUNDS)], " s")
    for level in ("summary", "detail"):
        traced = [NMTRACE, "run", "--level", level, "--", *command]
        show(
            f"javac under run at level {level}, with the report",
            [seconds(traced) for _ in range(ROUNDS)],
            " s",
        )


def sources() -> list[Path]:
    return sorted((ROOT / "tests/workloads").glob("*.java"))


def main() -> None:
    CLASSES.mkdir(parents=True, exist_ok=True)
    seconds([JDK / "bin/javac", "-d", CLASSES, *sources()])
    print("| Figure | Median | Quartiles | Target |\n|---|---|---|---|")
    measure_attaches()
    measure_compiler()


if __name__ == "__main__":
    main()
