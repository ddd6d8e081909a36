import os
import shutil
import subprocess

import pytest
from harness import SOURCES, WORKLOADS, Target, attach, attached, functions, run, workload


def names_down_to_main(site):
    names = [frame["function"] for frame in site["frames"] if not frame["inlined"]]
    return names[: names.index("main") + 1]


@pytest.mark.parametrize(
    "build, options",
    [("stacks", []), ("stacks-musl", []), ("stacks-fp", ["--unwind=fp"]), ("stacks-fp", [])],
)
def test_two_callers_of_one_wrapper(build, options):
    tables = run(workload(build, "two_callers"), *options)
    found = {site["malloc"]["bytes"]: names_down_to_main(site) for site in tables.sites("wrapper")}
    assert found == {
        100: ["wrapper", "first_caller", "two_callers", "main"],
        200: ["wrapper", "second_caller", "two_callers", "main"],
    }
    assert not any(site["truncated"] for site in tables.sites("wrapper"))


@pytest.mark.parametrize("build", ["heap", "heap-musl"])
@pytest.mark.every_kernel
def test_mmap_inside_malloc_has_the_real_callers(build):
    tables = run(workload(build, "large", 1))
    assert tables.sites("large", "mmap")
    for site in tables.sites("large", "mmap"):
        assert site["category"] == "Allocator"
        assert names_down_to_main(site) == ["large", "main"]
        assert all(frame["module"] for frame in site["frames"])


def test_through_musl_which_has_no_cfi():
    [site] = [
        s for s in run(workload("heap-musl", "categories"))["sites"] if functions(s)[0] == "strdup"
    ]
    assert names_down_to_main(site) == ["strdup", "categories", "main"]


def test_files_lines_and_inlined_frames():
    lines = (SOURCES / "stacks.c").read_text().splitlines()
    [site] = run(workload("stacks", "inlined")).sites("inlined")
    inner, outer = site["frames"][:2]
    assert (inner["function"], inner["inlined"], outer["function"], outer["inlined"]) == (
        "inlined_helper",
        True,
        "inlined",
        False,
    )
    assert inner["file"] == outer["file"] == str(SOURCES / "stacks.c")
    assert (
        "the inlined call" in lines[inner["line"] - 1]
        and "the inlining call" in lines[outer["line"] - 1]
    )


def test_depth():
    [site] = run(workload("stacks", "deep", 100), "--depth", 10).sites("recurse")
    assert functions(site) == ["recurse"] * 10
    assert (site["truncated"], site["stack_end"]) == (True, "depth")
    [site] = run(workload("stacks", "deep", 200), "--depth", 256).sites("recurse")
    assert names_down_to_main(site) == ["recurse"] * 201 + ["deep", "main"]


def test_frame_with_pages_that_do_not_exist():
    [site] = run(workload("stacks", "large_frame")).sites("large_frame")
    assert names_down_to_main(site) == ["wrapper", "first_caller", "large_frame", "main"]
    [site] = run(workload("stacks", "large_frame"), "--stack-bytes=8K").sites("large_frame")
    assert (functions(site), site["stack_end"]) == (
        ["wrapper", "first_caller", "large_frame"],
        "stack_bytes",
    )


def test_through_a_signal_frame():
    [site] = run(workload("stacks", "signal_handler")).sites("in_handler")
    assert names_down_to_main(site)[-2:] == ["signal_handler", "main"]


def test_garbage_stack_keeps_the_totals_and_says_so():
    tables = run(workload("stacks", "garbage"))
    assert tables.live("among_garbage") == (2000, 200)
    assert tables.warns("could not be unwound")


@pytest.mark.parametrize("build, unwind", [("stacks", "dwarf"), ("stacks-fp", "fp")])
def test_memo_gives_the_sites_of_a_full_unwind(build, unwind):
    """Recursion, alloca and a realigned frame, on four threads."""

    def sites(*options):
        tables = run(workload(build, "varied"), "--unwind", unwind, "--ring-size=256M", *options)
        assert tables["lost"] == {"events": 0, "stacks": 0}
        return sorted(
            (
                str([(f["function"], f["offset"]) for f in s["frames"]]),
                s["stack_end"],
                s["malloc"]["bytes"],
                s["malloc"]["count"],
            )
            for s in tables.sites("vary_stacks")
        )

    remembered = sites()
    assert remembered == sites("--no-stack-memo")
    assert len(remembered) > 100 and sum(site[3] for site in remembered) == 24000


def test_memo_spares_the_copies():
    """A ring that holds a few hundred copies takes 20,000 events whole while the tracer is stopped."""
    target = Target(workload("heap", "batches", 10000, 2))
    tracer = attach(target.pid, "--ring-size=2M")
    target.advance()
    tracer.catch_up()
    with tracer.suspended():
        target.advance()
    tables = tracer.stop()
    assert tables["lost"]["events"] == 0
    assert (
        sum(s["malloc"]["allocations"] for s in tables.sites("batches") if not s["truncated"])
        >= 10000
    )


