"""The report page of real traces, in a real browser, against the JSON of the same snapshot."""

import json
import os
import re
import shutil
import subprocess

import java
import pytest
from browser import FLAME_ROW, Browser
from harness import WORKLOADS, Target, Tracer, functions, nmtrace, parse, run, workload

MATCH_COLOUR = [0xF2, 0x66, 0xE0, 0xFF]


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium):
    yield chromium
    assert chromium.complaints() == []


def show(page, command, *arguments):
    """Opens the page of `report` or `diff`, with sizes in bytes."""
    path = arguments[0].with_suffix(".html")
    result = nmtrace(command, *arguments, "--format=html", "--scale=B", "--report-file", path)
    assert result.returncode == 0, result.stderr
    page.open(path)


def show_trace(page, directory, command, *options):
    run(command, "-o", directory / "s.nmt", *options)
    show(page, "report", directory / "s.nmt")
    return parse(nmtrace("report", directory / "s.nmt", "--format=json").stdout)


def number(text):
    return int(re.search(r"[-+]?[\d,]+", text)[0].replace(",", ""))


def numbers(rows, title):
    return [number(row[title]) for row in rows]


def test_totals_and_ledger_agree_with_json(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, workload("growth", "retention"))
    total = tables["total"]
    assert number(page.text("#total-malloc .exact")) == total["malloc"]["bytes"] > 0
    assert number(page.text("#flame [role=status] b")) == total["malloc"]["bytes"]
    assert page.text("h1 .badge") == "exact"
    causes = json.loads(nmtrace("report", *tmp_path.glob("*.nmt"), "--format=json").stdout)[
        "causes"
    ]
    shown = [f"{cause['text']} {cause['advice']}" for cause in causes]
    assert [item.text for item in page.all("#findings li")] == shown != []
    for column in ("resident", "committed", "reserved"):
        assert number(page.text(f"#total-{column} .exact")) == total[column]
        page.choose("flame", "Weigh by", column.title())
        assert number(page.text("#flame [role=status] b")) == total[column]
        page.choose("ledger", "Show", column.title())
        expected = {row["name"]: row[column] for row in tables["categories"]}
        shown = {row["Category"]: number(row[column.title()]) for row in page.rows("ledger")}
        assert shown == {**expected, "Total": total[column]}
        share = page.all(".bar .part")[0].rect["width"] / page.all(".bar")[0].rect["width"]
        assert share == pytest.approx(max(expected.values()) / total[column], abs=0.002)
    for grouping in ("module", "thread", "size"):
        page.choose("ledger", "By", grouping)
        *groups, whole = numbers(page.rows("ledger"), "Live malloc")
        assert sum(groups) == whole
    page.click("nav input")
    assert page.rows("ledger")[-1]["Live malloc"] == f"{total['malloc']['bytes'] / 2**20:.1f} MiB"


def test_flame_graph_zooms_and_searches(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, workload("stacks", "two_callers"))
    assert tables["total"]["malloc"]["bytes"] == 300
    depth = len(tables.sites("first_caller")[0]["frames"]) - 1
    assert page.frame(0.65, depth).startswith("second_caller\nLive malloc\n200 B")
    assert page.frame(0.68, depth).startswith("first_caller\nLive malloc\n100 B")

    page.search("flame", "FIRST_")
    assert page.text("#flame mark") == "100 B"
    assert page.pixel("flame", 0.9, depth * FLAME_ROW + 1) == MATCH_COLOUR
    assert page.pixel("flame", 0.5, depth * FLAME_ROW + 1) != MATCH_COLOUR

    page.frame(0.9, depth, click=True)
    assert page.text("#flame [role=status] b") == "100 B"
    assert page.frame(0.01, 1).startswith("wrapper\nLive malloc\n100 B")
    page.frame(0.5, 0, click=True)
    assert page.frame(0.5, 0).startswith("two_callers\n")
    page.click(".crumbs button", "all")
    page.click("#flame input[name=Inverted]")
    assert page.frame(0.5, 1).startswith("wrapper\nLive malloc\n300 B")
    page.click("#flame input[name='Categories first']")
    assert page.frame(0.5, 1).startswith("stacks\n")


