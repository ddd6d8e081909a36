"""The page's causes, heap, service and moments, against the JSON of the same snapshot."""

from report_page import *

BLOCKS, CENSUS = "Live malloc", "Types, holders and lost blocks:"


def is_at_top(page, section):
    """Whether it has the focus, and its heading is in sight below the menu."""
    top, menu = page.box(f"#{section}")["top"], page.box("nav")["bottom"]
    return page.focused()[0] == section and menu <= top < page.run("return innerHeight") - 50


def opened(page, snapshot, *unmeasured):
    """Checks what holds for every kind of snapshot, and that these figures are not given as 0."""
    document = show(page, snapshot())
    assert page.text(".verdict") == document["verdict"]
    assert page.box(".verdict")["top"] < 200 and page.run("return scrollY") == 0
    text = " ".join(page.text("main").split())
    assert not re.search(r"NaN|undefined|\bnull\b|\bfalse\b|Infinity", text)
    for figure in unmeasured:
        assert f"{figure} not measured" in text
    if BLOCKS in unmeasured:
        assert not {"Live malloc", "Live blocks"} & {*page.texts("th, option")}
    for warning in document["processes"][0]["warnings"] * (len(document["processes"]) == 1):
        assert " ".join(warning.split()) in text
    return document


@pytest.mark.parametrize(
    "name", some("version-1.nmtr", "version-1.nmt", "version-2.nmtr", "version-2.nmt")
)
def test_files_of_earlier_releases(page, name):
    opened(page, lambda: FIXTURES / name)


def test_a_trace_that_lost_events(page):
    (tables,) = opened(page, lost_events, CENSUS)["processes"]
    assert f"Not exact: {tables['lost']['events']:,} events lost" in page.text("#causes .severe")
    assert page.text("nav .severe") == "NOT EXACT"


def test_level_pages(page):
    (tables,) = opened(page, pages, BLOCKS, CENSUS)["processes"]
    assert page.text("#caveats .severe").startswith("Not exact: level pages samples")
    assert page.text("#flame [role=status] b") == f"≈{tables['total']['resident']:,} B"
    page.choose("sites", "Kind", "fault")
    assert all(row["Resident"].startswith("≈") for row in page.rows("sites")[:2])
    assert {row["Committed"] for row in page.rows("sites")} == {"not measured"}
    page.click("#sites tbody tr")
    assert "Sampling error" in page.text("#sites .details")


def test_level_summary(page):
    (tables,) = opened(page, summary, CENSUS)["processes"]
    assert number(page.text("#flame [role=status] b")) == tables["total"]["malloc"]["bytes"] > 0
    assert "No call sites were recorded" in page.text("#sites")


def test_inspect(page):
    (tables,) = opened(page, inspected, BLOCKS, CENSUS)["processes"]
    assert "Inspected without probes" in page.text("#title")
    assert "no timeline" in page.text("#timeline")
    page.click("#ledger tbody tr", "Before Attach")
    assert f"{tables.category('Before Attach', 'resident'):,} B" in page.frame(0.5, 0)


def test_a_core(page):
    opened(page, core, BLOCKS, "Growth", "growth")
    assert page.text("#total-resident strong").startswith("≈")
    assert page.rows("heap")[0]["Resident"].startswith("≈")
    assert not page.rows("heap")[0]["Size"].startswith("≈")


def test_measured_causes_link_to_their_stack_holder_and_layer(page):
    document = opened(page, detail, "Growth")
    causes = document["causes"]
    assert page.texts(".cause strong") == [f"{cause['bytes']:,} B" for cause in causes]
    assert page.texts(".cause .advice") == [cause["advice"] for cause in causes]
    assert page.texts(".cause .sentence") == [cause["text"] for cause in causes[1:]]
    assert not page.all(":is(#causes, #flame, #sites, #heap) .estimate")

    page.click(".cause a", "parse_header (peaks.c:")
    page.back()
    wait_until(lambda: page.run("return scrollY") < 400, 10)
    page.search("sites", "something else")
    page.click(".cause a", "parse_header (peaks.c:")
    assert is_at_top(page, "sites") and page.text("#sites .stack .own b") == "parse_header"
    assert number(page.total("sites")["Live malloc"]) == 2_000_000
    assert number(page.text("#flame [role=status] b")) == 2_000_000

    page.click(".cause a", "table")
    assert is_at_top(page, "heap") and page.texts("#heap .crumbs button")[:2] == ["heap", "table"]
    assert "measured: init_table" in page.text("#heap .details")
    page.click(".cause a", "none")
    assert is_at_top(page, "lost") and "measured: parse_header" in page.text("#lost .details")
    page.click(".cause a", "in the layer")
    assert is_at_top(page, "timeline") and page.text("#timeline .legend") == "peaks"


