"""Asking a running tracer, and the snapshots that it saves by itself."""

import signal
import socket

import pytest
from harness import *


def socket_of(tracer):
    (path,) = Path("/run/nmtrace").glob(f"{tracer.process.pid}-*.sock")
    return path


def connect(tracer):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(socket_of(tracer)))
    client.settimeout(PATIENCE)
    return client


@pytest.mark.every_kernel
def test_the_words_of_jcmd(tmp_path):
    target = Target(workload("crowd", "leak_one", 4))
    tracer = attach(target.pid)
    refused = nmtrace("ctl", target.pid, "summary.diff")
    assert refused.returncode == 1 and "No baseline for comparison" in refused.stderr
    assert ctl(target.pid, "baseline") == "Baseline taken\n"
    target.advance()

    assert "malloc: 4MB #1024" in ctl(target.pid, "VM.native_memory", " Summary ", "SCALE=mb")
    assert "] leak_one" in ctl(target.pid, "detail") and "] leak_one" not in ctl(target.pid)
    assert "malloc: 4096KB +4096KB #1024 +1024" in ctl(target.pid, "summary.diff")
    assert "leak_one" in ctl(target.pid, "detail.diff")
    assert "Live blocks:  1024;" in ctl(target.pid, "statistics")
    ctl(target.pid, "snapshot", tmp_path / "now.nmt")
    assert report(tmp_path / "now.nmt")[0].live("leak_one") == (4 * MIB, 1024)

    path = socket_of(tracer)
    ctl(target.pid, "shutdown")
    assert patched_bytes(target.pid) == 0 and not path.exists()
    assert tracer.processes()[0].live("leak_one") == (4 * MIB, 1024)


def test_queries_lose_no_events_and_see_one_moment():
    target = Target(workload("crowd", "leak_one", 1500))
    tracer = attach(target.pid, "--ring-size", "8M")
    target.process.stdin.write(b"\n")
    while not select.select([target.process.stdout], [], [], 0)[0]:
        (now,) = parse(ctl(target.pid, "detail", "--format", "json"))
        assert now.live("leak_one") == (now["total"]["malloc"]["bytes"], now["grown"] // PAGE)
    tables = tracer.stop()
    assert tables["exact"] and tables.live("leak_one")[0] == 1500 * MIB


def test_statistics_agree_with_proc():
    tracer = attach(Target(workload("crowd", "brief")).pid)
    figures = statistics(tracer)
    resident = kilobytes(tracer.process.pid, "status", "VmRSS")
    assert figures["memory"]["resident"] == pytest.approx(resident, rel=0.05)
    assert figures["cpu"]["user"] + figures["cpu"]["system"] > 0
    assert figures["lost"] == {"events": 0, "stacks": 0}


def test_a_baseline_of_the_system_serves_each_process(tmp_path):
    program = own_copy(tmp_path)
    target = Target([program, "leak_one", 2])
    tracer = Tracer("system", "--comm", program.name, "--level", "summary")
    ctl(tracer.process.pid, "baseline")
    target.advance()
    assert "+2048KB #512 +512" in ctl(target.pid, "summary.diff")
    refused = nmtrace("ctl", target.pid, "shutdown")
    assert refused.returncode == 1 and f"its own PID, {tracer.process.pid}" in refused.stderr


def test_two_tracers_of_one_process_are_told_apart():
    target = Target(workload("crowd", "brief"))
    tracers = [attach(target.pid, "--level", level) for level in ("pages", "summary")]
    assert "both watch" in nmtrace("ctl", target.pid).stderr
    assert "level summary" in ctl(tracers[1].process.pid)


def test_other_users_are_refused_even_if_they_can_open_the_socket(tmp_path):
    target = Target(workload("crowd", "brief"))
    tracer = attach(target.pid)
    assert socket_of(tracer).stat().st_mode & 0o777 == 0o600
    socket_of(tracer).chmod(0o666)
    handle = os.open(socket_of(tracer), os.O_PATH)
    client = (
        f"import socket; s = socket.socket(socket.AF_UNIX); s.connect('/proc/self/fd/{handle}');"
        "print(s.recv(1))"
    )
    asked = subprocess.run(
        ["setpriv", "--reuid=61234", "/usr/bin/python3", "-c", client],
        pass_fds=[handle],
        capture_output=True,
        text=True,
        timeout=5,
    )
    os.close(handle)
    assert asked.stdout == "b''\n"


def test_bad_clients_do_not_stall_tracing():
    target = Target(workload("crowd", "leak_one", 4))
    tracer = attach(target.pid)
    silent = [connect(tracer) for _ in range(100)]
    for request in (b"\xff" * 1000, b"snapshot\n", b"snapshot -1\n", b"\n"):
        with connect(tracer) as client:
            client.sendall(request)
            assert b"does not understand" in client.recv(200)
    with connect(tracer) as vanishing:
        vanishing.sendall(f"snapshot {target.pid}\n".encode())
    target.advance()
    assert "#1024" in ctl(target.pid)
    assert tracer.stop()["exact"]
    for client in silent:
        client.close()


def test_the_socket_of_a_killed_tracer_is_ignored_and_then_removed():
    target = Target(workload("crowd", "brief"))
    killed = attach(target.pid)
    path = socket_of(killed)
    killed.process.kill()
    killed.process.wait()
    assert "no tracer is watching" in nmtrace("ctl", target.pid).stderr
    attach(target.pid)
    assert not path.exists()


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "words, message",
    [
        (["sumary"], "summary"),
        (["summary", "detail"], "only one"),
        (["snapshot"], "takes the file"),
        (["scale=TB"], "TB"),
    ],
)
def test_wrong_words(words, message):
    result = nmtrace("ctl", os.getpid(), *words)
    assert result.returncode == 2 and message in result.stderr


def saved(tracer):
    return report(tracer.await_line("saved a snapshot as").split(" as ")[1].strip())[0]


def test_a_snapshot_on_sigusr1_which_does_not_kill_the_command(tmp_path):
    launched = Launched(workload("crowd", "leak_one", 2), "--snapshot-dir", tmp_path)
    launched.advance()
    launched.process.send_signal(signal.SIGUSR1)
    assert saved(launched).live("leak_one") == (2 * MIB, 512)
    assert launched.finish() == 0


def test_sigusr1_reaches_a_command_that_handles_it(tmp_path):
    script = "trap 'echo heard; exit' USR1; echo ready; while :; do sleep 0.05; done"
    launched = Launched(["sh", "-c", script], "--snapshot-dir", tmp_path)
    launched.process.send_signal(signal.SIGUSR1)
    assert read_line(launched.process.stdout) == "heard\n"


def test_a_snapshot_once_rss_passes_a_size_and_one_at_death(tmp_path):
    target = Target(workload("crowd", "leak_one", 40))
    tracer = attach(target.pid, "--snapshot-at-rss", "20M", "--snapshot-dir", tmp_path)
    target.advance()
    passed = saved(tracer)
    assert passed["total"]["resident"] > 20 * MIB and not passed["exited"]
    target.process.kill()
    dead = saved(tracer)
    assert dead["exited"] and dead.warns("signal 9") and not dead["oom_killed"]
    assert dead.live("leak_one") == (40 * MIB, 10240)
    assert sorted(path.stem.split("-")[-1] for path in tmp_path.iterdir()) == ["killed", "rss"]
