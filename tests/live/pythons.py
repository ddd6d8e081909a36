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
    else [pytest.param(DEBIAN, id="debian")],
)


def python_frames(site):
    frames = [frame for frame in site["frames"] if frame["module"] == "[python]"]
    return [[frame["function"], frame["file"], frame["line"]] for frame in frames]
