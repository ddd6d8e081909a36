"""Naming a snapshot from elfutils' own server, and from bad ones, all on loopback."""

import http.server
import socket
import threading

from stripped import *

OWN_URL = "http://127.0.0.1:8002"


def fetched(traced, tmp_path, *options, prefix=(), **variables):
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment |= {"DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), **variables}
    return named(traced.bare, *options, prefix=prefix, env=environment)


@contextlib.contextmanager
def serving(answer):
    """Gives its URL, and the paths that it is asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            with contextlib.suppress(OSError):
                answer(self)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def sending(content):
    def answer(request):
        request.send_response(200)
        request.end_headers()
        request.wfile.write(content)

    return answer


def start_debuginfod(tmp_path, files, wanted):
    """It listens on every address, so it gets a network of its own. Gives the prefix to join it."""
    script = 'busybox ip link set lo up && echo ready && exec debuginfod -F -d "$@" 2>/dev/null'
    environment = {"PATH": os.environ["PATH"]}
    server = Target(
        ["unshare", "-n", "sh", "-c", script, "-", tmp_path / "index", files], env=environment
    )
    joined = ["nsenter", "-n", "-t", str(server.pid)]

    def has(path):
        shutil.rmtree(tmp_path / "trial", ignore_errors=True)
        variables = {"DEBUGINFOD_URLS": OWN_URL, "DEBUGINFOD_CACHE_PATH": tmp_path / "trial"}
        command = [*joined, "debuginfod-find", "debuginfo", build_id(path)]
        return not subprocess.run(
            command, env=environment | variables, capture_output=True
        ).returncode

    wait_until(lambda: all(map(has, wanted)))
    return joined


def test_a_real_server_gives_the_frames_with_the_file_that_dwz_shares(traced, tmp_path):
    files = [split_off(program, tmp_path / "served" / program.name) for program in (BUILT, REBUILT)]
    shared = tmp_path / "served/shared"
    subprocess.run(["dwz", "-m", shared, "-M", "/nowhere/common", *files], check=True)
    joined = start_debuginfod(tmp_path, tmp_path / "served", [*files, shared])
    tables, said = fetched(
        traced, tmp_path, "--debuginfod", f" {OWN_URL.upper()}/ \r\n", prefix=joined
    )
    assert stacks(tables) == stacks(traced.whole) and "warning" not in said
    assert (tmp_path / "cache" / build_id(shared) / "debuginfo").exists()


def test_the_network_is_used_only_when_asked_and_for_what_is_missing(traced, tmp_path):
    with serving(lambda request: request.send_error(404)) as (url, asked):
        fetched(traced, tmp_path, DEBUGINFOD_URLS=url)
        fetched(traced, tmp_path, "--debug-dir", tmp_path, DEBUGINFOD_URLS=url)
        assert not asked
        fetched(traced, tmp_path, "--debug-dir", BUILT, "--debuginfod", url)
        assert not any(build_id(BUILT) in path for path in asked)
        _, said = fetched(traced, tmp_path, "--debuginfod", url)
    assert f"/buildid/{build_id(BUILT)}/debuginfo" in asked
    assert "no debug file was found for unnamed" in said


@pytest.mark.parametrize(
    "content, complaint",
    [
        (REBUILT.read_bytes, "is from another build"),
        (lambda: b"<html>Please log in</html>", "is no whole ELF file"),
        (lambda: BUILT.read_bytes()[:3000], "is no whole ELF file"),
    ],
)
def test_what_a_lying_server_sends_is_neither_used_nor_kept(traced, tmp_path, content, complaint):
    with serving(sending(content())) as (url, _):
        tables, said = fetched(traced, tmp_path, "--debuginfod", url)
    assert f"what debuginfod sent {complaint}" in said and tables == report(traced.bare)[0]
    with serving(sending(BUILT.read_bytes())) as (url, _):
        assert stacks(fetched(traced, tmp_path, "--debuginfod", url)[0]) == stacks(traced.whole)


def drip(request):
    sending(b"")(request)
    while request.wfile.write(b"x" * 20000):
        time.sleep(0.05)


@pytest.mark.parametrize("answer", [drip, lambda request: request.rfile.read()])
def test_a_server_that_never_finishes_is_given_up(traced, tmp_path, answer):
    with serving(answer) as (url, asked):
        tables, said = fetched(traced, tmp_path, "--debuginfod", url, "--debuginfod-timeout=0.5")
    assert "the time for debuginfod is up" in said and len(asked) == 1
    assert tables == report(traced.bare)[0]


def test_an_absent_server_or_client_is_a_warning(traced, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert fetched(traced, tmp_path, "--debuginfod", url)[1].count("Connection refused") == 1
        _, said = fetched(traced, tmp_path, "--debuginfod", url, PATH=str(tmp_path))
    assert "needs debuginfod-find, from the package debuginfod" in said


@pytest.mark.parametrize("value, complaint", [(" ", "empty"), ("localhost:8002", "http://")])
def test_what_is_no_url_is_refused(traced, value, complaint):
    result = nmtrace("report", traced.bare, "--debuginfod", value)
    assert result.returncode == 2 and complaint in result.stderr
