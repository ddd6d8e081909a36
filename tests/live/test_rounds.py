"""Tracers that end at random moments, on the targets most likely to suffer. `make soak` runs 1,000."""

import os
import random
import signal
import subprocess
import time

import pytest
from harness import (
    ALLOCATORS,
    NMTRACE,
    PATIENCE,
    Target,
    patched_bytes,
    spawn,
    wait_until,
    workload,
)

ROUNDS = int(os.environ.get("NMT_TEST_ROUNDS", 48))
SEED = os.environ.get("NMT_TEST_SEED", "1")
TARGETS = {
    "signal_stacks": workload("restless", "signal_stacks"),
    "coroutines": workload("restless", "coroutines", allocator="tcmalloc"),
    "exceptions": workload("restless", "exceptions", allocator="jemalloc"),
    "forks": workload("restless", "forks"),
    "libraries": workload("restless", "libraries", ALLOCATORS["mimalloc"]),
    "copied_text": workload("restless", "copied_text", allocator="jemalloc"),
}
SAMPLED = ["--level=sampled", "--max-overhead=20"]
OPTIONS = [[], [], ["--follow"], ["--mappings=libc"], ["--returns=instructions"], SAMPLED]
OPTIONS += [["--mappings=libc", "--returns=instructions"], [*SAMPLED, "--returns=instructions"]]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def assert_unharmed(target, pid, batches):
    assert pid != target.pid or target.process.poll() is None
    [done] = target.advance("paused")
    assert done > batches
    # What SIGKILL interrupts, the guard finishes.
    for library in ("libc.so", "libjemalloc", "libtcmalloc"):
        if library in open(f"/proc/{pid}/maps").read():
            wait_until(lambda: patched_bytes(pid, library) == 0, seconds=10)
    target.process.stdin.write(b"\n")
    return done


def attach_round(chance, target, options):
    tracer = spawn([NMTRACE, "attach", target.pid, *options], **QUIET)
    # A few are ended while they start, and most while probes go in or are live.
    if chance.random() < 0.85:
        wait_until(lambda: patched_bytes(target.pid) or tracer.poll() is not None)
    time.sleep(chance.uniform(0, chance.choice([0.02, 0.3])))
    endings = chance.choice([["INT"], ["TERM"], ["KILL"], ["INT", "KILL"], ["STOP", "KILL"]])
    print(options, endings)
    for name in endings:
        tracer.send_signal(signal.Signals["SIG" + name])
        time.sleep(chance.uniform(0, 0.08))
    assert -tracer.wait(PATIENCE) in (0, signal.SIGINT, signal.SIGTERM, signal.SIGKILL)


def run_round(chance, command, options):
    """The command outlives its tracer, so its last line stands for its exit status."""
    launched = Target([NMTRACE, "run", *options, "--", *command], stderr=subprocess.PIPE)
    pid = int(next(line for line in launched.process.stderr if b"tracing" in line).split()[2])
    print("run", options)
    launched.process.stdin.write(b"\n")
    time.sleep(chance.uniform(0, 0.3))
    launched.process.kill()
    launched.process.wait(PATIENCE)
    assert_unharmed(launched, pid, 0)
    launched.process.stdin.close()
    assert launched.process.stdout.read() == b"done\n"


@pytest.mark.parametrize("name", TARGETS)
def test_rounds(name):
    chance = random.Random(SEED + name)
    target = Target(TARGETS[name])
    target.process.stdin.write(b"\n")
    batches = 0
    for _ in range(-(-ROUNDS // len(TARGETS))):
        options = chance.choice(OPTIONS)
        # Without the kernel's hooks, a copy is noticed only while libc's probes are in.
        if name == "copied_text" and {"--mappings=libc", *SAMPLED} & set(options):
            options = []
        if chance.random() < 0.2:
            run_round(chance, TARGETS[name], options)
        else:
            attach_round(chance, target, options)
            batches = assert_unharmed(target, target.pid, batches)
    assert target.finish() == 0
