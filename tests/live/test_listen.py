"""The HTTP port, on loopback, with Prometheus itself as one of its clients."""

import http.client
import socket
import urllib.error
import urllib.parse
import urllib.request

import pytest
from harness import *

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(address, path):
    with DIRECT.open(f"http://{address}{path}", timeout=PATIENCE) as answer:
        return answer.read()


def listening(*arguments):
    tracer = Tracer(*arguments, "--listen", "0")
    return tracer, re.search(r"listening on http://(.*)/metrics", tracer.said)[1]


def test_the_routes(tmp_path):
    target = Target(workload("crowd", "leak_one", 4))
    _, address = listening("attach", target.pid)
    target.advance()
    assert address.startswith("127.0.0.1:")
    assert parse(get(address, "/snapshot"))[0].live("leak_one") == (4 * MIB, 1024)
    subprocess.run(["promtool", "check", "metrics"], input=get(address, "/metrics?x=1"), check=True)
    profile = subprocess.check_output(
        ["go", "tool", "pprof", "-top", "-symbolize=none", f"http://{address}/debug/pprof/heap"],
        env={**os.environ, "PPROF_TMPDIR": str(tmp_path), "no_proxy": "*"},
        text=True,
    )
    assert re.search(r"4(096kB|MB) +100%.*leak_one", profile)
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(address, "/other")


def test_on_loopback_a_rebound_name_is_refused():
    _, address = listening("attach", Target(workload("crowd", "brief")).pid)
    port = address.split(":")[1]

    def status(host, path):
        with contextlib.closing(http.client.HTTPConnection(address, timeout=PATIENCE)) as client:
            client.request("GET", path, headers={"Host": host})
            return client.getresponse().status

    for path in ("/", "/metrics", "/snapshot", "/debug/pprof/heap"):
        assert [status(host, path) for host in (address, f"localhost:{port}")] == [200, 200]
        assert status(f"rebound.example:{port}", path) == 403


def test_prometheus_scrapes_a_system_and_answers_a_query(tmp_path):
    program = own_copy(tmp_path)
    targets = [Target([program, "leak_one", size]) for size in (3, 5)]
    _, address = listening("system", "--comm", program.name, "--level", "summary")
    for target in targets:
        target.advance()
    job = {
        "job_name": "nmtrace",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [address]}],
    }
    (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = f"127.0.0.1:{free.getsockname()[1]}"
    options = [f"--config.file={tmp_path}/config.yml", f"--storage.tsdb.path={tmp_path}/data"]
    spawn(["prometheus", *options, f"--web.listen-address={server}"], stderr=subprocess.DEVNULL)
    query = urllib.parse.quote(f'sum(nmtrace_process_malloc_bytes{{comm="{program.name}"}})')

    def answer():
        with contextlib.suppress(OSError):
            return json.loads(get(server, f"/api/v1/query?query={query}"))["data"]["result"]

    wait_until(answer)
    assert answer()[0]["value"][1] == str(8 * MIB)


def test_bad_clients_do_not_stall_tracing():
    target = Target(workload("crowd", "leak_one", 4))
    tracer, address = listening("attach", target.pid)
    host, port = address.split(":")
    requests = [b"", b"GET /met", b"\xff" * 20000, b"GET /snapshot HTTP/1.1\r\n\r\n"] * 10
    clients = [socket.create_connection((host, port)) for _ in requests]
    for client, request in zip(clients, requests):
        client.sendall(request)
    clients.pop().close()
    target.advance()
    assert b"# EOF" in get(address, "/metrics")

    clients += [socket.create_connection((host, port)) for _ in range(700)]
    assert statistics(tracer)["memory"]["descriptors"] < 600
    assert tracer.stop().live("leak_one") == (4 * MIB, 1024)
    for client in clients:
        client.close()


def test_a_port_in_use_is_found_before_tracing():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        target = Target(workload("crowd", "brief"))
        result = nmtrace("attach", target.pid, "--listen", f":{taken.getsockname()[1]}")
    assert result.returncode == 1 and "in use" in result.stderr and "tracing" not in result.stderr
