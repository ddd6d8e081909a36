"""Debian's own programs and libraries, misused and used well."""

import sys

import services
from services import QUIET, Postgres
from staging import *

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; worker_rlimit_nofile 16000;
events {{ worker_connections 8000; }}
http {{
    access_log off; client_header_timeout 1h; client_header_buffer_size 16k;
    server {{ listen unix:{}/socket; return 200 "hello"; }}
}}
"""
CLIENT = """
import resource, socket, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (16000, 16000))
kept = []
for step in range(10**9):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(sys.argv[1])
    if sys.argv[2] == "stalled" and step % 50 == 0 and len(kept) < 7000:
        connection.sendall(b"GET / HTTP/1.1\\r\\n" + b"X-Padding: 0123456789abcdef0123456789\\r\\n" * 200)
        kept.append(connection)
        time.sleep(0.004 * (step > 50000))
    else:
        connection.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
        connection.recv(1000)
        connection.close()
    if step == 50000: print("ready", flush=True)
"""
WORDS = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 200)"


def feed(process, statement, pause):
    """Has a shell write a statement for ever, with $i as its number."""
    script = f'for ((i = 0; ; i++)); do echo "{statement}"; ((i % 10)) || sleep {pause}; done'
    spawn(["bash", "-c", script], stdout=process.stdin, stderr=subprocess.DEVNULL)
    time.sleep(3)


def nginx(directory, clients="prompt"):
    (directory / "nginx.conf").write_text(NGINX.format(directory))
    server = spawn(["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"], **QUIET)
    wait_until((directory / "socket").exists)
    Target([sys.executable, "-c", CLIENT, directory / "socket", clients])
    return server.pid


def sqlite(directory, key="i"):
    shell = spawn(["sqlite3", "-cmd", "create table t (k primary key, v)"], stdin=subprocess.PIPE)
    feed(shell, f"{WORDS} replace into t select {key}, randomblob(300) from n;", 0.05)
    return shell.pid


def openssl(directory):
    speed = spawn(["openssl", "speed", "-seconds", 1200, "ecdsap256"], **QUIET)
    time.sleep(1)
    return speed.pid


def sqlite_library(directory):
    return stage("libraries", "statements", "fixed")


def openssl_library(directory):
    return stage("libraries", "connections", "fixed")


def bounded_redis(directory):
    server = Redis(directory)
    pid = server.start().pid
    load = ["redis-benchmark", "-s", server.socket, "-r", 20000, "-t", "set,get,hset", "-P", 16]
    assert spawn([*load, "-n", 500000], **QUIET).wait() == 0
    spawn([*load, "-l"], **QUIET)
    return pid


def warm(start, seconds):
    """Caches and compilers take a while to settle, and do grow meanwhile."""

    def start_and_wait(directory):
        pid = start(directory)
        time.sleep(seconds)
        return pid

    return pytest.param(start_and_wait, id=start.__name__)


@pytest.mark.parametrize(
    "start",
    [
        nginx,
        sqlite,
        openssl,
        sqlite_library,
        openssl_library,
        pytest.param(bounded_redis, marks=quick),
        warm(services.python, 5),
        warm(services.postgres, 20),
    ],
)
def test_healthy(explain, directory, start):
    pid = start(directory)
    for _ in range(ROUNDS):
        explain(pid).is_healthy()


def test_nginx_with_stalled_clients(explain, directory):
    answer = explain(nginx(directory, "stalled"))
    answer.first_is(kind="held", growing=True)
    assert answer.passes_through("ngx_create_temp_buf")


def test_postgres_that_prepares_for_ever(explain, directory):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    client = Postgres(directory).client("psql", "-qtA", **pipes)
    client.stdin.write(b"select pg_backend_pid();\n")
    backend = int(read_line(client.stdout))
    feed(client, "prepare s$i as select * from pgbench_accounts where aid = $i;", 0.02)
    answer = explain(backend)
    answer.first_is(kind="held", growing=True)
    answer.first_is(function="PrepareQuery")


def test_sqlite_whose_table_only_grows(explain, directory):
    answer = explain(sqlite(directory, "$i * 1000 + i"))
    answer.first_is(kind="held", growing=True, bytes=about(answer.process["total"]["resident"]))
    assert answer.passes_through("sqlite3_step")


@quick
def test_statements_that_are_never_finalized(explain):
    answer = explain(stage("libraries", "statements"))
    answer.first_is(kind="held", function="look_up_user", growing=True)
    answer.first_is(line=line_of("look_up_user", "libraries.c"))


def test_connections_that_are_never_freed(explain):
    answer = explain(stage("libraries", "connections"))
    answer.first_is(kind="lost", function="accept_client", growing=True)
    answer.first_is(line=line_of("accept_client", "libraries.c"))


def test_redis_whose_keys_never_expire(explain, directory):
    server = Redis(directory)
    pid = server.start().pid
    load = ["-s", server.socket, "-l", "-r", 10**9, "-t", "set", "-d", 200, "-c", 1]
    spawn(["redis-benchmark", *load], **QUIET)
    time.sleep(3)
    answer = explain(pid)
    answer.first_is(kind="held", growing=True)
    assert answer.first["holder"].startswith("server") and answer.first["function"]


def test_redis_with_a_subscriber_that_does_not_read(explain, directory):
    server = Redis(directory)
    pid = server.start().pid
    server.ask("config", "set", "client-output-buffer-limit", "pubsub 0 0 0")
    spawn(["redis-cli", "-s", server.socket, "subscribe", "news"], stdout=subprocess.PIPE)
    spawn(
        ["redis-benchmark", "-s", server.socket, "-l", "-c", 1, "publish", "news", "x" * 50],
        **QUIET,
    )
    time.sleep(3)
    answer = explain(pid)
    answer.first_is(kind="held", growing=True)
    assert answer.passes_through("publishCommand")


def test_redis_after_most_keys_are_deleted(explain, directory):
    server = Redis(directory)
    server.command += ["--enable-debug-command", "yes"]
    pid = server.start().pid
    server.ask("debug", "populate", "1000000", "key", "200")
    script = "for i = 0, 999999 do if i % 10 > 0 then redis.call('del', 'key:' .. i) end end"
    server.ask("eval", script, "0")
    answer = explain(pid)
    answer.first_is(kind="retention", type="jemalloc", bytes=about(260 * MIB))
    assert "fragmentation" in answer.first["advice"]
