"""Naming a snapshot of a stripped program from --debug-dir."""

import zlib

from stripped import *
from test_formats import protoc

SOURCE = (SOURCES / "unnamed.c").read_text().splitlines()


def line(mark):
    return next(n for n, text in enumerate(SOURCE, 1) if f"line: {mark} " in text)


def holders(tables):
    return {group["holder"]: group["count"] for group in tables["heap"]["groups"]}


def rewritten(path, new, edit):
    payload = protoc("encode", edit(protoc("decode", zlib.decompress(path.read_bytes()[20:]))))
    packed = zlib.compress(payload)
    sizes = b"".join(size.to_bytes(4, "little") for size in (2, len(payload), len(packed)))
    new.write_bytes(b"NMTRACE\n" + sizes + packed)
    return new


@pytest.mark.parametrize(
    "place", [".build-id/{}/{}.debug", "usr/lib/debug/.build-id/{}/{}.debug", "a b/any name"]
)
def test_frames_are_those_of_a_trace_that_had_the_debug_file(traced, tmp_path, place):
    path = split_off(BUILT, tmp_path / place.format(build_id(BUILT)[:2], build_id(BUILT)[2:]))
    shutil.copy(traced.program, tmp_path / "unnamed")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "circle").symlink_to(".")
    tables, said = named(traced.bare, "--debug-dir", tmp_path)
    assert stacks(tables) == stacks(traced.whole)
    assert f"naming unnamed from {path}" in said and "warning: unnamed" not in said
    [site] = tables.sites("remember")
    assert [(frame["function"], frame["line"]) for frame in site["frames"][:3]] == [
        (name, line(name)) for name in ("blank", "remember", "main")
    ]


def test_holders_get_their_variables_and_members(traced):
    tables, _ = named(traced.bare, "--debug-dir", BUILT)
    found, true = holders(tables), holders(traced.whole)
    for holder in ("store.newest", "store.rows[]", "store.spares[]"):
        assert found[holder] == true[holder]
    [twins] = [holder for holder in found if holder and "twin" in holder]
    assert sorted(twins.split("|")) == ["twin_one", "twin_two"] and found[twins] == 16
    before = report(traced.bare)[0]["heap"]["groups"]
    for column in ("bytes", "count"):
        assert sum(g[column] for g in tables["heap"]["groups"]) == sum(g[column] for g in before)


def test_every_reader_of_files_names_them_and_the_names_can_be_saved(traced, tmp_path):
    before = nmtrace("explain", traced.bare).stdout
    assert "unnamed+0x" in before and "--debug-dir" in before
    after = nmtrace("explain", traced.bare, "--debug-dir", BUILT).stdout
    assert f"unnamed.c:{line('blank')}" in after and "store.newest" in after
    assert "unnamed+0x" not in after and "--debug-dir" not in after
    checked = nmtrace("check", traced.bare, "--max-peak=1M", "--debug-dir", BUILT)
    assert checked.returncode == 3 and "unnamed.c:" in checked.stdout
    assert (
        nmtrace("diff", traced.bare, traced.bare, "--debug-dir", BUILT).stderr.count("naming") == 2
    )

    saved = tmp_path / "named.nmt"
    once, _ = named(traced.bare, "--debug-dir", BUILT, "-o", saved)
    assert report(saved)[0] == once == named(saved, "--debug-dir", BUILT)[0]


def test_a_trace_and_a_core_file_take_the_directory_too(traced, tmp_path):
    split_off(BUILT, tmp_path / "debug/deep/down.dbg")
    target = Target([traced.program])
    tracer = attach(target.pid, "--heap", "--debug-dir", tmp_path / "debug")
    target.advance()
    tables = tracer.stop()
    assert stacks(tables) == stacks(traced.whole)
    core = inspect(gcore(target.pid, tmp_path), "--heap", "--debug-dir", tmp_path / "debug")
    assert holders(tables)["twin_one[]"] == holders(core)["twin_one[]"] == 8


def test_a_touch_gets_its_own_line(traced, tmp_path):
    path = snapshot_of(traced.program, tmp_path / "pages.nmt", "--level=pages")
    [site] = named(path, "--debug-dir", BUILT)[0].sites("touch_pages", "fault")
    assert [frame["line"] for frame in site["frames"][:1]] == [line("touch")]

    # An older file has only the function's start, whose line would be wrong.
    older = rewritten(path, tmp_path / "older.nmt", lambda t: re.sub(rb"line_address: \d+", b"", t))
    [site] = named(older, "--debug-dir", BUILT)[0].sites("touch_pages", "fault")
    assert not site["frames"][0]["line"] and functions(site)[1] == "main"


def test_a_snapshot_of_an_earlier_release_is_named(traced, tmp_path):
    def forget(text):
        return re.sub(rb"(line_address|root_span): \d+", b"", text)

    tables, _ = named(rewritten(traced.bare, tmp_path / "older.nmt", forget), "--debug-dir", BUILT)
    assert stacks(tables) == stacks(traced.whole)
    assert holders(tables)["store"] and tables.warns("may also stand for the variables after it")


@pytest.mark.parametrize("name", ["unnamed", "unnamed.debug", ".build-id/{}/{}.debug"])
def test_a_file_of_another_build_is_refused_by_name(traced, tmp_path, name):
    path = split_off(REBUILT, tmp_path / name.format(build_id(BUILT)[:2], build_id(BUILT)[2:]))
    tables, said = named(traced.bare, "--debug-dir", tmp_path)
    assert f"{path} is from another build, with build id {build_id(REBUILT)}" in said
    assert build_id(BUILT) in said and tables == report(traced.bare)[0]


def test_what_cannot_help_is_said(traced, tmp_path):
    def said(*options):
        tables, text = named(traced.bare, *options)
        assert tables == report(traced.bare)[0]
        return text

    assert f"no debug file was found for unnamed, which has build id {build_id(BUILT)}" in said(
        "--debug-dir", tmp_path
    )
    assert f"{traced.program} is stripped too" in said("--debug-dir", traced.program.parent)
    assert f"{REBUILT} is from another build" in said("--debug-dir", REBUILT)
    (tmp_path / "unnamed.debug").write_bytes(BUILT.read_bytes()[:3000])
    assert "unnamed.debug is no whole ELF file" in said("--debug-dir", tmp_path)
    result = nmtrace("report", traced.bare, "--debug-dir", tmp_path / "absent")
    assert result.returncode == 2 and "absent': No such file" in result.stderr


def test_a_forged_build_id_goes_into_no_path(traced, tmp_path):
    def forge(text):
        return text.replace(build_id(BUILT).encode(), b"../../../etc/passwd")

    _, said = named(rewritten(traced.bare, tmp_path / "forged.nmt", forge), "--debug-dir", BUILT)
    assert "unnamed has no build id" in said
