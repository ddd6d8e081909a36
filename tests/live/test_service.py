"""A master and its workers as one target."""

from harness import *

TABLE, SEGMENT = 16 * MIB, 24 * MIB
LEAK_RATE = 4 * 2048 * 50


def start(mode, count, program=WORKLOADS / "workers", **options):
    return Target([program, mode, count], **options).pid


def ask(*words, **options):
    result = nmtrace(*words, "--format=json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def pids_of(answer):
    return sorted(process["pid"] for process in answer["processes"])


def sizes(answer, kind):
    return [cause["bytes"] for cause in answer["causes"] if cause["kind"] == kind]


@pytest.mark.unprivileged
def test_shared_pages_count_once():
    master = start("idle", 5)
    family = [master, *children(master)]
    answer = ask("inspect", master, "--follow", "--heap")
    assert pids_of(answer) == sorted(family)
    for name, label in [("pss", "Pss"), ("rss", "Rss")]:
        total = sum(kilobytes(pid, "smaps_rollup", label) for pid in family)
        assert answer["service"][name] == pytest.approx(total, rel=0.01)
    assert answer["service"]["private"] < 4 * MIB
    assert sizes(answer, "held") == [pytest.approx(TABLE, rel=0.01)]
    assert sizes(answer, "shared") == [pytest.approx(SEGMENT, rel=0.01)]
    assert "PSS" in nmtrace("inspect", master, "--follow").stdout
    assert pids_of(ask("inspect", master)) == [master]
    assert "5 descendants, which --follow adds" in nmtrace("inspect", master).stderr


@pytest.mark.unprivileged
def test_workers_without_their_master_count_its_table_once():
    workers = children(start("idle", 3))
    for words in (workers, [",".join(map(str, workers))], ["\n".join(map(str, workers * 2))]):
        answer = ask("inspect", *words, "--heap")
        assert pids_of(answer) == sorted(workers)
        assert sizes(answer, "held") == [pytest.approx(TABLE, rel=0.01)]


def test_the_one_worker_that_leaks_is_named():
    master = start("leak_one", 5)
    first = ask("explain", master, "-d3")["causes"][0]
    assert (first["function"], first["growing"]) == ("keep_request", True)
    assert first["pids"] == [first["pid"]] == [children(master)[1]]
    assert f"in process {first['pid']}" in first["text"]


def test_workers_with_one_cause_are_summed(tmp_path):
    program = own_copy(tmp_path, "workers")
    master = start("leak_all", 4, program)
    answer = ask("explain", "--comm", program.name, "-d3", "-o", tmp_path / "a.nmt")
    first = answer["causes"][0]
    assert (first["function"], sorted(first["pids"])) == ("keep_request", children(master))
    assert first["growth"] == pytest.approx(4 * LEAK_RATE, rel=0.25)
    assert ask("explain", tmp_path / "a.nmt")["causes"] == answer["causes"]


def test_pages_that_workers_write_to_are_growth():
    master = start("write", 2)
    first = ask("explain", master, "-d2")["causes"][0]
    assert (first["kind"], first["function"], first["growing"]) == ("copied", "mark_rows", True)
    assert first["growth"] == pytest.approx(2 * 16 * PAGE * 50, rel=0.3)


def test_follow_takes_the_children_that_exist():
    master = start("leak_one", 3)
    tracer = attach(master, "--follow", "-d1")
    tables = {process["pid"]: process for process in tracer.processes()}
    assert sorted(tables) == sorted([master, *children(master)])
    assert tables[children(master)[1]].live("keep_request")[1] > 20


def test_workers_that_come_and_go_are_told_of():
    answer = ask("explain", start("come_and_go", 1), "-d2")
    assert "ended meanwhile" in answer["service"]["caveat"]
    assert not any(cause["growing"] for cause in answer["causes"])
    assert sizes(answer, "held")[0] == pytest.approx(TABLE, rel=0.05)


@pytest.mark.parametrize("command", [["inspect"], ["explain", "-d1"]])
def test_what_is_missing_gives_a_partial_answer_that_says_so(command, tmp_path):
    master = start("idle", 1)
    gone = spawn(["true"])
    gone.wait()
    answer = ask(*command, gone.pid, master)
    assert master in pids_of(answer)
    assert str(gone.pid) in str(answer["processes"][0]["warnings"])
    assert "No process matched" in ask(*command, "--comm", tmp_path.name[-14:])["verdict"]
    assert nmtrace(*command, master, "--comm=x").returncode == 2
    assert nmtrace(*command, master, "x").returncode == 2


def test_a_process_that_may_not_be_read_is_left_out(tmp_path):
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    own = spawn([*user, "sleep", "100"]).pid
    wait_until(lambda: Path(f"/proc/{own}/comm").read_text() == "sleep\n")
    roots = spawn(["sleep", "100"]).pid
    answer = ask("inspect", roots, own, prefix=user)
    assert pids_of(answer) == [own]
    assert f"leaves out process {roots}" in str(answer["processes"][0]["warnings"])
