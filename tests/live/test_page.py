"""The report page of real traces, in a real browser, against the JSON of the same snapshot."""

from browser import FLAME_ROW
from report_page import *

MATCH_COLOUR = [0xF2, 0x66, 0xE0, 0xFF]


def test_totals_and_ledger_agree_with_json(page):
    (tables,) = show_trace(page, workload("growth", "retention"))
    total = tables["total"]
    assert number(page.text("#total-malloc .exact")) == total["malloc"]["bytes"] > 0
    assert number(page.text("#flame [role=status] b")) == total["malloc"]["bytes"]
    assert page.text("h1 .badge") == "exact"
    for column in ("resident", "committed", "reserved"):
        assert number(page.text(f"#total-{column} .exact")) == total[column]
        page.choose("flame", "Weigh by", column.title())
        assert number(page.text("#flame [role=status] b")) == total[column]
        page.choose("ledger", "Show", column.title())
        expected = {row["name"]: row[column] for row in tables["categories"]}
        shown = {row["Category"]: number(row[column.title()]) for row in page.rows("ledger")}
        assert shown == expected and number(page.total("ledger")[column.title()]) == total[column]
        assert number(page.total("sites")[column.title()]) == total[column]
        share = page.box("#ledger .part")["width"] / page.box("#ledger .bar")["width"]
        assert share == pytest.approx(max(expected.values()) / total[column], abs=0.002)
    for grouping in ("function", "module", "thread", "size"):
        page.choose("ledger", "By", grouping)
        assert sum(numbers(page.rows("ledger"), "Live malloc")) == total["malloc"]["bytes"]
    page.click("nav input")
    assert page.total("ledger")["Live malloc"] == f"{total['malloc']['bytes'] / 2**20:.1f} MiB"


def test_flame_graph_zooms_and_searches(page):
    (tables,) = show_trace(page, workload("stacks", "two_callers"))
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


def test_sites_sort_filter_and_open(page):
    (tables,) = show_trace(page, workload("stacks", "varied"))
    sites = [site for site in tables["sites"] if site["kind"] == "malloc"]
    page.choose("sites", "Kind", "malloc")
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
    shown = page.texts("#sites .stack b")
    assert len(shown) == len(largest["frames"])
    assert all(name in (text, None) for text, name in zip(shown, functions(largest)))

    page.search("sites", "second_caller")
    assert sum(numbers(page.rows("sites"), "Live malloc")) == tables.live("second_caller")[0]
    page.search("sites", f"[0x{int(largest['frames'][0]['address'], 16):016x}]")
    assert numbers(page.rows("sites"), "Live malloc")[0] == largest["malloc"]["bytes"]
    page.search("sites", "no such function")
    assert page.text("#sites .pager") == "No sites match"


def test_a_category_narrows_every_section(page):
    (tables,) = show(page, detail())["processes"]
    assert {row["Category"] for row in page.rows("events")} - {"Code", "Allocator"}
    for name in ("Code", "Allocator"):
        page.click("#ledger tbody tr", name)
        for table in ("sites", "map", "events"):
            assert {row["Category"] for row in page.rows(table)} == {name}
        assert page.text("#timeline .legend") == name
        resident = tables.category(name, "resident")
        assert page.frame(0.5, 0).startswith(f"{name}\nResident\n{resident:,} B")
        assert 'nothing under "Live malloc"' in page.text("#flame")
    page.choose("flame", "Weigh by", "Reserved")
    assert number(page.text("#flame [role=status] b")) == tables.category("Allocator", "reserved")
    page.click("nav .chip")
    assert number(page.text("#flame [role=status] b")) == tables["total"]["reserved"]


def test_the_map_leads_to_its_regions(page):
    (tables,) = show(page, detail())["processes"]
    regions = tables["regions"]
    largest = sorted((region["resident"] for region in regions), reverse=True)
    assert numbers(page.rows("map"), "Resident") == largest[:15]
    region = max(regions, key=lambda region: region["committed"])
    before = sum(other["committed"] for other in regions[: regions.index(region)])
    middle = (before + region["committed"] / 2) / sum(other["committed"] for other in regions)
    page.point("map", middle, 30, click=True)
    start, end = re.findall(r"0x\w+", page.text("#map .details"))[:2]
    assert (int(start, 16), int(end, 16)) == (int(region["start"], 16), int(region["end"], 16))
    last = int(end, 16) - 1
    for typed in ("{:#x}", "{:x}", " {:X} ", "[0x{:016x}] main+0x4", "#3  {:#x} in main ()"):
        page.search("map", typed.format(last))
        assert [row["Address"] for row in page.rows("map")] == [start]
    page.search("map", f"{int(start, 16):x}-{last + 1:x} rw-p")
    assert [row["Address"] for row in page.rows("map")] == [start]


