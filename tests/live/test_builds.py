"""What real builds produce. tests/unit/binary/builds.c has every compiler and address."""

import os
import shutil
import struct
import subprocess
import zipfile

import pytest
from harness import (
    PAGE,
    SOURCES,
    WORKLOADS,
    Target,
    attached,
    gcore,
    nmtrace,
    parse,
    report,
    run,
    workload,
)

UNREAD = "debug information that cannot be read"
COMMON, RARE = 1000 * 256, 10 * 777


def tool(directory, *command):
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=directory, check=True, capture_output=True, text=True).stdout


def build(directory, compiler, *flags, name="shop", link=()):
    directory.mkdir(exist_ok=True)
    common = [compiler, "-D_GNU_SOURCE", "-O2", "-g", *flags, "-c", SOURCES / "builds.c"]
    tool(directory, *common, "-DFIRST_UNIT", "-o", "first.o")
    tool(directory, *common, "-o", "second.o")
    tool(directory, compiler, *link, "first.o", "second.o", "-o", name)
    return directory / name


def pack(program):
    tool(program.parent, "llvm-dwp", "-e", program, "-o", f"{program}.dwp")
    remove_split_files(program)
    return program


def remove_split_files(program):
    for path in program.parent.glob("*.dwo"):
        path.unlink()


def compress(program):
    tool(program.parent, "objcopy", "--compress-debug-sections=zstd", program)
    assert "ZSTD" in tool(program.parent, "readelf", "--section-details", program)
    return program


def line_of(text, source="builds.c"):
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [i + 1 for i, line in enumerate(lines) if f"/* {text} */" in line]
    return number


def site_of(tables, size):
    [site] = [site for site in tables["sites"] if site["malloc"]["bytes"] == size]
    assert not site["truncated"]
    return site


def chain(tables, size):
    return [(frame["function"], frame["line"]) for frame in site_of(tables, size)["frames"][:3]]


def assert_lines(tables, main_source="builds.c"):
    callers = [
        ("caller", line_of("the caller's line")),
        ("main", line_of("main's line", main_source)),
    ]
    assert chain(tables, COMMON) == [("helper", line_of("the helper's line")), *callers]
    assert chain(tables, RARE) == [("helper", line_of("the helper's rare line")), *callers]
    assert not tables.warns(UNREAD)


def holder_of_orders(tables):
    [group] = [group for group in tables["heap"]["groups"] if group["count"] == 1000]
    return group["type"], group["holder"]


BUILDS = {
    "dwo": lambda directory: build(directory, "gcc", "-gsplit-dwarf"),
    "dwp": lambda directory: pack(build(directory, "clang", "-gsplit-dwarf", "-gdwarf-5")),
    "zstd": lambda directory: compress(build(directory, "gcc")),
    "blocks": lambda directory: build(directory, "clang", "-fbasic-block-sections=all"),
}


@pytest.mark.parametrize("kind", BUILDS)
def test_inlined_helper_has_its_line_and_its_holder(tmp_path, kind):
    tables = attached([BUILDS[kind](tmp_path)], "--heap")
    assert_lines(tables)
    assert holder_of_orders(tables) == ("order", "g_shelf.newest")


@pytest.mark.parametrize("kind", BUILDS)
def test_a_stripped_copy_is_named_afterwards_from_a_build_that_has_moved(tmp_path, kind):
    tool(tmp_path, "strip", "-o", "shop", BUILDS[kind](tmp_path / "build"))
    moved = (tmp_path / "build").rename(tmp_path / "kept")
    attached([tmp_path / "shop"], "--heap", "-o", tmp_path / "shop.nmt")
    [tables] = report(tmp_path / "shop.nmt", "--debug-dir", moved)
    assert_lines(tables)
    assert holder_of_orders(tables)[1] == "g_shelf.newest"


def test_offset_in_a_cold_part_counts_from_its_function(tmp_path):
    program, snapshot = build(tmp_path, "gcc"), tmp_path / "shop.nmt"
    tables = run([program], "-o", snapshot, stdin=subprocess.DEVNULL)
    listed = [line.split() for line in tool(tmp_path, "nm", "-P", program).splitlines()]
    symbols = {words[0]: [int(word, 16) for word in words[2:]] for words in listed}
    offset = site_of(tables, RARE)["frames"][1]["offset"]
    start, size = symbols["caller.cold"]
    assert start < symbols["caller"][0] + offset <= start + size and offset < 0
    assert f"caller-{-offset:#x} in shop" in nmtrace("report", snapshot, "--detail").stdout


