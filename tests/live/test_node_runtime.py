"""JavaScript frames against V8's own stack traces, and its heap against its own statistics."""

from nodes import *

SCRIPT = SOURCES / "scripts.js"
# No thread changes the heap after V8 has measured it.
COLLECTS_ALONE = ["--expose-gc", "--single-threaded-gc"]


def script(node, *arguments, flags=MAP_FLAGS):
    return [node, *flags, SCRIPT, *arguments]


def told_stacks():
    """The script's own frames in each, as pairs of function and line."""
    pattern = rf"at (?:(?:.*[. ])?(\w+)(?: \[as \w+\])? \()?{re.escape(str(SCRIPT))}:(\d+)"
    stacks = json.loads(Path("stacks.json").read_text())
    return [[(name, int(line)) for name, line in re.findall(pattern, stack)] for stack in stacks]


def own_frames(site):
    frames = [frame for frame in site["frames"] if frame["file"] == str(SCRIPT)]
    return [(re.sub(r"^<anonymous .*|^get ", "", f["function"]), f["line"]) for f in frames]


def sites_of(tables, size):
    """Those with blocks of that size."""
    blocks = [(site, site["malloc"]) for site in tables["sites"]]
    return [site for site, own in blocks if own["count"] and own["bytes"] == own["count"] * size]


def names(frames):
    return [name for name, _ in frames]


def launched(command):
    target = Launched(command)
    target.catch_up()
    target.advance()
    target.process.send_signal(signal.SIGTERM)
    return target.processes(128 + signal.SIGTERM)[0]


@pytest.mark.parametrize("trace", [attached, launched])
def test_frames_are_those_of_v8(node, trace):
    tables = trace(script(node, "frames"))
    sites = sites_of(tables, 50001)
    [told] = told_stacks()
    assert names(told) == ["keepBuffer", "latest", "", "load", "pages", "frames"]
    assert sum(site["malloc"]["count"] for site in sites) == 10
    for site in sites:
        assert names(own_frames(site)) == names(told) and site["stack_end"] == "entry"
    definition = SCRIPT.read_text().splitlines().index("function keepBuffer(size, tells) {") + 1
    assert own_frames(sites[0])[0][1] == definition
    assert not tables.warns("names")


@pytest.mark.parametrize("compiler", ["Function", "Maglev"])
def test_inlined_functions_are_those_of_v8(node, compiler):
    flags = [*MAP_FLAGS, "--allow-natives-syntax"]
    major = int(subprocess.check_output([node, "--version"])[1:].split(b".")[0])
    # Before node 23 TurboFan is all that there is.
    tier = f"Optimize{compiler if major >= 23 else 'Function'}OnNextCall"
    target = Target(script(node, "inlined", tier, flags=flags))
    target.advance("optimised")
    tracer = attach(target.pid)
    target.advance()
    tables = tracer.stop()
    if (major, compiler) == (24, "Maglev"):
        assert tables.warns("--no-maglev-inlining")
        assert names(own_frames(sites_of(tables, 50001)[0]))[0] == "both"
        return
    assert not tables.warns("inlined")
    for size, told in zip((50001, 100002), told_stacks(), strict=True):
        [site] = sites_of(tables, size)
        assert names(own_frames(site))[:4] == names(told)[:4]
        addresses = [frame["address"] for frame in site["frames"] if frame["file"] == str(SCRIPT)]
        assert addresses[0] == addresses[1] == addresses[2] != addresses[3]


@pytest.mark.parametrize(
    "flags, advice",
    [([], " ".join(MAP_FLAGS)), (MAP_FLAGS[:1], "--interpreted-frames-native-stack too")],
)
def test_a_missing_flag_is_named_and_stacks_still_reach_their_end(node, flags, advice):
    tables = attached(script(node, "frames", flags=["--no-sparkplug", *flags]))
    assert tables.warns(advice)
    assert {site["stack_end"] for site in sites_of(tables, 50001)} == {"entry"}
    assert not any(own_frames(site) for site in sites_of(tables, 50001))


def test_a_map_that_was_deleted_is_still_read(node):
    target = Target(script(node, "frames"))
    Path(f"/tmp/perf-{target.pid}.map").unlink()
    tracer = attach(target.pid)
    target.advance()
    assert names(own_frames(sites_of(tracer.stop(), 50001)[0])) == names(told_stacks()[0])


def heap_of(tables):
    return tables.category("V8 Heap", "resident") + tables.category("V8 Code", "resident")


@pytest.mark.parametrize("scenario", ["heap", "worker"])
def test_an_old_heap_is_found(node, scenario):
    target = Target(script(node, scenario, "wasm", flags=COLLECTS_ALONE))
    [size] = target.advance("filled")
    assert heap_of(inspect(target.pid)) == pytest.approx(size, rel=0.05)


@pytest.mark.parametrize("level", ["summary", "detail", "pages", "sampled"])
def test_a_growing_heap_is_not_that_of_whoever_touched_it(node, level):
    target = Target(script(node, "heap", "wasm", flags=COLLECTS_ALONE))
    tracer = attach(target.pid, "--level", level)
    [size] = target.advance("filled")
    assert heap_of(tracer.stop()) == pytest.approx(size, rel=0.05)


def test_a_heap_is_found_in_a_core_file(node, tmp_path):
    # gcore writes out all that is reserved, so there is no room for code.
    target = Target(script(node, "heap", flags=[*COLLECTS_ALONE, "--jitless"]))
    [size] = target.advance("filled")
    core = gcore(target.pid, tmp_path)
    tables = inspect(core)
    core.unlink()
    assert heap_of(tables) == pytest.approx(size, rel=0.1)
