"""libnmtrace as a shared library, used by programs that are compiled against it."""

import errno
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import (
    PATIENCE,
    ROOT,
    WORKLOADS,
    Target,
    attach,
    gcore,
    inspect,
    kilobytes,
    nmtrace,
    parse,
    patched_bytes,
    read_line,
    spawn,
    wait_until,
    workload,
)

RESIDENCY, THREAD_STACKS, SITES, ALL, MALLOC, OLD = 1, 2, 4, 15, 1 << 16, 1 << 17
HEADER = ROOT / "include/nmtrace/nmtrace.h"
RELEASED_HEADER = ROOT / "tests/fixtures/api-1/nmtrace/nmtrace.h"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def compile_with_pkg_config(tmp_path_factory):
    directory = tmp_path_factory.mktemp("api")
    text = (ROOT / "user/api/nmtrace.pc.in").read_text()
    for name, value in {"PREFIX": ROOT, "LIBDIR": ROOT / "build", "VERSION": 1}.items():
        text = text.replace(f"@{name}@", str(value))
    (directory / "nmtrace.pc").write_text(text)
    flags = output("pkg-config", "--cflags", "--libs", directory / "nmtrace.pc").split()

    def build(source, *options):
        program = directory / source.stem
        output("cc", *STRICT, *options, source, *flags, f"-Wl,-rpath,{ROOT}/build", "-o", program)
        return program

    return build


@pytest.fixture(scope="module")
def client_program(compile_with_pkg_config):
    return compile_with_pkg_config(ROOT / "tests/live/api_client.c", "-fsanitize=address")


