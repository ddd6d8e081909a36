"""Masters with workers, asked about by the master's PID."""

import threading

from services import QUIET, Postgres
from staging import *
from test_real import CLIENT, NGINX, feed


def test_postgres_with_one_backend_that_prepares_for_ever(explain, directory):
    server = Postgres(directory)
    server.client("pgbench", "-n", "-T", 1200, "-c", 4, "-R", 400, **QUIET)
    client = server.client("psql", "-qtA", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    client.stdin.write(b"select pg_backend_pid();\n")
    backend = int(read_line(client.stdout))
    feed(client, "prepare s$i as select * from pgbench_accounts where aid = $i;", 0.02)
    explain(server.pid).first_is(function="PrepareQuery", growing=True, pids=[backend])


def test_nginx_whose_workers_have_stalled_clients(explain, directory):
    settings = NGINX.format(directory).replace("master_process off", "user root; worker_processes 3")
    (directory / "nginx.conf").write_text(settings)
    command = ["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    master = spawn(command, **QUIET)
    try:
        wait_until((directory / "socket").exists)
        Target(["/usr/bin/python3", "-c", CLIENT, directory / "socket", "stalled"])
        answer = explain(master.pid)
        assert answer.first["pid"] in children(master.pid)
        answer.first_is(kind="held", growing=True)
        assert answer.passes_through("ngx_create_temp_buf")
    finally:
        master.terminate()
        master.wait()


def test_the_total_of_twenty_busy_backends_is_their_pss(directory):
    server = Postgres(directory, "-c", "shared_buffers=256MB")
    assert server.client("pgbench", "-i", "-s", 15, **QUIET).wait() == 0
    server.client("pgbench", "-n", "-S", "-T", 1200, "-c", 20, **QUIET)
    time.sleep(15)

    def pss():
        return sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in [server.pid, *children(server.pid)])

    before = pss()
    report = json.loads(nmtrace("inspect", server.pid, "--follow", "--format=json").stdout)
    print(report["service"], before)
    assert report["service"]["processes"] > 20
    assert report["service"]["pss"] == about((before + pss()) / 2, 0.01)
    first = report["causes"][0]
    assert first["kind"] == "shared" and 200 * MIB < first["bytes"] < 290 * MIB


def test_a_worker_that_reads_its_parents_objects(explain):
    target = Target(["/usr/bin/python3", HERE / "forked_worker.py"])
    threading.Timer(3, target.process.stdin.write, [b"\n"]).start()
    answer = explain(target.pid)
    answer.first_is(kind="copied", growing=True, bytes=about(154 * MIB), function="read_rows")
    assert "gc.freeze" in answer.first["advice"]


def test_a_worker_that_has_read_them_long_ago(explain):
    target = Target(["/usr/bin/python3", HERE / "forked_worker.py"])
    target.advance()
    explain(target.pid).first_is(kind="copied", growing=False, bytes=about(154 * MIB))
