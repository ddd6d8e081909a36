"""A node service that keeps Buffers, which malloc has, or closures, which V8's heap has."""

from nodes import *
from staging import *

LEAK_RATE = 50 * 32768


def serve(node, mode, hasty_requests=0, flags=()):
    target = Target([node, *MAP_FLAGS, *flags, HERE / "server.js", mode, hasty_requests])
    target.advance("running")
    return target.pid


def watch_for_a_minute(pid, record_property):
    """A warm service may not collect its garbage Buffers once in 10 s."""
    report = json.loads(nmtrace("explain", pid, "-d", "1m", "--format", "json").stdout)
    record_property("said", report["verdict"])
    return report["causes"]


@quick
def test_node_keeps_buffers(node, explain):
    answer = explain(serve(node, "buffers"))
    answer.first_is(function="leakBuffer", line=line_of("leakBuffer", "server.js"), growing=True)
    answer.first_is(growth=about(LEAK_RATE))


def test_node_keeps_buffers_in_optimised_code(node, record_property):
    first = watch_for_a_minute(serve(node, "buffers", 20000), record_property)[0]
    assert (first["function"], first["growing"]) == ("leakBuffer", True)


def test_node_is_healthy(node, record_property):
    causes = watch_for_a_minute(serve(node, "healthy", 30000), record_property)
    assert not any(cause["growing"] for cause in causes)


@quick
def test_node_keeps_closures(node, explain):
    """V8's memory reducer may halve a young heap within the 10 s, which hides the leak."""
    answer = explain(serve(node, "closures", flags=["--no-memory-reducer"]))
    answer.first_is(type="V8 Heap", function=None, growing=True)
    assert "v8.writeHeapSnapshot()" in answer.first["advice"]