def test_categories_over_time_and_timed_events(page):
    (tables,) = show_trace(page, workload("growth", "leaky", 1, 0, 8), "--interval=100ms")
    page.choose("timeline", "Show", "Live malloc")
    assert page.text("#timeline .legend").startswith("growth")
    earlier, last = (page.point("timeline", x, 100).splitlines() for x in (0.07, 0.99))
    assert float(earlier[0].split()[1]) < float(last[0].split()[1])
    assert last[1:4] == ["Live malloc", f"{tables['total']['malloc']['bytes']:,} B", "growth"]
    assert number(earlier[2]) < number(last[2])
    assert page.pixel("timeline", 0.9, 150)[3] == 255 and page.pixel("timeline", 0.3, 2)[3] == 0

    page.choose("events", "Kind", "commit")
    page.click("#events th button", "Size")
    assert number(page.rows("events")[0]["Size"]) == 8 * 2**20 + 4096
    page.click("#events tbody tr")
    assert "fill_once" in page.text("#events .stack")


def test_a_group_from_many_stacks_of_one_function_is_all_that_functions(page):
    (tables,) = show_trace(page, workload("stacks", "paths", 128, 16), "--heap")
    group = max(tables["heap"]["groups"], key=lambda group: group["count"])
    assert len(group["sites"]) > 100
    function_of = {site["id"]: site["function"] for site in tables["sites"]}
    [function] = {function_of[site["id"]] for site in group["sites"]}
    page.click("#heap th button", "Blocks")
    assert page.rows("heap")[0]["From"] == function


def test_diff(page, tmp_path):
    run(workload("stacks", "two_callers"), "-o", tmp_path / "old.nmt")
    run(workload("stacks", "paths", 64, 0), "-o", tmp_path / "new.nmt")
    page.open(written("diff", tmp_path / "old.nmt", tmp_path / "new.nmt"))
    assert page.text("h1").startswith("Changes in stacks")
    assert page.text("#total-malloc").endswith("+212 B\n300 B → 512 B")
    assert page.total("ledger")["Live blocks"] == "+62"
    page.choose("sites", "Kind", "malloc")
    assert [row["Live malloc"] for row in page.rows("sites")] == ["+512 B", "-200 B", "-100 B"]
    assert page.rows("sites")[1]["Stack"].startswith("wrapper ← second_caller ← two_callers")

    assert page.text("#flame [role=status] b") == "+212 B"
    page.click("#flame input[name=Inverted]")
    assert page.frame(0.6, 1).startswith("go_left\nLive malloc\n+512 B")
    assert page.frame(0.7, 1).startswith("wrapper\nLive malloc\n-300 B")
    grew, shrank = (page.pixel("flame", across, FLAME_ROW + 1) for across in (0.6, 0.7))
    assert grew[0] > grew[2] and shrank[0] < shrank[2]


def test_a_diff_in_which_memory_fell_opens_on_the_falls(page, tmp_path):
    run(workload("peaks", "suite", 0, 20), "--heap", "-o", tmp_path / "new.nmt")
    sides = (detail(), tmp_path / "new.nmt")
    page.open(written("diff", *sides))
    lost, site, at_peak = page.texts("#changes li")[:3]
    assert lost == "-2,000,000 B\n1000-byte block, lost"
    assert site.startswith("-2,000,000 B\nparse_header")
    assert at_peak.startswith(f"{-60 * MIB:,} B\nsort_batch")
    assert page.rows("sites")[0]["Stack"].startswith("parse_header")
    assert page.rows("ledger")[0]["Category"] == "peaks"
    assert page.rows("heap")[0]["Blocks"] == "-2,000"

    for weight, title in (("peak", "Peak malloc"), ("at-peak", "Live at the peak")):
        page.open(written("diff", *sides, "--weight", weight))
        assert page.text("#flame [role=status]").startswith(f"{title}: {-60 * MIB - 2000000:,} B")
        assert number(page.rows("sites")[0][title]) == -60 * MIB
    page.open(written("diff", *sides, "--weight=allocated"))
    assert "--weight allocated cannot be used, since a diff" in page.text("#flame .warning")