def test_an_inferred_cause_looks_so_and_has_a_layer_of_its_own(page):
    document = opened(page, sampled, BLOCKS)
    first, (tables,) = document["causes"][0], document["processes"]
    assert (first["function"], first["kind"]) == ("log_event", "lost")
    assert page.text(".cause dd .estimate") == "≈" + first["evidence"]

    page.click(".cause a", "log_event")
    sites = [site for site in tables["sites"] if site["id"] in first["sites"]]
    inferred = sum(site["inferred"]["bytes"] for site in sites if site["inferred"])
    assert page.total("sites")["Inferred resident"] == f"≈{inferred:,} B"
    assert {row["Resident"] for row in page.rows("sites", "tbody, tfoot")} == {"not measured"}
    stripes = {tuple(page.pixel("flame", 0.5, down)) for down in range(2, 8)}
    assert len(stripes) > 1

    page.click(".cause a", "the layer of lost blocks")
    assert is_at_top(page, "timeline")
    shown = {row["Type"] for row in page.rows("heap")}
    groups = [g for g in tables["heap"]["groups"] if g["lost"] and g["type"] in shown]
    last = page.point("timeline", 0.99, 100).splitlines()
    assert last[1:3] == ["Resident", f"{sum(group['history'][-1] for group in groups):,} B"]
    assert number(last[2]) >= 0.95 * first["bytes"]


def test_a_runtime_with_a_heap_of_its_own(page, tmp_path):
    target = Target(workload("leaky-go", 1, "plain"))
    target.advance()
    succeed("inspect", target.pid, "--heap", "-o", tmp_path / "s.nmt")
    opened(page, lambda: tmp_path / "s.nmt", BLOCKS, CENSUS)
    assert "in the row Go Heap" in page.texts(".cause a")
    assert "4096-byte object" in {row["Size"] for row in page.rows("go")}


def test_the_heap_agrees_with_json(page):
    heap = opened(page, census, BLOCKS, "Growth", "growth")["processes"][0]["heap"]
    groups = sorted(heap["groups"], key=lambda group: -group["bytes"])
    assert number(page.text("#heap [role=status] b")) == heap["bytes"]
    assert [(row["Type"], row["Holder"], number(row["Size"])) for row in page.rows("heap")] == [
        (group["type"], group["holder"] or "(lost)", group["bytes"]) for group in groups
    ]
    assert {row["Type"]: number(row["Blocks"]) for row in page.rows("types")} == {
        group["type"]: sum(other["count"] for other in groups if other["type"] == group["type"])
        for group in groups
    }
    assert sum(numbers(page.rows("lost"), "Size")) == heap["lost"]["bytes"]
    assert page.rows("lost")[0]["Type"] == "Session"
    (glibc,) = heap["allocators"]
    wasted = [row["free_resident"] for row in glibc["classes"] if row["free_resident"]]
    assert numbers(page.rows("waste"), "Free but resident") == wasted != []

    routes = [group for group in groups if (group["holder"] or "").startswith("routes")]
    assert page.frame(0.01, 1, section="heap").startswith("routes\n")
    page.frame(0.01, 1, click=True, section="heap")
    assert number(page.text("#heap [role=status] b")) == sum(group["bytes"] for group in routes)
    assert [row["Type"] for row in page.rows("heap")] == ["Route", "vector buffer"]
    page.choose("heap", "Weigh by", "Blocks")
    assert page.text("#heap [role=status]") == "Blocks: 20,001"
    page.click("#types a", "Session")
    assert page.frame(0.5, 1, section="heap").startswith("(lost)\n")