def test_sites_sort_filter_and_open(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, workload("stacks", "varied"))
    sites = tables["sites"]
    counts = sorted(site["malloc"]["count"] for site in sites)
    page.click("#sites th button", "Live blocks")
    assert numbers(page.rows("sites"), "Live blocks") == counts[::-1][:15]
    page.click("#sites .pager button", "Next")
    assert numbers(page.rows("sites"), "Live blocks") == counts[::-1][15:30]
    page.click("#sites th button", "Live blocks")
    assert numbers(page.rows("sites"), "Live blocks") == counts[:15]

    page.click("#sites th button", "Live malloc")
    page.click("#sites tbody tr")
    largest = max(sites, key=lambda site: site["malloc"]["bytes"])
    shown = [frame.text for frame in page.all("#sites .stack b")]
    assert len(shown) == len(largest["frames"])
    assert all(name in (text, None) for text, name in zip(shown, functions(largest)))

    page.search("sites", "second_caller")
    page.choose("sites", "Kind", "malloc")
    assert sum(numbers(page.rows("sites"), "Live malloc")) == tables.live("second_caller")[0]
    page.search("sites", "no such function")
    assert page.text("#sites .pager") == "No sites match"


def test_a_category_leads_to_its_sites_and_the_map_to_its_regions(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, workload("growth", "fragmented"))
    page.click("#ledger tbody tr", "Thread")
    assert {row["Category"] for row in page.rows("sites")} == {"Thread"}
    page.choose("flame", "Weigh by", "Reserved")
    assert number(page.text("#flame [role=status] b")) == tables.category("Thread", "reserved")

    regions = tables["regions"]
    largest = sorted((region["resident"] for region in regions), reverse=True)
    assert numbers(page.rows("map"), "Resident") == largest[:15]
    region = max(regions, key=lambda region: region["committed"])
    before = sum(other["committed"] for other in regions[: regions.index(region)])
    middle = (before + region["committed"] / 2) / sum(other["committed"] for other in regions)
    page.point("map", middle, 30, click=True)
    start, end = re.findall(r"0x\w+", page.text("#map .details"))[:2]
    assert (int(start, 16), int(end, 16)) == (int(region["start"], 16), int(region["end"], 16))
    page.search("map", hex(int(end, 16) - 1))
    assert [row["Address"] for row in page.rows("map")] == [start]


def test_categories_over_time_and_timed_events(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, workload("growth", "leaky", 1, 0, 8), "--interval=100ms")
    page.choose("timeline", "Show", "Live malloc")
    assert page.text("#timeline .legend").startswith("growth")
    earlier, last = (page.point("timeline", x, 100).splitlines() for x in (0.07, 0.99))
    assert float(earlier[0].split()[1]) < float(last[0].split()[1])
    assert last[1:4] == ["Live malloc", f"{tables['total']['malloc']['bytes']:,} B", "growth"]
    assert number(earlier[2]) < number(last[2])
    assert page.pixel("timeline", 0.9, 150)[3] == 255 and page.pixel("timeline", 0.9, 2)[3] == 0

    page.choose("events", "Kind", "commit")
    page.click("#events th button", "Size")
    assert number(page.rows("events")[0]["Size"]) == 8 * 2**20 + 4096
    page.click("#events tbody tr")
    assert "fill_once" in page.text("#events .stack")


def test_diff(page, tmp_path):
    run(workload("stacks", "two_callers"), "-o", tmp_path / "old.nmt")
    run(workload("stacks", "paths", 64, 0), "-o", tmp_path / "new.nmt")
    show(page, "diff", tmp_path / "old.nmt", tmp_path / "new.nmt")
    assert page.text("h1").startswith("Changes in stacks")
    assert page.text("#total-malloc").endswith("+212 B\n300 B → 512 B")
    assert page.rows("ledger")[-1]["Live blocks"] == "+62"
    page.choose("sites", "Kind", "malloc")
    assert [row["Live malloc"] for row in page.rows("sites")] == ["+512 B", "-100 B", "-200 B"]
    assert page.rows("sites")[2]["Stack"].startswith("wrapper ← second_caller ← two_callers")

    assert page.text("#flame [role=status] b") == "+212 B"
    page.click("#flame input[name=Inverted]")
    assert page.frame(0.6, 1).startswith("go_left\nLive malloc\n+512 B")
    assert page.frame(0.7, 1).startswith("wrapper\nLive malloc\n-300 B")
    grew, shrank = (page.pixel("flame", across, FLAME_ROW + 1) for across in (0.6, 0.7))
    assert grew[0] > grew[2] and shrank[0] < shrank[2]


def test_several_processes(page, tmp_path):
    processes = show_trace(page, tmp_path, workload("life", "fork_and_exec"), "--follow")
    assert len(page.rows("processes")) == len(processes) > 1
    for tables in processes:
        page.click("#processes tbody tr", str(tables["pid"]))
        assert str(tables["pid"]) in page.text("h1")
        assert number(page.text("#total-malloc .exact")) == tables["total"]["malloc"]["bytes"]


