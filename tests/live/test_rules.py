"""Categories, by the user's rules and the built-in ones."""

import pytest
from harness import MIB, run, workload


@pytest.fixture
def rules(tmp_path):
    def write(text):
        (tmp_path / "rules").write_text(text)
        return f"--rules={tmp_path / 'rules'}"

    return write


def malloc_bytes(tables):
    return {
        row["name"]: row["malloc"]["bytes"]
        for row in tables["categories"]
        if row["malloc"]["bytes"]
    }


def test_owner_is_the_first_module_above_the_wrappers():
    tables = run(workload("heap", "categories"))
    assert malloc_bytes(tables)["heap"] == 1000 + 27 + 3000 + 500
    assert {site["origin"] for site in tables["sites"] if site["category"] == "heap"} == {"module"}
    assert {site["origin"] for site in tables["sites"] if site["category"] == "Thread"} == {
        "builtin"
    }


def test_innermost_frame_then_thread(rules):
    option = rules(
        "[Scenario]\nfunction = categories\n[Cache]\nfunction = cache_*\n[Evictor]\nthread = evict-*\n"
    )
    tables = run(workload("heap", "categories"), option)
    sizes = malloc_bytes(tables)
    assert (sizes["Cache"], sizes["Evictor"]) == (1500, 3000) and sizes["Scenario"] >= 27
    assert {site["origin"] for site in tables.sites("cache_insert")} == {"rule"}
    assert {site["category"] for site in tables.sites("cache_insert", "mmap")} == {"Allocator"}


def test_patterns_that_match_nothing_are_named(rules, tmp_path):
    option = rules(
        "[Cache]\r\nfunction = cache_*; cahce_*\r\n\r\nthread = evict-*\r\n"
        "[Shadowed]\r\nfunction = cache_insert\r\nmodule = libnone.so\r\nmapping = stack\r\n"
        "[.wrappers]\r\nfunction = strdup; no_wrapper\r\n"
    )
    warnings = run(workload("heap", "categories"), option)["warnings"]
    assert [w.split(" matched nothing")[0] for w in warnings if "matched nothing" in w] == [
        f"{tmp_path}/rules:2: 'function = cahce_*'",
        f"{tmp_path}/rules:7: 'module = libnone.so'",
        f"{tmp_path}/rules:10: 'function = no_wrapper'",
    ]


def test_many_patterns_that_match_nothing_are_counted(rules):
    option = rules("[None]\n" + "".join(f"function = absent_{i}\n" for i in range(25)))
    tables = run(workload("heap", "categories"), option)
    assert tables.warns("absent_9'") and not tables.warns("absent_10")
    assert tables.warns("15 more of its patterns") and tables["exact"]


def test_one_stack_under_two_categories_is_two_sites(rules):
    tables = run(
        workload("heap", "named_threads"), rules("[Odd]\nthread = odd\n[Even]\nthread = even\n")
    )
    odd, even = sorted(tables.sites("under_name"), key=lambda site: site["malloc"]["bytes"])
    assert (odd["category"], even["category"]) == ("Odd", "Even") and odd["frames"] == even[
        "frames"
    ]


@pytest.mark.parametrize(
    "program, option",
    [
        ("interrupted", "--level=detail"),
        ("interrupted", "--level=summary"),
        ("interrupted-fp", "--unwind=fp"),
    ],
)
@pytest.mark.parametrize("text", ["", "[Outer]\nfunction = interrupt\n"], ids=["built-in", "user"])
def test_interrupted_code_does_not_decide_for_a_signal_handler(rules, program, option, text):
    tables = run(workload(program, "interrupt"), option, rules(text))
    assert malloc_bytes(tables) == {program: 1234}
    assert tables.category(program, "reserved") == MIB + 1234
    assert bool(tables.sites("sqlite3Malloc")) == (option != "--level=summary")


def test_rule_on_an_inlined_function(rules):
    assert malloc_bytes(
        run(workload("stacks", "inlined"), rules("[Helper]\nfunction = inlined_helper\n"))
    ) == {"Helper": 55}


def test_rule_on_a_cpp_namespace(rules):
    tables = run(
        workload("objects", "containers"), rules("[Shop]\nfunction = shop::Catalog::add\n")
    )
    assert malloc_bytes(tables)["Shop"] == tables.live("shop::Catalog::add(int)")[0] > 100000


def test_rule_on_a_mapped_path(rules, tmp_path):
    tables = run(
        workload("maps", "against_rss", tmp_path / "data"), rules(f"[Index]\npath = {tmp_path}/*\n")
    )
    assert tables.category("Index", "reserved") == 256 * MIB


@pytest.mark.parametrize("text", ["", "[Cache]\nfunction = cache_*\n[Evictor]\nthread = evict-*\n"])
def test_summary_has_the_categories_of_detail(rules, text):
    detail, summary = (
        run(workload("heap", "categories"), rules(text), "--level", level)
        for level in ("detail", "summary")
    )
    assert {r["name"]: r["malloc"] for r in summary["categories"]} == {
        r["name"]: r["malloc"] for r in detail["categories"]
    }
    assert summary["total"]["malloc"] == detail["total"]["malloc"] and summary["sites"] == []
