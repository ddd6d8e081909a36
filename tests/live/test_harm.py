"""The target ends as it would have, whatever it does and however the tracer ends."""

import os
import random
import re
import signal
import subprocess
import time

import pytest
from harness import (
    EFFORT,
    MIB,
    NMTRACE,
    PATIENCE,
    Target,
    attach,
    attached,
    nmtrace,
    open_files,
    patched_bytes,
    run,
    spawn,
    wait_until,
    workload,
)


@pytest.mark.parametrize("build", ["harm", "harm-interposed"])
def test_coroutines_that_switch_inside_a_wrapper(build):
    tables = run(workload(build, "coroutines"))
    assert tables.live("coroutine") == (6400, 200)
    assert sum(site["malloc"]["allocations"] for site in tables.sites("coroutine")) == 200
    assert tables.warns("does not know") == (build == "harm-interposed")


@pytest.mark.parametrize("mappings", ["kernel", "libc"])
def test_go_program(mappings):
    tables = run(workload("leaky-go", 1, "garbage"), "--mappings", mappings)
    assert tables.category("Go Heap", "resident") > MIB / 2
    assert (
        tables.category("Go Runtime" if mappings == "kernel" else "Unexplained", "reserved")
        > 1 << 26
    )


@pytest.mark.parametrize("returns", ["auto", "instructions"])
@pytest.mark.every_kernel
def test_seccomp_allowlist(returns):
    assert run(workload("harm", "sandboxed"), "--returns", returns).live("sandboxed") == (1000, 100)
    assert attached(workload("harm", "sandboxed"), "--returns", returns).live("sandboxed") == (
        1000,
        100,
    )


@pytest.mark.parametrize("uprobes", ["auto", "perf"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_probe_outlives_the_tracer(ending, uprobes):
    target = Target(workload("heap", "pairs", 1000))
    tracer = attach(target.pid, "--uprobes", uprobes)
    assert patched_bytes(target.pid) > 0
    tracer.process.send_signal(ending)
    tracer.process.wait(PATIENCE)
    assert patched_bytes(target.pid) == 0
    target.advance()
    assert target.finish() == 0


def test_tracers_ended_at_random_moments():
    chance = random.Random(3)
    target = Target(workload("harm", "checksum"))
    batches, _ = target.advance("batches")
    for _ in range(20 * EFFORT):
        tracer = spawn(
            [NMTRACE, "attach", target.pid], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        # Half of them are ended while they start, and half once probes are going in or live.
        if chance.random() < 0.5:
            wait_until(lambda: patched_bytes(target.pid))
        time.sleep(chance.uniform(0, 0.2))
        tracer.send_signal(chance.choice([signal.SIGINT, signal.SIGKILL]))
        assert tracer.wait(PATIENCE) in (0, -signal.SIGINT, -signal.SIGKILL)
        assert patched_bytes(target.pid) == 0
        target.advance("batches")
    later, wrong = target.advance("batches")
    assert later > batches and wrong == 0
    assert target.finish() == 0


@pytest.mark.every_kernel
def test_uprobe_multi_is_used_where_the_kernel_has_it():
    """Perf uprobes work too, but keep the breakpoints in the target for seconds longer."""
    tracer = attach(Target(workload("heap", "aligned")).pid)
    descriptors = open_files(tracer.process.pid).values()
    uses_perf = "anon_inode:[perf_event]" in descriptors
    assert uses_perf == ("perf uprobes serve" in nmtrace("doctor").stdout)
    # From 6.6 to 6.9 it depends on a fix that only some builds have.
    version = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
    assert uses_perf or version >= (6, 6)
    assert not uses_perf or version < (6, 10)


@pytest.mark.every_kernel
def test_no_probe_lands_on_the_system_call_of_a_mapping_function():
    script = """
import ctypes, mmap
input("ready\\n")
ctypes.CDLL(None).sbrk(4096)
memory = mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_DONTNEED), memory.resize(1 << 21), memory.close()
input("done\\n")
"""
    target = Target(["/usr/bin/python3", "-uc", script])
    tracer = attach(target.pid, "--mappings=libc", "--returns=instructions")
    target.advance()
    assert max(site["mmap"]["peak_committed"] for site in tracer.stop()["sites"]) >= MIB