def test_options_choose_how_it_opens(page):
    (tables,) = show(page, detail(), "--weight=allocated", "--by=function")["processes"]
    allocated = sorted((site["malloc"]["allocated_bytes"] for site in tables["sites"]), reverse=True)
    assert numbers(page.rows("sites"), "Allocated")[:4] == allocated[:4]
    assert page.text("#flame [role=status]") == f"Allocated: {sum(allocated):,} B"
    assert page.rows("ledger")[0]["Function"] == "init_table"
    show(page, pages(), "--weight=malloc")
    assert "--weight malloc cannot be used, since it was not measured" in page.text("#sites .warning")


def test_several_processes(page):
    processes = show(page, family())["processes"]
    assert len(page.rows("processes")) == len(processes) > 1
    for tables in processes:
        page.click("#processes tbody tr", str(tables["pid"]))
        assert str(tables["pid"]) in page.text("#summary h2")
        assert number(page.text("#total-malloc .exact")) == tables["total"]["malloc"]["bytes"]


def test_a_system_with_no_process_and_with_one_that_exited(page, tmp_path):
    program = shutil.copy(WORKLOADS / "heap", tmp_path / f"page{os.getpid()}")
    options = ["--comm", program.name, "-o", tmp_path / "s.nmt"]
    assert nmtrace("system", "-d", "100ms", *options).returncode == 0
    show(page, tmp_path / "s.nmt")
    assert page.text("h1") == "No process was traced"

    target = Target([program, "thousand"])
    tracer = Tracer("system", *options)
    target.finish()
    tracer.stop()
    show(page, tmp_path / "s.nmt")
    assert "This process has exited" in page.text("#caveats")
    assert [(row["Process"], row["Exits"]) for row in page.rows("exits")] == [(program.name, "1")]


def test_what_nmt_cannot_see(page):
    (tables,) = show(page, jvm())["processes"]
    outside = tables["jvm"]["not_visible_to_nmt"]
    expected = {part["name"]: part["resident"] for part in outside["parts"]}
    shown = {row["Part"]: number(row["Resident"]) for row in page.rows("jvm")}
    assert shown == expected and len(shown) > 1
    assert number(page.total("jvm")["Resident"]) == outside["resident"]


def test_a_search_has_one_sum(page):
    (tables,) = show(page, jvm(), "--weight=allocated")["processes"]
    for module in ("libjvm.so", "libjimage.so"):
        expected = sum(
            site["malloc"]["allocated_bytes"]
            for site in tables["sites"]
            if any(module in (frame["module"] or "") for frame in site["frames"])
        )
        page.search("flame", module)
        assert number(page.text("#flame mark")) == expected > 0
        assert number(page.total("sites")["Allocated"]) == expected
    page.frame(0.1, 2, click=True)
    assert number(page.text("#flame mark")) == expected


def test_one_unit_and_distinct_layers(page):
    show(page, FIXTURES / "version-1-jvm.nmt", scale="KB")
    assert not re.search(r"\d ?[KMG]B", page.text("main"))
    assert re.search(r"Not visible to NMT: [\d.]+ MiB resident", page.text("#causes"))
    page.click("#causes .remarks a", "Show")
    assert page.focused()[0] == "jvm"

    page.choose("timeline", "Show", "Committed")
    *layers, rest = page.texts("#timeline .legend .name")
    assert "Other" in layers and re.fullmatch(r"\(\d+ smaller categories\)", rest)


def test_a_limit_that_was_passed_is_a_warning(page):
    (tables,) = show_trace(page, workload("stacks", "paths", 64, 6), "--max-blocks=10")
    assert tables["warnings"]
    for warning in tables["warnings"]:
        assert warning in page.text("#caveats")


def test_hostile_names_stay_text(page, tmp_path):
    name = "<img src=x>\"'&amp;;\n\x1b[2J\udcff<!--"
    shown = "<img src=x>\"'&amp;;\\x0a\\x1b[2J\ufffd<!--"
    closing = "</script><script>document.title=1</script>"
    program = shutil.copy(WORKLOADS / "stacks", tmp_path / name)
    renamed = f"--redefine-sym=wrapper={closing.replace('=', '')}{name}"
    subprocess.run(["objcopy", "--strip-debug", renamed, program], check=True)
    (tmp_path / "rules").write_text(f"[{closing}]\nfunction = first_caller\n")
    show_trace(page, [program, "two_callers"], "--rules", tmp_path / "rules")

    assert page.text("h1").startswith(shown[:15])
    assert {closing, shown} <= {row["Category"] for row in page.rows("ledger")}
    page.click("#sites tbody tr")
    assert page.text("#sites .stack b") == closing.replace("=", "") + shown
    page.click("#flame input[name=Inverted]")
    assert page.frame(0.5, 1).startswith(closing.replace("=", "") + shown + "\n")
    page.search("map", "<img")
    assert {row["Path"] for row in page.rows("map")} == {f"{tmp_path}/{shown}"}
    assert not page.all("img, script") and page.driver.title.endswith("nmtrace")


