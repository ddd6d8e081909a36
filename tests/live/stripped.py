"""Snapshots of one program, with its debug information and without."""

from types import SimpleNamespace

from harness import *

BUILT = WORKLOADS / "unnamed"
REBUILT = WORKLOADS / "unnamed-rebuilt"


def build_id(path):
    return re.search(
        r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", path], text=True)
    )[1]


def split_off(source, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", source, debug_file], check=True)
    return debug_file


def snapshot_of(program, path, *options):
    attached([program], "-o", path, *options)
    end_all()
    return path


def stacks(tables, kinds=("malloc", "mmap")):
    """Those that pass through the program, without addresses."""
    keys = ("module", "function", "offset", "file", "line")
    found = [
        [[os.path.basename(str(frame[key])) for key in keys] for frame in site["frames"]]
        for site in tables["sites"]
        if site["kind"] in kinds
    ]
    return sorted(stack for stack in found if any(frame[0] == "unnamed" for frame in stack))


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stripped")
    program = folder / "unnamed"
    subprocess.run(["strip", "-o", program, BUILT], check=True)
    whole = report(snapshot_of(BUILT, folder / "whole.nmt", "--heap"))[0]
    bare = snapshot_of(program, folder / "bare.nmt", "--heap")
    assert len(stacks(whole)) >= 7 and not report(bare)[0].sites("remember")
    return SimpleNamespace(program=program, whole=whole, bare=bare)


def named(path, *options, **streams):
    """The tables, and what was said."""
    result = nmtrace("report", path, "--format=json", *options, **streams)
    assert result.returncode == 0, result.stderr
    return parse(result.stdout)[0], result.stderr