def test_a_system_with_no_process_and_with_one_that_exited(page, tmp_path):
    program = shutil.copy(WORKLOADS / "heap", tmp_path / f"page{os.getpid()}")
    options = ["--comm", program.name, "-o", tmp_path / "s.nmt"]
    assert nmtrace("system", "-d", "100ms", *options).returncode == 0
    show(page, "report", tmp_path / "s.nmt")
    assert page.text("h1") == "No process was traced"

    target = Target([program, "thousand"])
    tracer = Tracer("system", *options)
    target.finish()
    tracer.stop()
    show(page, "report", tmp_path / "s.nmt")
    assert "This process has exited" in page.text("#caveats")
    assert [(row["Process"], row["Exits"]) for row in page.rows("exits")] == [(program.name, "1")]


def test_what_nmt_cannot_see(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, [java.HOME / "bin/java", "-version"])
    outside = tables["jvm"]["not_visible_to_nmt"]
    expected = {part["name"]: part["resident"] for part in outside["parts"]}
    shown = {row["Part"]: number(row["Resident"]) for row in page.rows("jvm")}
    assert shown == {**expected, "Total": outside["resident"]} and len(shown) > 1


def test_what_is_inexact_or_unmeasured_says_so(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, workload("stacks", "paths", 64, 6), "--max-blocks=10")
    assert tables["warnings"]
    for warning in tables["warnings"]:
        assert warning in page.text("#caveats")

    (tables,) = show_trace(page, tmp_path, workload("growth", "page_sources"), "--level=pages")
    assert page.text("#caveats .severe").startswith("Not exact: level pages samples")
    assert page.text("#total-malloc strong") == "not measured"
    assert number(page.text("#flame [role=status] b")) == tables["total"]["resident"]
    page.click("#sites tbody tr")
    assert "Sampling error" in page.text("#sites .details")
    assert page.text("nav .severe") == "NOT EXACT"


def test_without_sites_or_timeline(page, tmp_path):
    (tables,) = show_trace(page, tmp_path, workload("heap", "thousand"), "--level=summary")
    assert number(page.text("#flame [role=status] b")) == tables["total"]["malloc"]["bytes"] > 0
    assert "No call sites were recorded" in page.text("#sites")

    target = Target(workload("heap", "thousand"))
    assert nmtrace("inspect", target.pid, "-o", tmp_path / "i.nmt").returncode == 0
    show(page, "report", tmp_path / "i.nmt")
    assert "Inspected without probes" in page.text("#summary")
    assert "no timeline" in page.text("#timeline")


def test_hostile_names_stay_text(page, tmp_path):
    name = "<img src=x>\"'&amp;;\n\x1b[2J\udcff<!--"
    shown = "<img src=x>\"'&amp;;\\x0a\\x1b[2J\ufffd<!--"
    closing = "</script><script>document.title=1</script>"
    program = shutil.copy(WORKLOADS / "stacks", tmp_path / name)
    renamed = f"--redefine-sym=wrapper={closing.replace('=', '')}{name}"
    subprocess.run(["objcopy", "--strip-debug", renamed, program], check=True)
    (tmp_path / "rules").write_text(f"[{closing}]\nfunction = first_caller\n")
    show_trace(page, tmp_path, [program, "two_callers"], "--rules", tmp_path / "rules")

    assert page.text("h1").startswith(shown[:15])
    assert {closing, shown} <= {row["Category"] for row in page.rows("ledger")}
    page.click("#sites tbody tr")
    assert page.text("#sites .stack b") == closing.replace("=", "") + shown
    page.click("#flame input[name=Inverted]")
    assert page.frame(0.5, 1).startswith(closing.replace("=", "") + shown + "\n")
    page.search("map", "<img")
    assert {row["Path"] for row in page.rows("map")} == {f"{tmp_path}/{shown}"}
    assert not page.all("img, script") and page.driver.title.endswith("nmtrace")


def test_fifty_thousand_sites(page, tmp_path):
    command = workload("stacks", "paths", 50000, 16)
    traced = nmtrace("run", "-o", tmp_path / "s.nmt", "--ring-size=256M", "--", *command)
    assert traced.returncode == 0, traced.stderr
    show(page, "report", tmp_path / "s.nmt")
    page.choose("sites", "Kind", "malloc")
    assert page.text("#sites .pager").startswith("1–15 of 50,000 sites")
    page.search("flame", "go_right")
    assert page.text("#flame mark") == "399,992 B"  # one path only ever goes left
    page.click("#flame input[name=Inverted]")
    page.frame(0.9, 1, click=True)
    assert number(page.text("#flame [role=status] b")) == 8 * (50000 - 2**15)
    assert len(page.all("*")) < 3000
