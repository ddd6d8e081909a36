"""A node service that keeps Buffers, which malloc has, or closures, which V8's heap has."""

from nodes import *
from staging import *

LEAK_RATE = 50 * 32768


def serve(node, mode):
    target = Target([node, *MAP_FLAGS, HERE / "server.js", mode])
    target.advance("running")
    return target.pid


@quick
def test_node_keeps_buffers(node, explain):
    answer = explain(serve(node, "buffers"))
    answer.first_is(function="leakBuffer", file=str(HERE / "server.js"), growing=True)


@quick
def test_node_keeps_closures(node, explain):
    answer = explain(serve(node, "closures"))
    answer.first_is(type="V8 Heap", function=None, growing=True)
    assert "v8.writeHeapSnapshot()" in answer.first["advice"]
