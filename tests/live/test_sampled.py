"""Level sampled, in each command that traces."""

import gzip
import urllib.request

from gos import of_unknown_release
from harness import *

SAMPLED = ("--level", "sampled", "--max-overhead", "5")
LEAK = ("leak_under_churn", MIB)


def running(command):
    target = Target(command)
    target.advance("running")
    return target


def inferred(tables, function):
    sites = [site for site in tables["sites"] if site["function"] == function]
    return sum((site.get("inferred") or {}).get("bytes") or 0 for site in sites)


def await_named(pid, function="forget_request", least=20 * MIB):
    def is_named():
        processes = parse(ctl(pid, "detail", "--format=json"))
        time.sleep(0.2)
        return any(inferred(tables, function) > least for tables in processes)

    wait_until(is_named)


@pytest.mark.parametrize("options", [(), ("--uprobes=perf",), ("--returns=instructions",)])
def test_bursts_name_the_leak_and_leave_no_probe(options):
    target = running(workload("staged", *LEAK))
    tracer = attach(target.pid, *SAMPLED, *options)
    await_named(target.pid)
    tables = tracer.stop()
    assert not tables["exact"] and not tables["malloc_measured"]
    assert tables["total"]["malloc"]["bytes"] == 0 and not tables["sampling"]["continuous"]
    assert inferred(tables, "forget_request") > 10 * inferred(tables, "serve_request")
    assert patched_bytes(target.pid) == 0 and target.process.poll() is None


@pytest.mark.every_kernel
def test_old_blocks_get_the_site_of_new_ones():
    target = running(workload("staged", "old_leak", 5000, 0, 1))
    # Placing probes is charged by the clock, so a busy emulator earns a burst very slowly.
    budget = 100 if os.environ.get("NMTRACE_GUEST") else 25
    tracer = attach(target.pid, "--level=sampled", f"--max-overhead={budget}")
    await_named(target.pid, "login", 4 * MIB)
    tracer.stop()
    assert patched_bytes(target.pid) == 0


def test_a_quiet_process_keeps_its_probes_and_is_measured():
    target = Target(workload("staged", "old_leak", 300, 0, 0))
    tracer = Tracer("explain", target.pid, "-d", "1h", "--max-overhead=50")
    wait_until(lambda: parse(ctl(target.pid, "summary", "--format=json"))[0]["sampling"]["bursts"])
    target.advance("running")
    tracer.process.send_signal(signal.SIGINT)
    assert tracer.process.wait(PATIENCE) == 0
    answer = json.load(tracer.report)
    assert answer["processes"][0]["sampling"]["continuous"]
    assert [answer["causes"][0][name] for name in ("function", "basis")] == ["login", "measured"]


def test_run_and_its_recording(tmp_path):
    tracer = Launched(workload("staged", *LEAK), *SAMPLED, "--record", tmp_path / "a.nmtr")
    tracer.advance("running")
    await_named(tracer.pid)
    os.kill(tracer.pid, signal.SIGKILL)
    assert inferred(tracer.processes(128 + signal.SIGKILL)[0], "forget_request") > 20 * MIB
    assert nmtrace("explain", tmp_path / "a.nmtr").stdout.startswith("Leak: forget_request")


def test_metrics_and_heap_profile():
    target = running(workload("staged", *LEAK))
    tracer = attach(target.pid, *SAMPLED, "--listen", "127.0.0.1:0")
    await_named(target.pid)
    address = re.search(r"http://127.0.0.1:\d+", tracer.said)[0]
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    metrics = fetch(address + "/metrics").read().decode()
    cause = re.search(r'cause_resident_bytes{.*function="forget_request",basis=.*} (\d+)', metrics)
    assert int(cause[1]) > 20 * MIB
    profile = gzip.decompress(fetch(address + "/debug/pprof/heap").read())
    assert b"forget_request" in profile and b"Lost, site inferred" in profile


def test_a_system_shares_one_budget(tmp_path):
    program = own_copy(tmp_path, "staged")
    targets = [running([program, "many_callers"]) for _ in range(3)]
    tracer = Tracer("system", "--comm", program.name, *SAMPLED)
    for target in targets:
        await_named(target.pid, "log_event", 10 * MIB)
    tracer.process.send_signal(signal.SIGINT)
    assert tracer.process.wait(PATIENCE) == 0
    answer = json.load(tracer.report)
    assert {cause["function"] for cause in answer["causes"][:3]} == {"log_event"}
    spent = sum(process["sampling"]["cost"] for process in answer["processes"])
    assert spent < 0.05 * answer["duration"] + 0.1


def test_without_a_heap_to_read_it_falls_back_on_faults_and_says_so(tmp_path):
    target = Target([of_unknown_release(WORKLOADS / "leaky-go", tmp_path), 3, "pooled"])
    tracer = attach(target.pid, *SAMPLED)
    target.advance()
    tables = tracer.stop()
    assert tables.warns("falls back on page faults")
    assert inferred(tables, "main.leak") > MIB


def test_mapping_calls_that_would_take_the_budget_are_given_up():
    script = "import mmap; print('ready', flush=True)\nwhile True: mmap.mmap(-1, 4096).close()"
    target = Target(["/usr/bin/python3", "-c", script])
    tracer = attach(target.pid, "--level=sampled", "--mappings=libc")
    tracer.await_line("mapping calls took most of the budget")
    assert tracer.stop().warns("new mappings have no call sites")
