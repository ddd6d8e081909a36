"""Trouble with a known cause, which must be the first that `explain` gives."""

from staging import *


def test_old_leak_that_has_stopped(explain):
    answer = explain(stage("staged", "old_leak", 310000, 100000, 0))
    answer.first_is(kind="lost", type="Session", bytes=about(300 * MIB), function=None)
    assert answer.causes[1]["type"] == "Route" and answer.causes[1]["holder"].startswith("routes")


@quick
def test_old_leak_that_trickles(explain):
    answer = explain(stage("staged", "old_leak", 310000, 100000, 100))
    answer.first_is(kind="lost", type="Session", bytes=about(300 * MIB), basis="inferred")
    answer.first_is(function="login", line=line_of("login"))


def test_tables_outweigh_what_is_lost(explain):
    target = Target(workload("service", "serve", 600000, "asleep"))
    target.advance("filled")
    causes = explain(target.pid).causes
    assert [cause["holder"].split()[0] for cause in causes[:2]] == ["sessions", "audits"]
    assert sum(c["bytes"] for c in causes if c["kind"] == "lost") == about(21e6)


@quick
def test_one_function_with_forty_callers(explain):
    answer = explain(stage("staged", "many_callers"))
    answer.first_is(kind="lost", function="log_event", line=line_of("log_event"), growing=True)
    assert answer.first["growth"] / sum(c["growth"] for c in answer.causes) == about(0.93, 0.03)


def test_containers_that_double(explain):
    causes = explain(stage("store")).causes
    assert [cause["function"] for cause in causes[:2]] in (
        ["store::Store::audit", "store::Store::mark_seen"],
        ["store::Store::mark_seen", "store::Store::audit"],
    )
    assert causes[0]["growing"]


@quick
def test_pool_that_replaces_its_blocks(explain):
    answer = explain(stage("staged", "replacing_pool"))
    answer.is_healthy()
    answer.first_is(kind="held", function="refresh_entry", bytes=about(120e6))


def test_threads_that_nobody_joins(explain):
    answer = explain(stage("staged", "unjoined"))
    answer.first_is(kind="threads", function="start_job", line=line_of("start_job"), growing=True)
    assert "Join" in answer.first["advice"]


def test_huge_pages_that_refill_freed_memory(explain):
    tuned = {**os.environ, "MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0"}
    answer = explain(stage("staged", "huge_refill", allocator="jemalloc", env=tuned))
    answer.first_is(kind="retention", type="jemalloc", bytes=about(192 * MIB))
    assert "huge pages" in answer.first["advice"] and "decay_ms" not in answer.first["advice"]


def test_mappings_that_are_never_unmapped(explain):
    answer = explain(stage("staged", "unmapped_never"))
    answer.first_is(kind="mapping", function="map_buffer", growth=about(2.5 * MIB))
    assert answer.first["bytes"] == about(answer.process["total"]["resident"])


def test_leak_on_an_error_path(explain):
    answer = explain(stage("staged", "error_path"))
    answer.first_is(kind="lost", function="handle_request", line=line_of("handle_request"))


def everywhere_and_again(test):
    test = pytest.mark.parametrize("allocator", ALLOCATORS)(test)
    return pytest.mark.parametrize("turn", range(ROUNDS))(test)


@everywhere_and_again
def test_mebibyte_a_second_under_churn(explain, allocator, turn):
    answer = explain(stage("staged", "leak_under_churn", MIB, allocator=allocator))
    answer.first_is(kind="lost", function="forget_request", growing=True, growth=about(MIB, 0.1))


@everywhere_and_again
def test_mebibyte_every_two_seconds_under_churn(explain, allocator, turn):
    answer = explain(stage("staged", "leak_under_churn", MIB // 2, MIB, allocator=allocator))
    answer.first_is(kind="lost", function="forget_upload", growing=True, growth=about(MIB / 2, 0.1))


@everywhere_and_again
def test_one_allocation_in_8000(explain, allocator, turn):
    pid = stage("staged", "rare_leak", 8000, allocator=allocator)
    began, before = time.monotonic(), kilobytes(pid, "smaps_rollup", "Rss")
    answer = explain(pid)
    growth = (kilobytes(pid, "smaps_rollup", "Rss") - before) / (time.monotonic() - began)
    answer.first_is(kind="lost", function="forget_request", growing=True, growth=about(growth, 0.1))
