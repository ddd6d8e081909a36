"""The command `explain`. tests/incidents has whether its answers are true."""

import pty

from harness import *


def running(*scenario):
    target = Target(workload("staged", *scenario))
    target.advance("running")
    return target


def explain(*arguments, **options):
    result = nmtrace("explain", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def flat(text):
    return " ".join(text.split())


def test_one_screen_with_the_verdict_first(tmp_path):
    text = explain(running("many_callers").pid, "-d", 3, "-o", tmp_path / "a.nmt")
    lines = text.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert re.match(r"Leak: log_event \(staged.cpp:\d+\) has lost \d+\.\d MiB", text)
    order = ["1. Lost", "2. Held", "Holder  notes", "RSS is", "this rests on"]
    places = [flat(text).index(flat(words)) for words in order]
    assert places == sorted(places)

    assert explain(tmp_path / "a.nmt") == text
    assert "log_event (staged.cpp" in explain(tmp_path / "a.nmt", "--format=html")
    usual = nmtrace("report", tmp_path / "a.nmt").stdout
    assert usual.index("Causes:\n  1. log_event") < usual.index("Total:")
    causes = json.loads(explain(tmp_path / "a.nmt", "--format", "JSON"))["causes"]
    assert len(causes[0]["sites"]) == 40 and causes[0]["basis"] == "inferred"


def test_a_terminal_gets_a_progress_line():
    master, terminal = pty.openpty()
    command = [NMTRACE, "explain", running("many_callers").pid, "-d", 3]
    assert spawn(command, stdout=subprocess.DEVNULL, stderr=terminal).wait(PATIENCE) == 0
    assert re.search(rb"\d of 3 s: \d+ samples", os.read(master, 1 << 16))
    os.close(master)
    os.close(terminal)


def test_an_idle_process_gets_its_holders_and_the_reason_for_no_function():
    target = Target(workload("service", "old_leak", 0, 50000))
    target.advance()
    text = flat(explain(target.pid, "-d", 1))
    assert text.startswith("As far as can be seen, nothing is leaking. Largest: routes")
    assert "the process was idle" in text and "From" not in text


@pytest.mark.unprivileged
def test_without_privilege_it_takes_censuses_and_says_what_root_adds(tmp_path):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
    script = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))\n"
    script += "import time; kept = []; print('ready', flush=True)\n"
    script += "while True: kept.append(b'x' * (50000 + len(kept))); time.sleep(0.01)"
    target = Target([*nobody, "/usr/bin/python3", "-c", script])
    text = flat(explain(target.pid, "-d", 3, prefix=nobody))
    assert text.startswith("Growing: ") and "which root would add" in text


def leak_and_then(ending):
    script = "import ctypes, os, time; c = ctypes.CDLL(None); print('ready', flush=True); input()\n"
    script += f"for _ in range(200): c.malloc(50000); time.sleep(0.01)\n{ending}"
    target = Target(["/usr/bin/python3", "-c", script])
    tracer = Tracer("explain", target.pid, "-d", "1m")
    target.process.stdin.write(b"\n")
    return tracer


def test_a_target_that_ends_keeps_its_last_census():
    [tables] = leak_and_then("os._exit(0)").processes()
    assert tables["exited"] and tables["heap"]["lost"]["bytes"] > MIB


def test_a_target_that_execs_is_explained_as_its_new_program():
    tracer = leak_and_then("os.execv('/bin/sleep', ['sleep', '600'])")
    wait_until(lambda: "(sleep)" in ctl(tracer.process.pid, "summary"))
    tables = tracer.stop()
    assert tables.warns("it called exec") and tables["heap"]["bytes"] < MIB


def test_ctrl_c_ends_it_early_with_an_answer():
    tracer = Tracer("explain", running("old_leak", 20000, 0, 0).pid, "-d", "1h")
    assert tracer.stop()["heap"]["lost"]["count"] == pytest.approx(20000, abs=2)


@pytest.mark.unprivileged
def test_snapshots_of_every_version_are_explained():
    for path in (ROOT / "tests/fixtures").glob("version-*.nmt*"):
        if path.suffix != ".json":
            assert "RSS is" in explain(path)


def test_a_core_file_is_explained(tmp_path):
    core = gcore(running("old_leak", 20000, 0, 0).pid, tmp_path)
    assert explain(core).startswith("Leak: 19.4 MiB is lost, with ")


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([], 2, "PID"),
        (["nginx"], 2, "is not a PID, and there is no snapshot"),
        ([4194305], 1, "4194305"),
        (["/etc/passwd"], 1, "/etc/passwd"),
        ([1, "--format=pprof"], 2, "text, json or html"),
    ],
)
def test_bad_input_is_named(arguments, status, words):
    result = nmtrace("explain", *arguments)
    assert (result.returncode, result.stdout) == (status, "") and words in result.stderr


def test_top_and_by_function(tmp_path):
    target = Target(workload("staged", "many_callers"))
    tracer = attach(target.pid, "-o", tmp_path / "a.nmt")
    target.advance("running")
    tables = tracer.stop()

    def text(*options):
        return nmtrace("report", tmp_path / "a.nmt", *options).stdout

    assert text("--leaks").count("; age: ") == 20
    assert re.search(r"\(\d+ more call sites omitted; --top \d+ lists all", text("--leaks"))
    assert text("--leaks", "--top", 3).count("; age: ") == 3
    groups = report(tmp_path / "a.nmt", "--by", "function")[0]["groups"]
    assert [group["name"] for group in groups[:2]] == ["log_event", "take_note"]
    assert groups[0]["malloc"]["bytes"] == tables.live("log_event()")[0]
    assert "take_note" not in text("--by=function", "--top=1").split("By function")[1]
    assert nmtrace("report", tmp_path / "a.nmt", "--top", 0).returncode == 2
