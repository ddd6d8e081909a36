"""Real OOM kills under a cgroup's limit, and what `explain` says of the files that they leave."""

import itertools

import pytest
from peaks import *

CGROUPS = Path("/sys/fs/cgroup")
LIMIT = 300 * MIB
numbers = itertools.count()


def limited(limit=LIMIT):
    (CGROUPS / "cgroup.subtree_control").write_text("+memory")
    (group := CGROUPS / f"victim{next(numbers)}").mkdir()
    (group / "memory.max").write_text(str(limit))
    return group


def warmed(target, group):
    (group / "cgroup.procs").write_text(str(target.pid))
    target.advance("warm")


def explained(path):
    """The causes, once what holds for every post-mortem has been checked."""
    screen = nmtrace("explain", path).stdout
    print(screen)
    document = answer("explain", path)
    assert screen.startswith("OOM kill: ") and document["verdict"].startswith("OOM kill: ")
    assert "corrupt" not in screen + json.dumps(document) and "reserve_pool" not in screen
    return document["verdict"], document["causes"]


def check_uploads(path, cache, error=0.05):
    verdict, causes = explained(path)
    assert verdict.startswith("OOM kill: buffer_upload") and "came in the last" in verdict
    assert causes[0]["bytes"] == pytest.approx(LIMIT - cache, rel=error)
    assert 0 < causes[0]["gained"] <= causes[0]["bytes"]
    return causes


def test_uploads_traced_from_the_start(tmp_path):
    snapshot, recording = tmp_path / "a.nmt", tmp_path / "a.nmtr"
    tracer = Launched(workload("peaks", "uploads", 39), "-o", snapshot, "--record", recording)
    warmed(tracer, limited())
    tracer.process.stdin.write(b"\n")
    [victim] = tracer.processes(128 + signal.SIGKILL)

    assert victim["oom_killed"] and not victim.warns("corrupt")
    for path in (snapshot, recording):
        first, second, *_ = check_uploads(path, 39 * MIB)
        assert (first["line"], first["basis"]) == (line_of("buffer_upload"), "measured")
        assert (second["function"], second["gained"]) == ("warm_cache", 0)
        assert second["bytes"] == pytest.approx(39 * MIB, rel=0.01)
    assert "OOM killer" in check(snapshot, "--max-peak", "9G", status=1)["peak"]["text"]
    print("said:", answer("explain", snapshot)["verdict"])


def test_the_one_that_held_most_and_the_one_that_gained_are_both_named(tmp_path):
    tracer = Launched(workload("peaks", "uploads", 80), "-o", tmp_path / "a.nmt")
    warmed(tracer, limited(100 * MIB))
    tracer.process.stdin.write(b"\n")
    tracer.processes(128 + signal.SIGKILL)
    verdict, _ = explained(tmp_path / "a.nmt")
    assert re.match("OOM kill: warm_cache .* Had just gained most: buffer_upload", verdict)


@pytest.mark.parametrize("level", ["detail", "pages", "sampled"])
def test_a_late_attach(tmp_path, level):
    target = Target(workload("peaks", "uploads", 39))
    warmed(target, limited())
    tracer = attach(target.pid, "--level", level, "-o", tmp_path / "a.nmt")
    target.process.stdin.write(b"\n")
    tracer.processes()
    _, second, *_ = check_uploads(tmp_path / "a.nmt", 39 * MIB, 0.2)
    assert second["bytes"] == pytest.approx(39 * MIB, rel=0.2) and not second["function"]


def test_level_summary_names_the_category(tmp_path):
    tracer = Launched(workload("peaks", "uploads", 4), "--level=summary", "-o", tmp_path / "a.nmt")
    warmed(tracer, limited(100 * MIB))
    tracer.process.stdin.write(b"\n")
    tracer.processes(128 + signal.SIGKILL)
    _, causes = explained(tmp_path / "a.nmt")
    assert causes[0]["holder"] == "peaks"
    assert causes[0]["bytes"] == pytest.approx(100 * MIB, rel=0.1)


def test_a_recording_whose_tracer_is_killed_next(tmp_path):
    group, recording = limited(), tmp_path / "a.nmtr"
    target, bystander = (Target(workload("peaks", "uploads", size)) for size in (39, 1))
    warmed(target, group)
    warmed(bystander, group)
    outputs = ["--record", recording, "--snapshot-dir", tmp_path]
    tracer = Tracer("system", "--cgroup", group.name, *outputs)
    target.process.stdin.write(b"\n")
    tracer.await_line("saved a snapshot")
    wait_until(lambda: any(process["death"] for process in report(recording)))
    tracer.process.kill()
    assert check_uploads(recording, 39 * MIB, 0.2)[0]["pid"] == target.pid