class Client:
    def __init__(self, *command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = spawn(command, **pipes)
        code, self.message = read_line(self.process.stdout).split(" ", 1)
        self.code = int(code)

    def ask(self, *words):
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        return json.loads(read_line(self.process.stdout))

    def finish(self):
        """It has leaked nothing, and the library has printed nothing."""
        assert self.process.communicate(timeout=PATIENCE) == (b"", b"")
        assert self.process.returncode == 0


@pytest.mark.unprivileged
def test_the_library_exports_its_header_and_nothing_else():
    declared = set(re.findall(r"\b(nmtrace_\w+)\(", HEADER.read_text()))
    symbols = output("nm", "-D", "--defined-only", "-j", ROOT / "build/libnmtrace.so").split()
    released = set(re.findall(r"\b(nmtrace_\w+)\(", RELEASED_HEADER.read_text()))
    versioned = {f"{name}@@NMTRACE_{1 if name in released else 2}" for name in declared}
    assert released <= declared and set(symbols) == {"NMTRACE_1", "NMTRACE_2"} | versioned
    assert "[libnmtrace.so.1]" in output("readelf", "-d", ROOT / "build/libnmtrace.so")


@pytest.mark.unprivileged
@pytest.mark.parametrize("language", [["c", "-std=c99"], ["c++", "-std=c++11"]])
def test_the_header_stands_alone(language):
    source = (
        f'#include "{HEADER}"\nsize_t f(void) {{ NMTRACE_INIT(nmtrace_view, v); return v.size; }}'
    )
    assert output("cc", "-fsyntax-only", *STRICT, "-x", *language, "-", input=source) == ""


def test_the_example(compile_with_pkg_config):
    target = Target(workload("stacks", "two_callers"))
    command = [compile_with_pkg_config(ROOT / "docs/example.c"), target.pid]
    example = spawn(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert read_line(example.stderr) == "tracing\n"
    target.advance()
    printed = example.communicate(timeout=PATIENCE)[0].decode()
    assert example.returncode == 0
    assert printed.startswith("malloc: 300 bytes in 2 blocks\nthreads: 1, ")
    assert re.search(r"\+200 bytes from\n +\w+ wrapper\n +\w+ second_caller\n", printed)


def test_a_program_compiled_against_the_first_header(compile_with_pkg_config, tmp_path):
    source = shutil.copy(ROOT / "tests/live/api_client.c", tmp_path / "released_client.c")
    program = compile_with_pkg_config(
        source, "-fsanitize=address", "-I", RELEASED_HEADER.parents[1]
    )
    target = Target(workload("stacks", "two_callers"))
    client = Client(program, target.pid)
    assert client.ask("baseline") == 0
    target.advance()
    for view in client.ask("query", 0, ALL), client.ask("diff", 0, ALL):
        assert view["exact"] and view["total"]["bytes"] == 300
        assert view["sites"][0]["stack"].startswith("wrapper second_caller ")
    client.finish()


@pytest.mark.parametrize("mode", ["inspect", "peek", "attach", "core"])
def test_a_census(compile_with_pkg_config, tmp_path, mode):
    program = compile_with_pkg_config(ROOT / "tests/live/api_census.c", "-fsanitize=address")
    target = Target(workload("service", "old_leak", 3000, 1000))
    target.advance()
    [heap] = inspect(target.pid)["heap"]["allocators"]
    operand = gcore(target.pid, tmp_path) if mode == "core" else target.pid
    rows = [line.split("\t") for line in output(program, mode, str(operand)).splitlines()]
    assert rows[:2] == [["present", "1", "1"], ["glibc", "read", str(heap["in_use"])]]
    assert [row[:3] for row in rows[2:4]] == [
        ["Login", "lost", "3000"],
        ["Route", "routes → vector buffer", "1000"],
    ]
    assert rows[-1][:3] == ["lost", "Login", str(3000 * 1016)]
    assert any(row[3] for row in rows[2:]) == (mode == "peek")


def test_a_query_and_its_mask(client_program, tmp_path):
    target = Target(workload("maps", "idle_threads"))
    (tmp_path / "rules").write_text("[Idle]\nfunction = idle\n")
    client = Client(client_program, target.pid, tmp_path / "rules")
    target.advance()
    view = client.ask("query", 0, ALL)
    assert view["exact"] and view["threads"] == 201
    assert 200 * 20 * 1024 < view["stacks"] < view["total"]["resident"]
    assert view["total"]["resident"] == kilobytes(target.pid, "smaps_rollup", "Rss")
    assert view["total"]["reserved"] == kilobytes(target.pid, "status", "VmSize")
    assert view["categories"]["Idle"]["bytes"] == 200 * 100
    assert view["total"]["bytes"] == sum(site["usage"]["bytes"] for site in view["sites"])

    for mask in (0, RESIDENCY, THREAD_STACKS, SITES):
        part = client.ask("query", target.pid, mask)
        assert part["present"] == mask | MALLOC
        assert part["total"] == {**view["total"], **({} if mask == RESIDENCY else {"resident": 0})}
        assert part["threads"] == (201 if mask == THREAD_STACKS else 0)
        assert bool(part["sites"]) == (mask == SITES)
    assert client.ask("query", 0, 1 << 12) == -errno.EINVAL
    assert client.ask("query", os.getpid(), 0) == -errno.ESRCH

    assert client.ask("save", tmp_path / "s.nmt") == 0
    (tables,) = parse(nmtrace("report", tmp_path / "s.nmt", "--format=json").stdout)
    assert tables["total"]["malloc"]["bytes"] == view["total"]["bytes"]
    client.finish()
    assert patched_bytes(target.pid) == 0


def test_a_baseline_and_a_target_that_exits(client_program):
    target = Target(workload("growth", "before_attach"))
    client = Client(client_program, target.pid)
    target.advance("filled")
    assert client.ask("diff", 0, ALL) == -errno.ENOENT
    assert client.ask("baseline") == 0
    target.advance()
    changes = client.ask("diff", 0, SITES)
    assert changes["present"] == SITES | MALLOC | OLD
    assert changes["total"]["bytes"] - changes["old_total"]["bytes"] == 2**20 - 4096
    assert changes["sites"][0]["stack"].startswith("after_attach before_attach ")

    assert target.finish() == 0
    wait_until(lambda: client.ask("query", 0, 0)["exited"])
    assert client.ask("query", 0, ALL)["total"]["bytes"] == 65 * 2**20
    client.finish()


def test_queries_from_several_threads_lose_no_event(client_program):
    target = Target(workload("heap", "pairs", 200000))
    client = Client(client_program, target.pid)
    target.process.stdin.write(b"\n")
    assert client.ask("crowd") == 0
    assert read_line(target.process.stdout) == "done\n"
    view = client.ask("query", 0, 0)
    assert (view["exact"], view["total"]["allocations"], view["total"]["bytes"]) == (1, 200000, 0)
    client.finish()


def test_a_filtered_system(client_program, tmp_path):
    name = f"api{os.getpid()}"
    target = Target([shutil.copy(WORKLOADS / "heap", tmp_path / name), "thousand"])
    client = Client(client_program, name)
    wait_until(lambda: patched_bytes(target.pid))
    assert client.ask("baseline") == 0
    target.advance()
    assert client.ask("diff", target.pid, ALL)["total"]["bytes"] == 1000
    assert client.ask("query", 0, 0) == -errno.EINVAL
    client.finish()


def test_no_privilege_is_an_error_and_silent(client_program):
    target = Target(workload("heap", "thousand"))
    client = Client("setpriv", "--bounding-set=-all", client_program, target.pid)
    assert client.code == -errno.EPERM and "root" in client.message
    client.finish()


@pytest.fixture(scope="module")
def host_program(compile_with_pkg_config):
    return compile_with_pkg_config(ROOT / "tests/live/api_host.c")


def answer(host):
    host.process.stdin.write(b"\n")
    return read_line(host.process.stdout).strip()


def test_children_of_the_host_are_traced(host_program, tmp_path):
    sleeper = shutil.copy("/bin/sleep", tmp_path / f"s{os.urandom(5).hex()}")
    host = Target([host_program, sleeper.name, sleeper, 600])
    assert (answer(host), answer(host), host.finish()) == ("0", "0", 0)


def test_host_that_ignores_sigchld_gets_the_same_probes_as_the_command(host_program):
    first, second = (Target(workload("heap", "thousand")) for _ in range(2))
    attach(first.pid)
    assert answer(Target([host_program, second.pid])) == "0"
    assert patched_bytes(second.pid) == patched_bytes(first.pid)


@pytest.mark.parametrize("threads", range(10))
def test_host_at_its_thread_limit(host_program, threads):
    """Root is spared RLIMIT_NPROC, so here each stack takes a share of a limited address space."""
    gibibyte = 1 << 30
    limits = [f"--stack={8 * gibibyte}", f"--as={(8 * threads + 4) * gibibyte}"]
    target = Target(workload("heap", "thousand"))
    host = Target(["prlimit", *limits, host_program, target.pid])
    attached, queried = answer(host), answer(host)
    # One of its threads may end before the last begins, and it does without the cgroups' one.
    if threads == 9 or (threads >= 7 and attached == "0"):
        assert (attached, queried) == ("0", "0")
    else:
        assert attached.startswith(f"{-errno.EAGAIN} cannot start a thread")
    assert host.finish() == 0 and patched_bytes(target.pid) == 0
