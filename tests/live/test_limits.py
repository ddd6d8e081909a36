"""Running out of ring, sites, blocks or overhead."""

import shutil
import time

import pytest
from harness import (
    PAGE,
    WORKLOADS,
    Launched,
    Target,
    attach,
    functions,
    nmtrace,
    open_files,
    patched_bytes,
    run,
    wait_until,
    workload,
)


def test_call_paths_past_the_site_limit():
    tables = run(workload("stacks", "paths", 16384, 14), "--max-sites", 100)
    sites = [site for site in tables["sites"] if site["kind"] == "malloc"]
    [overflow] = [site for site in sites if site["stack_end"] == "site_limit"]
    assert (
        sum(site["malloc"]["bytes"] for site in sites)
        == tables.category("stacks", "committed")
        == 131072
    )
    assert len(sites) <= 101 and overflow["malloc"]["count"] >= 16384 - 100
    assert tables.warns("--max-sites") and tables["exact"]


def test_every_call_path_is_its_own_site():
    tables = run(workload("stacks", "paths", 16384, 14), "--ring-size=128M")
    assert [site["malloc"]["bytes"] for site in tables.sites("paths")] == [8] * 16384


def plugins(directory, count, afterwards):
    for i in range(count):
        shutil.copy(WORKLOADS / "plugin-one.so", directory / f"{i}.so")
    return workload("code_churn", "plugins", directory, count, afterwards)


def test_unloaded_modules_give_up_their_files_and_keep_their_names(tmp_path):
    target = Target(plugins(tmp_path, 200, "close"))
    tracer = attach(target.pid)
    target.advance("loaded")
    tracer.catch_up()
    held = [path for path in open_files(tracer.process.pid).values() if str(tmp_path) in path]
    shutil.rmtree(tmp_path)
    sites = tracer.stop().sites("plugin_one_keeps")
    assert len(held) <= 16
    assert sorted(site["category"] for site in sites) == sorted(f"{i}.so" for i in range(200))
    for site in sites:
        assert functions(site)[:3] == ["plugin_one_keeps", "plugin_run", "plugins"]
        assert site["frames"][0]["line"] == 12 and site["malloc"]["bytes"] == 20


@pytest.mark.parametrize("limit, has_malloc", [(64, False), (120, True)])
def test_too_few_descriptors_are_named_as_the_cause(tmp_path, limit, has_malloc):
    inherited = ["bash", "-c", 'exec "$@" 60<&0 61<&0 62<&0 63<&0', "-"]
    prefix = ["prlimit", f"--nofile={limit}", *inherited]
    tables = run(plugins(tmp_path, 100, "keep"), prefix=prefix)
    assert tables.warns(f"too many open files (ulimit -n is {limit})") and not tables["exact"]
    assert not tables.warns("was replaced") and not tables.warns("no malloc was found")
    assert len(tables["warnings"]) < 20 and bool(tables.sites("plugin_run")) == has_malloc
    assert tables["malloc_measured"] == has_malloc
    if has_malloc:  # and descriptors were left for reading /proc
        assert tables["total"]["resident"] > 200 * PAGE


def test_too_few_descriptors_to_start():
    result = nmtrace("run", "--", "true", prefix=["prlimit", "--nofile=40"])
    assert result.returncode == 125 and "open files, and ulimit -n is 40" in result.stderr


def test_blocks_past_the_limit():
    tables = run(workload("heap", "blocks", 5000), "--max-blocks", 1000)
    [row] = [row for row in tables["categories"] if row["name"] == "Past Block Limit"]
    assert tables["total"]["malloc"]["count"] == 1000
    assert (row["malloc"]["allocations"], row["malloc"]["allocated_bytes"]) == (4000, 32000)
    assert tables.warns("--max-blocks") and not tables["exact"]


def test_stopped_tracer_counts_what_it_lost():
    target = Target(workload("heap", "pairs", 1000000))
    tracer = attach(target.pid)
    with tracer.suspended():
        target.advance()
    tables = tracer.stop()
    received = 2 * tables["total"]["malloc"]["allocations"]
    assert not tables["exact"] and tables.warns("events were lost")
    assert abs(tables["lost"]["events"] + received - 2000000) <= 2


def test_stacks_degrade_before_totals():
    target = Target(workload("heap", "blocks", 10000))
    tracer = attach(target.pid, "--ring-size=4M")
    with tracer.suspended():
        target.advance()
    tables = tracer.stop()
    assert tables["lost"]["events"] == 0 and 0 < tables["lost"]["stacks"] < 10000
    assert tables.live("blocks") == (80000, 10000) and tables.category("heap", "committed") == 80000
    assert tables["exact"] and tables.warns("lost their stack")


def test_exit_is_seen_although_the_ring_is_full():
    target = Target(workload("maps", "unmap_race"))
    tracer = attach(target.pid, "--ring-size=64K")
    with tracer.suspended():
        assert target.finish() == 0
    [tables] = tracer.processes()
    assert tables["exited"] and not tables["exact"]


def test_over_budget_drops_to_pages():
    target = Target(workload("growth", "leaky", 4, 50, 2))
    tracer = attach(target.pid, "--max-overhead", "5")
    target.process.stdin.write(b"\n")
    tracer.await_line("dropped to level pages")
    wait_until(lambda: patched_bytes(target.pid) == 0)
    assert target.process.stdout.readline() == b"done\n"
    tables = tracer.stop()
    assert tables.live("fill_once")[1] == 1 and tables.live("leak")[1] > 0
    assert tables.total("leak", "resident", "fault") > 0
    assert tables.warns("--max-overhead 5%") and not tables["exact"]


def test_within_budget_stays_at_its_level():
    tracer = Launched(workload("heap", "blocks", 100), "--max-overhead", "5")
    tracer.advance()
    time.sleep(1.2)
    tracer.process.stdin.close()
    [tables] = tracer.processes()
    assert tables["exact"] and tables["warnings"] == []


def test_overhead_is_warned_of_once():
    tables = run(workload("growth", "leaky", 2, 50, 0))
    assert len([warning for warning in tables["warnings"] if "overhead" in warning]) == 1
    assert tables["exact"]
