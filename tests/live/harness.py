"""Running nmtrace and its workloads, and reading the result. Only our own children are traced."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NMTRACE = os.environ.get("NMTRACE", str(ROOT / "build/nmtrace"))
WORKLOADS = ROOT / "build/workloads"
SOURCES = ROOT / "tests/workloads"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
ALLOCATORS = {
    "glibc": "",
    "jemalloc": LIBRARIES / "libjemalloc.so.2",
    "tcmalloc": LIBRARIES / "libtcmalloc_minimal.so.4",
    "mimalloc": LIBRARIES / "libmimalloc.so",
}
PAGE = 4096
MIB = 1 << 20
PATIENCE = 120
EFFORT = int(os.environ.get("NMT_TEST_EFFORT", 1))  # the long make targets set 5
POLL = ("7 ", "219 ")  # the system calls poll and restart_syscall

started = []


def everywhere(*values):
    """A test's parameters that the guests' kernels get too."""
    return pytest.param(*values, marks=pytest.mark.every_kernel)


def spawn(command, **options):
    """Starts a process that is ended with the test."""
    process = subprocess.Popen([str(word) for word in command], bufsize=0, **options)
    started.append(process)
    return process


def end_all():
    while started:
        process = started.pop()
        process.kill()
        process.wait()
        for stream in (process.stdin, process.stdout, process.stderr):
            if stream:
                stream.close()


def nmtrace(*arguments, prefix=(), **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    command = [str(word) for word in (*prefix, NMTRACE, *arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=PATIENCE, **options)


def workload(program, *arguments, allocator="glibc"):
    preload = ["env", f"LD_PRELOAD={ALLOCATORS[allocator]}"] if ALLOCATORS[allocator] else []
    return [*preload, WORKLOADS / program, *arguments]


def read_line(stream):
    assert select.select([stream], [], [], PATIENCE)[0], "no answer"
    return stream.readline().decode(errors="replace")


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def is_stopped(pid):
    return "State:\tT" in Path(f"/proc/{pid}/status").read_text()


def functions(site):
    return [frame["function"] for frame in site["frames"]]


class Tables(dict):
    """One process of a JSON report."""

    def __init__(self, process):
        super().__init__(process)
        self.check_sums()

    def check_sums(self):
        """What holds in every report."""
        for column in ("reserved", "committed", "resident"):
            assert sum(row[column] for row in self["categories"]) == self["total"][column]
        for row in (self["total"], *self["categories"], *self["sites"]):
            assert 0 <= row["malloc"]["bytes"] <= row["malloc"]["peak_bytes"]
            assert 0 <= row["mmap"]["committed"] <= row["mmap"]["peak_committed"]
            assert row["reserved"] == row["malloc"]["bytes"] + row["mmap"]["reserved"]
            assert 0 <= row["committed"] <= row["reserved"] and row["resident"] >= 0

    def sites(self, function, kind="malloc"):
        """The sites whose stack passes through the function."""
        return [s for s in self["sites"] if s["kind"] == kind and function in functions(s)]

    def live(self, function):
        """The live bytes and blocks allocated below the function."""
        blocks = [site["malloc"] for site in self.sites(function)]
        return sum(b["bytes"] for b in blocks), sum(b["count"] for b in blocks)

    def total(self, function, column, kind="mmap"):
        return sum(site[column] for site in self.sites(function, kind))

    def category(self, name, column):
        return sum(row[column] for row in self["categories"] if row["name"] == name)

    def warns(self, text):
        return any(text in warning for warning in self["warnings"])

    def finds(self, text):
        return any(text in finding for finding in self["findings"])


def parse(text):
    return [Tables(process) for process in json.loads(text)["processes"]]


def run(command, *options, status=0, **streams):
    """Traces a command from start to end. The report comes through a pipe of its own."""
    report = os.memfd_create("report")
    result = nmtrace(
        "run",
        "--format",
        "json",
        "--report-file",
        f"/dev/fd/{report}",
        *options,
        "--",
        *command,
        pass_fds=[report],
        **streams,
    )
    with open(report) as stream:
        assert result.returncode == status, result.stderr
        return parse(stream.read())[0]


def inspect(pid, *options):
    result = nmtrace("inspect", pid, "--format", "json", *options)
    assert result.returncode == 0, result.stderr
    return parse(result.stdout)[0]


class Target:
    """A workload, waiting at its first checkpoint."""

    def __init__(self, command, **options):
        self.process = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.pid = self.process.pid
        assert read_line(self.process.stdout) == "ready\n"

    def advance(self, expected="done"):
        """Lets it run to its next checkpoint, and returns the numbers that it printed there."""
        self.process.stdin.write(b"\n")
        name, *numbers = read_line(self.process.stdout).split() or ["(it ended)"]
        assert name == expected
        return [int(number) for number in numbers]

    def finish(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class Tracer:
    """nmtrace, with its probes live."""

    def __init__(self, *arguments, prefix=(), **streams):
        self.report = open(os.memfd_create("report"))
        descriptor = self.report.fileno()
        command, *rest = arguments
        self.process = spawn(
            [
                *prefix,
                NMTRACE,
                command,
                "--format=json",
                f"--report-file=/dev/fd/{descriptor}",
                *rest,
            ],
            stderr=subprocess.PIPE,
            pass_fds=[descriptor],
            **streams,
        )
        self.said = ""
        self.pid = int(self.await_line("nmtrace: tracing").split()[2])

    def await_line(self, text):
        while text not in (line := read_line(self.process.stderr)):
            assert line, self.said
            self.said += line
        return line

    def threads(self, *names):
        """The status files of its threads that have one of these names."""
        found = []
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                status = (thread / "status").read_text()
                found += [status] if status.split("\n")[0].split("\t")[1] in names else []
        return found

    def catch_up(self):
        """Waits until the tracer has slept in poll() twice over, and no job has run meanwhile."""

        def naps(status):
            return int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1])

        def workers():
            statuses = self.threads("files", "probes", "exits")
            return [naps(status) if "(sleeping)" in status else None for status in statuses]

        def is_idle():
            jobs = workers()
            for _ in range(2):
                before = naps(self.proc("status"))
                wait_until(
                    lambda: naps(self.proc("status")) > before
                    and self.proc("syscall").startswith(POLL)
                )
            return None not in jobs and workers() == jobs

        wait_until(is_idle)

    def proc(self, name):
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    @contextlib.contextmanager
    def suspended(self, really=True):
        if really:
            self.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: is_stopped(self.process.pid))
        yield
        self.process.send_signal(signal.SIGCONT)

    def processes(self, status=0):
        """Waits for the tracer to end."""
        assert self.process.wait(PATIENCE) == status, self.process.stderr.read()
        with self.report:
            return parse(self.report.read())

    def stop(self, status=0):
        self.process.send_signal(signal.SIGINT)
        return self.processes(status)[0]


class Launched(Tracer, Target):
    """A workload under `nmtrace run`, waiting at its first checkpoint."""

    def __init__(self, command, *options):
        Tracer.__init__(
            self, "run", *options, "--", *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert read_line(self.process.stdout) == "ready\n"


def attach(pid, *options):
    return Tracer("attach", pid, *options)


def attached(command, *options):
    """Traces a workload from its first checkpoint to its last, where it is left waiting."""
    target = Target(command)
    tracer = attach(target.pid, *options)
    target.advance()
    return tracer.stop()


def kilobytes(pid, file, label):
    """A figure of the kernel's, in bytes."""
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(label + ":")) * 1024


