"""Python services that grow, and one that does not."""

from pythons import DEBIAN, each_python
from staging import *


def serve(trouble, python=DEBIAN):
    return Target([python, HERE / "service.py", trouble]).pid


def line(name):
    return line_of(name, "service.py", "#")


@each_python
def test_a_dictionary_of_sessions(python, explain):
    answer = explain(serve("dict", python))
    answer.first_is(kind="held", function="remember_session", line=line("dict"), growing=True)
    assert answer.first["holder"].startswith("service.SESS")
    assert "other" not in answer.first["text"]


def test_views_that_keep_the_buffers_of_extensions(explain):
    answer = explain(serve("ext"))
    answer.first_is(function="thumb", line=line("thumb"), type="numpy.ndarray", growing=True)
    assert answer.first["holder"].startswith("service.KEEP")
    assert f"xml (service.py:{line('xml')})" in answer.first["text"]
    assert "score" not in answer.first["text"]


def test_a_cache_in_a_class(explain):
    answer = explain(serve("cache"))
    answer.first_is(kind="held", type="str", growing=True)
    assert answer.first["holder"].startswith("Cache.entries")
    assert answer.passes_through("Cache.get")


def test_tasks_that_wait_for_ever(explain):
    answer = explain(serve("tasks"))
    answer.first_is(kind="held", function="serve", line=line("tasks"), growing=True)


def test_cycles_while_the_collector_is_off(explain):
    answer = explain(serve("cycles"))
    answer.first_is(function="build_cycles", line=line("cycles"), type="Node", growing=True)
    assert "gc.collect()" in answer.first["advice"]


def test_a_python_service_that_replaces_its_sessions(explain):
    explain(serve("healthy")).is_healthy()


FRAMEWORK = """
def read_request(number):
    return {"path": f"/item/{number}", "headers": [f"x-{n}: {number}" for n in range(12)]}
def serve(view):
    print("ready", flush=True)
    for number in range(10**9):
        view(read_request(number))
        __import__("time").sleep(0.001)
"""
VIEW = """
SEEN = []
def view(request):
    SEEN.append((request, [None] * 30))
"""


def test_a_view_that_keeps_what_its_framework_made(directory, explain):
    for name, text in {
        "site-packages/framework.py": FRAMEWORK,
        "app.py": VIEW,
        "bin/serve": "import app, framework; framework.serve(app.view)",
    }.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    path = f"{directory}:{directory}/site-packages"
    answer = explain(Target([DEBIAN, directory / "bin/serve"], env={"PYTHONPATH": path}).pid)
    answer.first_is(function="view", line=4, growing=True)
    assert answer.first["holder"].startswith("app.SEEN")
