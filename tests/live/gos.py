"""The releases of Go to test: the one on PATH, or for `make runtimes` those that it has fetched."""

import fcntl

from harness import *

GOS = (
    {path.parts[-3]: path for path in sorted(ROOT.glob("build/runtimes/go*/bin/go"))}
    if os.environ.get("NMT_TEST_OTHER_BUILDS")
    else {"debian": "go"}
)
BUILDS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "pie": ["-buildmode=pie", "-trimpath", "-ldflags=-s -w"],
}
every_go = pytest.mark.parametrize("go", GOS)


def built(go, *sources, build="plain", flags=()):
    """Go's own cache makes a second build quick."""
    name = "-".join([*(source.stem for source in sources), build, go])
    program = ROOT / "build/go" / name
    program.parent.mkdir(exist_ok=True)
    settings = {"GOCACHE": str(ROOT / "build/go-cache"), "CGO_ENABLED": "1", "CC": "cc"}
    command = [GOS[go], "build", *BUILDS[build], *flags, "-o", program, *sources]
    with open(program.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(command, env=os.environ | settings, check=True)
    return program


def marked_line(source, name):
    lines = source.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// line: {name}"))


def altered(program, directory, edit):
    contents = bytearray(program.read_bytes())
    edit(contents)
    (directory / program.name).write_bytes(contents)
    (directory / program.name).chmod(0o755)
    return directory / program.name


def of_unknown_release(program, directory):
    def edit(contents):
        version = contents.index(b"go1.", contents.index(b"\xff Go buildinf:"))
        contents[version : version + 6] = b"go1.99"

    return altered(program, directory, edit)


def check_callers(tables, expected):
    assert not tables["warnings"] and tables["exact"]
    for size, stack in expected.items():
        [site] = [s for s in tables["sites"] if s["malloc"]["bytes"] == 200 * int(size)]
        frames = [f"{frame['function']}:{frame['line']}" for frame in site["frames"]]
        wrappers = r"main\.main\.(func|gowrap)\d"
        assert [f for f in frames[frames.index(stack[0]) :] if not re.match(wrappers, f)] == stack
        assert not site["truncated"]
    assert len(expected) == 3 and tables.live("main.tidy") == (0, 0)
    assert tables.live("main.leaky") == (200 * 1001, 200)