def split_debug_file(directory, *link_options):
    program = shutil.copy(WORKLOADS / "stacks", directory)
    subprocess.run(["objcopy", *link_options, program], check=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
    subprocess.run(
        ["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program], check=True
    )
    return program


@pytest.mark.parametrize(
    "link_options", [[], ["--remove-section=.note.gnu.build-id"]], ids=["build id", "checksum"]
)
def test_separate_debug_file(tmp_path, link_options):
    [site] = run([split_debug_file(tmp_path, *link_options), "two_callers"]).sites("first_caller")
    assert site["frames"][0]["file"].endswith("stacks.c")


def test_debug_file_of_another_build_gives_no_names(tmp_path):
    program = split_debug_file(tmp_path)
    shutil.copy(WORKLOADS / "heap", f"{program}.debug")
    frames = [
        f
        for s in run([program, "two_callers"])["sites"]
        for f in s["frames"]
        if f["module"] == "stacks"
    ]
    assert frames and not any(frame["function"] or frame["file"] for frame in frames)


def test_mini_debug_info(tmp_path):
    program = split_debug_file(tmp_path)
    subprocess.run(["objcopy", "--strip-debug", f"{program}.debug"], check=True)
    subprocess.run(["xz", f"{program}.debug"], check=True)
    subprocess.run(
        ["objcopy", f"--add-section=.gnu_debugdata={program}.debug.xz", program], check=True
    )
    assert run([program, "two_callers"]).live("first_caller") == (100, 1)


def test_cpp_names_and_category():
    tables = run(workload("objects", "containers"))
    sites = tables.sites("shop::Catalog::add(int)")
    assert sum(site["malloc"]["count"] for site in sites) == 2000
    assert {(site["category"], site["origin"]) for site in sites} == {("objects", "module")}


def test_program_that_exits_at_once_is_named():
    target = Target(workload("heap", "thousand"))
    tracer = attach(target.pid)
    with tracer.suspended():
        assert target.finish() == 0
    [tables] = tracer.processes()
    assert (
        tables.live("thousand") == run(workload("heap", "thousand")).live("thousand") == (1000, 1)
    )
    assert tables["exited"] and tables.warns("exited")


@pytest.mark.parametrize("tracer_lags", [False, True])
def test_libraries_at_one_address_keep_their_own_names(tracer_lags):
    target = Target(
        workload(
            "life", "plugins", *(WORKLOADS / f"plugin-{name}.so" for name in ("one", "two", "one"))
        )
    )
    tracer = attach(target.pid)
    with tracer.suspended(tracer_lags):
        target.advance()
    tables = tracer.stop()
    assert (tables.live("plugin_one_keeps"), tables.live("plugin_two_keeps")) == (
        (2000, 200),
        (1000, 100),
    )
    assert tables.category("plugin-two.so", "committed") == 1000


def test_deleted_and_replaced_binary(tmp_path):
    program = shutil.copy(WORKLOADS / "stacks", tmp_path)
    target = Target([program, "two_callers"])
    os.unlink(program)
    shutil.copy(WORKLOADS / "heap", program)
    tracer = attach(target.pid)
    target.advance()
    assert tracer.stop().live("second_caller") == (200, 1)


@pytest.mark.parametrize("damage", ["truncated", "garbled"])
def test_damaged_binary_gives_a_partial_report(tmp_path, damage):
    contents = bytearray((WORKLOADS / "stacks").read_bytes())
    section_headers = int.from_bytes(contents[0x28:0x30], "little")
    contents[section_headers:] = (
        b"" if damage == "truncated" else b"\xfe" * (len(contents) - section_headers)
    )
    program = tmp_path / "damaged"
    program.write_bytes(contents)
    program.chmod(0o755)
    tables = run([program, "two_callers"])
    assert tables.category("damaged", "committed") == 300
    assert tables.warns("damaged")


@pytest.mark.parametrize(
    "program, how, part",
    [
        ("moved-text", "mremap", "all"),
        ("moved-text", "fixed", "middle"),
        ("moved-text", "memfd", "all"),
        ("moved-text-joined", "unmap", "all"),
    ],
)
def test_code_that_was_moved_before_the_attach_keeps_its_names(program, how, part):
    [site] = attached(workload(program, "before", how, part)).sites("leak_owner")
    assert functions(site)[:3] == ["leak_owner", "leak_all", "main"] and not site["truncated"]
    assert site["frames"][0]["line"] and site["category"] == program
    assert site["malloc"]["bytes"] == 10_000_000


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [i + 1 for i, line in enumerate(lines) if text in line]
    return number


# With more, Go 1.24 often clears new pages itself, and the line of make() rightly has most.
GO_ON_ONE_THREAD = ["env", "GOMAXPROCS=1", *workload("leaky-go", 2, "pooled")]


@pytest.mark.parametrize(
    "command, function, source, statement",
    [
        (workload("touchers", "on_threads"), "fill", "touchers.c", "most of the pages"),
        (GO_ON_ONE_THREAD, "main.leak", "leaky.go", "block[i] = 1"),
    ],
    ids=["threads", "go"],
)
def test_touching_frame_has_the_line_that_touched_most(command, function, source, statement):
    sites = attached(command, "--level=pages").sites(function, "fault")
    [frame] = [site["frames"][0] for site in sites if site["resident"] > 1 << 20]
    assert (frame["function"], frame["line"]) == (function, line_of(source, statement))
    assert frame["file"].endswith(source)
