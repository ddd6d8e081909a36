"""The builds of node to test: the one on PATH, and under `make runtimes` those that it fetched."""

import pytest
from harness import *

MAP_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
NODES = {"system": "node"}
if os.environ.get("NMT_TEST_OTHER_BUILDS"):
    NODES |= {path.parts[-3]: path for path in sorted(ROOT.glob("build/runtimes/node*/bin/node"))}


@pytest.fixture(params=NODES)
def node(request, tmp_path, monkeypatch):
    """It runs in a folder of its own, as a perf map brings a log file with it."""
    monkeypatch.chdir(tmp_path)
    yield NODES[request.param]
    end_all()
    for log in tmp_path.glob("isolate-*-v8.log"):
        Path(f"/tmp/perf-{log.name.split('-')[2]}.map").unlink(missing_ok=True)
