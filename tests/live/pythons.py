"""The interpreters to test: Debian's, or for `make runtimes` those that it has fetched."""

import pytest
from harness import *

DEBIAN = Path("/usr/bin/python3")
RUNTIMES = ROOT / "build/runtimes"
OTHER_BUILDS = bool(os.environ.get("NMT_TEST_OTHER_BUILDS"))
RELEASES = [f"3.{minor}" for minor in range(9, 15)]


def conda(release):
    return RUNTIMES / f"py{release}/bin/python"


each_python = pytest.mark.parametrize(
    "python",
    [pytest.param(conda(release), id=release) for release in RELEASES]
    if OTHER_BUILDS
    else [pytest.param(DEBIAN, id="debian"), pytest.param(WORKLOADS / "embedded", id="libpython")],
)


def python_frames(site):
    frames = [frame for frame in site["frames"] if frame["module"] == "[python]"]
    return [[frame["function"], frame["file"], frame["line"]] for frame in frames]


def altered_copy(directory, *changes):
    """Debian's interpreter with some bytes replaced, such as the name of a symbol."""
    data = DEBIAN.read_bytes()
    for old, new in changes:
        assert old in data and len(old) == len(new)
        data = data.replace(old, new)
    (directory / "python3").write_bytes(data)
    (directory / "python3").chmod(0o755)
    return directory / "python3"
