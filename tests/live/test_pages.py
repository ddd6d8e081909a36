"""Level pages."""

import pytest
from harness import MIB, Target, attach, attached, functions, patched_bytes, workload


@pytest.mark.every_kernel
def test_sources_of_resident_pages():
    target = Target(workload("growth", "page_sources"))
    tracer = attach(target.pid, "--level=pages")
    assert patched_bytes(target.pid) == 0
    target.advance()
    tables = tracer.stop()
    for function, size in {
        "touch_and_keep": 24,
        "touch_and_release": 0,
        "read_into": 8,
        "touch_huge": 32,
    }.items():
        assert tables.total(function, "resident", "fault") == pytest.approx(
            size * MIB, abs=MIB / 4
        ), function
    assert tables.total("populate", "resident") == 6 * MIB
    [site] = tables.sites("touch_and_keep", "fault")
    assert (
        functions(site)[0] == "touch_and_keep"
        and "main" in functions(site)
        and not site["truncated"]
    )
    assert (
        site["category"] == "growth"
        and site["samples"]
        and 0 < site["resident_error"] < site["resident"]
    )
    assert tables["total"]["resident"] == tables["reading"]["rss"]
    assert not tables["exact"] and tables["total"]["malloc"]["allocations"] == 0


def test_pages_from_before_the_attach_are_not_claimed():
    target = Target(workload("growth", "before_attach"))
    target.advance("filled")
    tracer = attach(target.pid, "--level=pages")
    target.advance()
    tables = tracer.stop()
    assert tables.total("after_attach", "resident", "fault") == pytest.approx(MIB, rel=0.05)
    assert tables.category("Before Attach", "resident") == pytest.approx(64 * MIB, rel=0.01)


@pytest.mark.parametrize(
    "command, function",
    [
        (workload("growth", "leaky", 6, 50, 0, "one size"), "leak"),
        (workload("growth", "leaky", 6, 50, 0, allocator="jemalloc"), "leak"),
        (workload("leaky-go", 6, "pooled"), "main.leak"),
    ],
    ids=["glibc", "jemalloc", "go"],
)
def test_leak_ranks_first_under_churn(command, function):
    top = attached(command, "--level=pages")["sites"][0]
    assert (top["kind"], functions(top)[0], top["trend"]) == ("fault", function, "growing")
    assert not top["truncated"]
    # One in 16 of its 1,536 pages is sampled, so a standard error is about a tenth of the whole.
    assert top["resident"] == pytest.approx(6 * MIB, rel=0.25)
    assert 0.1 * 6 * MIB < top["resident_error"] < 0.25 * 6 * MIB