MARKUP = "</script><img src onerror>&lt;"
PYTHON_NAMES = """
import sys
name, size = sys.argv[1], 9 << 20
Hostile = type(name, (), {"__slots__": ["payload"]})
exec(compile("def fill(it): it.payload = [b'x' * size]", name, "exec"))
fill.__code__ = fill.__code__.replace(co_name=name, co_qualname=name)
kept = Hostile()
print("ready", flush=True)
input()
fill(kept)
print("done", flush=True)
input()
"""


def test_python_names_stay_text(page, tmp_path):
    attached(["/usr/bin/python3", "-c", PYTHON_NAMES, MARKUP], "--heap", "-o", tmp_path / "s.nmt")
    show(page, tmp_path / "s.nmt")
    assert MARKUP in page.text(".verdict")
    page.search("heap", "<IMG")
    assert [row["Type"] for row in page.rows("heap")] == [MARKUP]
    page.click(".cause a")
    assert page.text("#sites .own").startswith(MARKUP)
    assert f" at {MARKUP}:1" in page.text("#sites .own")
    assert not page.all("img, script")


def test_holders_and_addresses_stay_text(page, tmp_path):
    program = shutil.copy(WORKLOADS / "peaks", tmp_path)
    renamed = f"--redefine-sym=table={MARKUP}"
    subprocess.run(["objcopy", "--strip-debug", renamed, program], check=True)
    show_trace(page, [program, "suite", 0, 1], "--heap")
    page.click(".cause a", MARKUP)
    assert page.texts("#heap .crumbs button")[1] == page.rows("heap")[0]["Holder"] == MARKUP
    assert f"held by {MARKUP}" in page.text("#heap .details")
    page.open(page.path, f"#?category={MARKUP}")
    assert "category=</script><img src onerror>" in page.text("#address-notice")
    assert page.frame(0.5, 1, section="heap").startswith(MARKUP + "\n")
    assert not page.all("img, script")


NOTE_FRAMES = """window.drawn = new Set();
    (function note() {
        drawn.add(['causes', 'sites'].filter(id => document.getElementById(id)).join());
        requestAnimationFrame(note);
    })()"""


def test_a_large_page_draws_its_answer_first_unless_a_view_is_asked_for(page, tmp_path):
    subprocess.run([ROOT / "build/exports-snapshot", tmp_path / "s.nmt", "10000"], check=True)
    path = written("report", tmp_path / "s.nmt")
    cdp = page.driver.execute_cdp_cmd
    script = cdp("Page.addScriptToEvaluateOnNewDocument", {"source": NOTE_FRAMES})
    try:
        for fragment, frames in ("", ["causes", "causes,sites"]), ("#sites", ["causes,sites"]):
            page.open(path, fragment)
            assert page.run("return [...drawn].filter(Boolean)") == frames
            page.click("#sites .pager button", "Next")
            assert page.text("#sites .pager").startswith("16–30 of 10,000 sites")
    finally:
        cdp("Page.removeScriptToEvaluateOnNewDocument", script)


def test_fifty_thousand_sites(page, tmp_path):
    command = workload("stacks", "paths", 50000, 16)
    traced = nmtrace("run", "-o", tmp_path / "s.nmt", "--ring-size=256M", "--", *command)
    assert traced.returncode == 0, traced.stderr
    show(page, tmp_path / "s.nmt")
    page.choose("sites", "Kind", "malloc")
    assert page.text("#sites .pager").startswith("1–15 of 50,000 sites")
    page.search("flame", "go_right")
    assert page.text("#flame mark") == "399,992 B"  # one path only ever goes left
    page.click("#flame input[name=Inverted]")
    page.frame(0.9, 1, click=True)
    assert number(page.text("#flame [role=status] b")) == 8 * (50000 - 2**15)
    assert page.run("return document.querySelectorAll('*').length") < 3000