def test_retention_links_to_the_size_classes_that_waste_it(page, tmp_path):
    redis = Redis(tmp_path)
    server = redis.start()
    fill = "for i=0,49999 do redis.call('set', i, string.rep('x', 500)) end"
    redis.ask("eval", f"{fill} for i=0,49999 do if i%4>0 then redis.call('del', i) end end", "0")
    succeed("inspect", server.pid, "-o", tmp_path / "s.nmt")
    (tables,) = show(page, tmp_path / "s.nmt")["processes"]
    jemalloc = next(a for a in tables["heap"]["allocators"] if a["name"] == "jemalloc")
    page.click(".cause a", "jemalloc, by size class")
    assert is_at_top(page, "waste")
    assert [
        (number(row["Size class"]), number(row["Live blocks"]), number(row["Free but resident"]))
        for row in page.rows("waste")[:1]
    ] == [(row["size"], row["blocks"], row["free_resident"]) for row in jemalloc["classes"][:1]]


def test_a_service_shows_its_cgroup_and_its_processes(page):
    document = opened(page, container, BLOCKS)
    (cgroup,) = document["cgroups"]
    rows = [row["bytes"] for row in cgroup["rows"] if row["bytes"]]
    assert numbers(page.rows("cgroup"), "Size") == rows
    assert number(page.total("cgroup")["Size"]) == sum(rows) == cgroup["usage"]
    assert page.text("#cgroup .caption").endswith(f"Limit {300 * MIB:,} B")
    share = page.box("#cgroup .part")["width"] / page.box("#cgroup .bar")["width"]
    assert share == pytest.approx(rows[0] / cgroup["limit"], abs=0.002)
    assert page.text("#cgroup .severe") in document["verdict"]
    assert all(warning in page.text("#cgroup") for warning in cgroup["warnings"])

    service = document["service"]
    assert f"{service['pss']:,} B" in page.text("#processes .readings")
    assert sum(numbers(page.rows("processes"), "PSS")) == service["pss"]
    assert sum(numbers(page.rows("processes"), "Private")) == service["private"]

    page.click(".cause a", "process 146")
    assert is_at_top(page, "cgroup")
    page.click(".cause a", "requests")
    assert is_at_top(page, "heap") and page.text("#summary h2").startswith("workers 144")
    page.click("#cgroup a", "process 147")
    assert page.text("#summary h2").startswith("hoard 147")
    page.click("#summary button", "Show its own causes")
    assert "TCP sockets" in page.text("#summary .cause")


def test_the_peak_is_a_moment(page):
    (tables,) = show(page, detail())["processes"]
    page.click("#causes a", "See what was live then")
    expected = {cause["function"]: cause["bytes"] for cause in tables["peak"]["causes"]}
    assert expected["sort_batch"] == 80 * MIB
    assert {r["Function"]: number(r["Live at the peak"]) for r in page.rows("ledger")} == expected
    assert number(page.text("#flame [role=status] b")) == tables["peak"]["bytes"]
    assert "sort_batch" in page.rows("sites")[0]["Stack"]
    page.choose("timeline", "Moment", "the end")
    assert number(page.text("#flame [role=status] b")) == tables["total"]["malloc"]["bytes"]

    show(page, detail(), "--weight=at-peak")
    page.click("nav .chip", "At the peak")
    assert number(page.text("#flame [role=status] b")) == tables["total"]["malloc"]["bytes"]


def test_an_oom_kill_is_a_moment(page):
    first = opened(page, oom_kill, CENSUS)["causes"][0]
    assert page.text(".cause strong") == f"≈{first['bytes']:,} B"
    assert "The kernel killed process" in page.text("#causes")
    assert "as seen" in page.text("#cgroup .caption")
    page.click(".cause a", "buffer_upload")
    assert page.total("sites")["At the OOM kill"] == f"≈{first['bytes']:,} B"
    assert page.total("sites")["Just gained"] == f"≈{first['gained']:,} B"
