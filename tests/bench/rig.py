"""The programs to measure, the tools to measure them under, and the table of results."""

import contextlib
import json
import os
import select
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
NMTRACE = BUILD / "nmtrace"
# Another build, such as the last release's, to compare with.
REFERENCE = os.environ.get("NMTRACE_REFERENCE")
WORKLOADS = BUILD / "workloads"
SCRATCH = BUILD / "bench"
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
MIB = 1 << 20

Words = Sequence[object]
Tool = Callable[[int], contextlib.AbstractContextManager[object]]


def await_text(stream: IO[str] | None, text: str) -> None:
    said = ""
    while stream and (line := stream.readline()):
        if text in line:
            return
        said += line
    raise RuntimeError(f"expected '{text}', got: {said}")


@contextlib.contextmanager
def child(command: Words, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    options = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        **options,
    }
    with subprocess.Popen(
        [str(word) for word in command], text=True, bufsize=1, **options
    ) as process:
        try:
            yield process
        finally:
            if process.stdin:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.close()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


class Job:
    """A started program that waits to be told to do its work."""

    def __init__(self, pid: int, work: Callable[[], object]) -> None:
        self.pid = pid
        self.work = work

    def seconds(self) -> float:
        start = time.perf_counter()
        self.work()
        return time.perf_counter() - start


Program = Callable[[Words], contextlib.AbstractContextManager[Job]]


def prompted(command: Words, greeting: str = "", order: str = "\n") -> Program:
    """A program that says `ready`, and `done` once it has carried out the order."""

    @contextlib.contextmanager
    def start(prefix: Words) -> Iterator[Job]:
        with child([*prefix, *command]) as process:

            def ask(words: str, answer: str) -> None:
                print(words, end="", file=process.stdin, flush=True)
                await_text(process.stdout, answer)

            ask(greeting, "ready")
            yield Job(process.pid, lambda: ask(order, "done"))

    return start


def workload(name: str, *arguments: object) -> Program:
    return prompted([WORKLOADS / name, *arguments])


@contextlib.contextmanager
def redis(prefix: Words, requests: int = 40000) -> Iterator[Job]:
    socket = str(SCRATCH / "redis.sock")
    load = [
        "redis-benchmark",
        "-s",
        socket,
        "-n",
        str(requests),
        "-r",
        "1000000",
        "-t",
        "set,get,lpush,hset",
    ]
    with child(
        [
            *prefix,
            "redis-server",
            "--port",
            0,
            "--unixsocket",
            socket,
            "--save",
            "",
            "--dir",
            SCRATCH,
        ]
    ) as server:
        try:
            await_text(server.stdout, "ready to accept")
            yield Job(server.pid, lambda: subprocess.run(load, capture_output=True, check=True))
        finally:
            subprocess.run(["redis-cli", "-s", socket, "shutdown"], capture_output=True)


class Trace:
    """nmtrace, attached. After the block, `tables` is its report."""

    def __init__(self, pid: int, *options: object, binary: object = NMTRACE) -> None:
        self.command = [binary, "attach", pid, "-o", SCRATCH / "last.nmt", "--detail", *options]
        self.exits = contextlib.ExitStack()

    def __enter__(self) -> "Trace":
        start = time.perf_counter()
        self.process = self.exits.enter_context(child(self.command, stderr=subprocess.PIPE))
        await_text(self.process.stderr, "nmtrace: tracing")
        self.start_seconds = time.perf_counter() - start
        return self

    def __exit__(self, *failure: object) -> None:
        helpers = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout
        guards = [os.pidfd_open(int(pid)) for pid in helpers.split()]
        with self.exits:
            start = time.perf_counter()
            self.process.send_signal(signal.SIGINT)
            await_text(self.process.stdout, "Native Memory Tracking")
            while self.process.stdout and self.process.stdout.read(MIB):
                pass
            _, status, usage = os.wait4(self.process.pid, 0)
            self.process.returncode = status
            self.stop_seconds = time.perf_counter() - start
            self.cpu_seconds = usage.ru_utime + usage.ru_stime
            self.peak_bytes = usage.ru_maxrss * 1024
        # Its hooks stay until then, and would slow what is measured next.
        for guard in guards:
            select.select([guard], [], [])
            os.close(guard)

    @property
    def tables(self) -> Any:
        report = subprocess.run(
            [str(NMTRACE), "report", str(SCRATCH / "last.nmt"), "--format=json", "--leaks"],
            capture_output=True,
            check=True,
        )
        return json.loads(report.stdout)["processes"][0]


def own_bytes(pid: int) -> int:
    """A process's anonymous memory, which leaves out the ring and the binaries that it maps."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon:")) * 1024


def untraced(pid: int) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext()


@contextlib.contextmanager
def empty_probes(pid: int) -> Iterator[None]:
    with child([WORKLOADS / "empty-probes", pid, LIBC], stderr=subprocess.PIPE) as probes:
        await_text(probes.stderr, "attached")
        yield


def merged_kernel_headers() -> Path:
    """bcc compiles against one tree, and Debian splits its headers in two."""
    merged = SCRATCH / "kernel-headers"
    if not merged.exists():
        specific = max(Path("/usr/src").glob("linux-headers-*-amd64"))
        for half in (str(specific).removesuffix("amd64") + "common", str(specific)):
            for folder in ("include", "arch"):
                shutil.copytree(
                    f"{half}/{folder}",
                    merged / folder,
                    dirs_exist_ok=True,
                    ignore_dangling_symlinks=True,
                )
    return merged


@contextlib.contextmanager
def memleak(pid: int) -> Iterator[None]:
    environment = {
        **os.environ,
        "BCC_KERNEL_SOURCE": str(merged_kernel_headers()),
        "PYTHONUNBUFFERED": "1",
    }
    with child(["memleak-bpfcc", "-p", pid, 1], env=environment) as tool:
        try:
            await_text(tool.stdout, "outstanding allocations")
            yield
        finally:
            tool.terminate()


def timer(program: Program, tool: Tool = untraced, prefix: Words = ()) -> Callable[[], float]:
    def measure() -> float:
        with program(prefix) as job, tool(job.pid):
            return job.seconds()

    return measure


def interleave(measures: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Each round takes every measure once, in alternating order, so that drift hits all alike."""
    results: dict[str, list[float]] = {name: [] for name in measures}
    for index in range(rounds):
        for name in list(measures)[:: -1 if index % 2 else 1]:
            results[name].append(measures[name]())
    return results


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=True)]


def show(
    figure: str,
    values: Sequence[float],
    unit: str,
    at_most: float | None = None,
    at_least: float | None = None,
) -> None:
    """One row: the median, the quartiles, and whether the median meets its target."""
    median = statistics.median(values)
    spread = target = ""
    if len(values) > 1:
        low, _, high = statistics.quantiles(values, method="inclusive")
        spread = f"{low:.3g} to {high:.3g}"
    if at_most is not None:
        target = f"at most {at_most:.4g}: {'met' if median <= at_most else 'MISSED'}"
    if at_least is not None:
        target = f"at least {at_least:.4g}: {'met' if median >= at_least else 'MISSED'}"
    print(f"| {figure} | {median:.3g}{unit} | {spread} | {target} |", flush=True)