def children(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True)
    return [int(word) for word in listed.stdout.split()]


def guard_of(tracer):
    [guard] = [
        pid for pid in children(tracer) if Path(f"/proc/{pid}/comm").read_text() == "nmt-guard\n"
    ]
    return guard


def open_files(pid):
    """What each descriptor leads to, less those that close while they are listed."""
    files = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            files[descriptor] = os.readlink(descriptor)
    return files


def patched_bytes(pid, library="libc.so"):
    """How many bytes of a library's code differ from its file, which is how many probes it has."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        addresses, permissions, offset, *_, path = line.split()
        if "x" in permissions and library in path:
            start, end = (int(address, 16) for address in addresses.split("-"))
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory, open(path, "rb") as file:
                live = os.pread(memory.fileno(), end - start, start)
                stored = os.pread(file.fileno(), end - start, int(offset, 16))
            pages = ((live[i : i + PAGE], stored[i : i + PAGE]) for i in range(0, len(live), PAGE))
            return sum(a != b for page in pages if page[0] != page[1] for a, b in zip(*page))
    raise AssertionError(f"{library} is not mapped")


class Redis:
    """A stock server on a Unix socket, with nothing saved."""

    def __init__(self, directory):
        self.socket = str(directory / "redis.sock")
        self.command = [
            "redis-server",
            "--port",
            "0",
            "--unixsocket",
            self.socket,
            "--save",
            "",
            "--dir",
            directory,
        ]

    def ask(self, *words):
        return subprocess.run(
            ["redis-cli", "-s", self.socket, *words], capture_output=True, text=True
        ).stdout

    def await_ready(self):
        wait_until(lambda: "PONG" in self.ask("ping"))

    def start(self):
        server = spawn(self.command, stdout=subprocess.DEVNULL)
        self.await_ready()
        return server

    def benchmark(self, requests, tests="set,lpush,hset"):
        command = [
            "redis-benchmark",
            "-s",
            self.socket,
            "-q",
            "-r",
            "1000000",
            "-n",
            str(requests),
            "-t",
            tests,
        ]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True, timeout=PATIENCE)


def own_copy(directory, program="crowd"):
    """The workload under a name that no other process has, so that a filter takes only ours."""
    return Path(shutil.copy(WORKLOADS / program, directory / f"w{os.urandom(5).hex()}"))


def ctl(pid, *words):
    result = nmtrace("ctl", pid, *words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def statistics(tracer):
    return json.loads(ctl(tracer.process.pid, "statistics", "--format", "json"))


def report(path, *options):
    result = nmtrace("report", path, "--format", "json", *options)
    assert result.returncode == 0, result.stderr
    return parse(result.stdout)


def gcore(pid, directory):
    subprocess.run(["gcore", "-o", directory / "core", str(pid)], capture_output=True, check=True)
    return directory / f"core.{pid}"
