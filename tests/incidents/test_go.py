"""Go programs with a known cause."""

import threading

from gos import *
from staging import *

CACHE = HERE / "cache.go"
REQUESTS = 5000


def serving(go, trouble, requests=REQUESTS, build="plain", profile=False):
    sources = [CACHE, HERE / "pprof.go"] if profile else [CACHE]
    target = Target([built(go, *sources, build=build), trouble, requests])
    target.advance("running")
    return target.pid


def check_map(answer, requests):
    answer.first_is(function="main.leakMap", line=marked_line(CACHE, "leakMap"), growing=True)
    served = answer.first["growth"] * 10 / 4096
    assert 1000 < served < 2600
    answer.first_is(kind="held", bytes=about((requests + served) * 4096))


@every_go
@pytest.mark.parametrize(
    "build, profile",
    [
        ("plain", True),
        ("stripped", True),
        ("plain", False),
        pytest.param("stripped", False, marks=quick),
    ],
)
def test_go_map(explain, go, build, profile):
    answer = explain(serving(go, "map", build=build, profile=profile))
    check_map(answer, REQUESTS)
    assert bool(answer.process["go"]["accounts"]["profile_rate"]) == profile


@every_go
@pytest.mark.parametrize("profile", [True, False])
@pytest.mark.parametrize("requests", [0, 100000], ids=["often", "seldom"])
def test_go_map_that_is_collected(explain, go, profile, requests):
    check_map(explain(serving(go, "map", requests, "stripped", profile)), requests)


@every_go
def test_go_goroutines(explain, go):
    answer = explain(serving(go, "goroutines", build="stripped"))
    answer.first_is(kind="threads", type="goroutine", growing=True, basis="measured")
    answer.first_is(function="main.leakGoroutine", line=marked_line(CACHE, "leakGoroutine"))
    assert "waiting in main.waiter" in answer.first["text"]


@every_go
@pytest.mark.parametrize("build", ["plain", "stripped"])
def test_go_calling_c(explain, go, build):
    target = Target([built(go, HERE / "cgo.go", build=build)])
    threading.Timer(2, target.process.stdin.write, [b"\n"]).start()
    answer = explain(target.pid)
    answer.first_is(function="main.leaky", line=marked_line(HERE / "cgo.go", "leaky"))
    answer.first_is(kind="lost", bytes=about(20_000_000))


@every_go
@pytest.mark.parametrize("profile", [True, False])
@pytest.mark.parametrize("turn", range(ROUNDS))
def test_go_cache_that_replaces_its_entries(explain, go, profile, turn):
    explain(serving(go, "healthy", profile=profile)).is_healthy()


@every_go
def test_go_garbage_that_is_never_collected(explain, go):
    target = Target([built(go, CACHE), "healthy", 20000], env=os.environ | {"GOGC": "off"})
    target.advance("running")
    answer = explain(target.pid)
    answer.first_is(kind="retention", bytes=about(answer.process["total"]["resident"]))
    assert answer.first["growing"] and "GOGC" in answer.first["advice"]


@every_go
def test_go_leak_in_a_service_that_works_flat_out(explain, go):
    source = SOURCES / "sessions.go"
    target = Target([built(go, source, build="stripped"), 1 << 40, 50])
    target.process.stdin.write(b"\n")
    time.sleep(5)
    answer = explain(target.pid)
    answer.first_is(function="main.remember", line=marked_line(source, "remember"), growing=True)