def test_missing_split_files_give_a_warning_and_no_line(tmp_path):
    program = build(tmp_path, "gcc", "-gsplit-dwarf")
    remove_split_files(program)
    tables = attached([program], "--heap")
    assert chain(tables, COMMON)[:2] == [("caller", None), ("main", None)]
    [warning] = [text for text in tables["warnings"] if UNREAD in text]
    assert warning.startswith(str(program)) and ".dwo is missing" in warning


def test_warning_outlives_a_library_that_was_unloaded(tmp_path):
    flags = ["-O2", "-g", "-shared", "-fPIC", "-DPLUGIN_FUNCTION=plugin_one_keeps"]
    tool(tmp_path, "gcc", *flags, "-gsplit-dwarf", SOURCES / "plugin.c", "-o", "split.so")
    remove_split_files(tmp_path / "split.so")
    others = [WORKLOADS / "plugin-two.so"] * 40
    tables = run(workload("life", "plugins", tmp_path / "split.so", *others))
    assert tables.live("plugin_one_keeps")[0] and tables.warns(f"split.so has {UNREAD}")


def test_package_is_found_inside_the_container(tmp_path):
    program = pack(build(tmp_path / "build", "gcc", "-gsplit-dwarf", link=["-static"]))
    (tmp_path / "root/srv").mkdir(parents=True)
    for name in ("shop", "shop.dwp"):
        shutil.move(program.parent / name, tmp_path / "root/srv")
    assert_lines(attached(["chroot", tmp_path / "root", "/srv/shop"]))


def store_aligned(archive, name, path):
    """Pads the local header as zipalign does. Returns where the contents begin."""
    entry = zipfile.ZipInfo(name)
    padding = -(archive.fp.tell() + 30 + len(name) + 4) % PAGE
    entry.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
    archive.writestr(entry, path.read_bytes())
    return archive.fp.tell() - path.stat().st_size


def zipped(directory, *flags, launcher=None, link=()):
    """The command that maps two libraries from one archive, and the library that leaks."""
    library = build(directory, "gcc", "-fPIC", *flags, name="libshop.so", link=["-shared", *link])
    path = directory / "app.zip"
    if launcher:
        shutil.copy(launcher, path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("README", "text " * 1000, zipfile.ZIP_DEFLATED)
        other = store_aligned(archive, "lib/libother.so", WORKLOADS / "plugin-one.so")
        offset = store_aligned(archive, "lib/libshop.so", library)
    return [path if launcher else WORKLOADS / "zip_loader", path, "caller", other, offset], library


def test_library_inside_a_zip(tmp_path):
    command, library = zipped(tmp_path)
    tables = attached(command, "--heap")
    assert_lines(tables, "zip_loader.c")
    assert site_of(tables, COMMON)["category"] == "libshop.so"
    assert holder_of_orders(tables) == ("order", "g_shelf.newest")
    ids = {module["path"]: module["build_id"] for module in tables["modules"]}
    for name, path in (("libshop.so", library), ("libother.so", WORKLOADS / "plugin-one.so")):
        notes = tool(tmp_path, "readelf", "--notes", path)
        assert f"Build ID: {ids[f'{tmp_path}/app.zip!/lib/{name}']}\n" in notes
    assert not tables.warns("app.zip")


def test_zip_after_its_launcher_with_a_package_beside_it(tmp_path):
    command, library = zipped(tmp_path, "-gsplit-dwarf", launcher=WORKLOADS / "zip_loader")
    os.unlink(pack(library))
    assert_lines(attached(command), "zip_loader.c")


def test_allocator_inside_a_zip_is_probed(tmp_path):
    command, _ = zipped(tmp_path, link=["-fPIC", "-fno-builtin", SOURCES / "own_heap.c"])
    tables = run(command)
    assert_lines(tables, "zip_loader.c")
    assert tables["exact"]


def test_core_file_of_a_program_with_a_zip(tmp_path):
    target = Target(zipped(tmp_path)[0])
    target.advance()
    result = nmtrace("inspect", gcore(target.pid, tmp_path), "--heap", "--format=json")
    [tables] = parse(result.stdout)
    assert holder_of_orders(tables) == ("order", "g_shelf.newest")
    assert tables.warns("no build id of a library in a zip")
