"""The ledger of a real cgroup, with a real limit."""

import itertools
import tempfile

from cgroups import *
from services import Postgres

MOUNT = Path("/sys/fs/cgroup")
POD = "0f3c9a52-7d1e-4b6a-9c2f-5e8d7a1b3c4d"
SERIALS = itertools.count(1)


class Container:
    """Named as the kubelet and containerd would. Its pod has the limit."""

    def __init__(self):
        self.id = f"{next(SERIALS):x}".ljust(64, "c")
        self.pod = MOUNT / f"kubepods{self.id[:4]}-pod{POD.replace('-', '_')}.slice"
        self.group = self.pod / f"cri-containerd-{self.id}.scope"
        self.group.mkdir(parents=True)
        for parent in (MOUNT, self.pod):
            (parent / "cgroup.subtree_control").write_text("+memory")
        (self.pod / "memory.max").write_text("600M")
        self.prefix = ["sh", "-c", f'echo $$ >{self.group}/cgroup.procs; exec "$@"', "-"]

    def usage(self):
        return int((self.group / "memory.current").read_text())


@pytest.fixture
def container():
    return Container()


@pytest.fixture
def shm():
    """A tmpfs, as containers have."""
    Path("/dev/shm").mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/dev/shm"], check=True)
    yield "/dev/shm"
    subprocess.run(["busybox", "umount", "-l", "/dev/shm"], check=True)


@pytest.mark.every_kernel
def test_a_container_is_named_and_its_rows_add_up(container, shm):
    pid, lazy = hoard("lazily_freed", 8, prefix=container.prefix)
    neighbour, in_memfds = hoard("memfds", 6, prefix=container.prefix)
    _, in_files = hoard("closed_files", 10, shm, prefix=container.prefix)
    ledger = Ledger("inspect", pid)

    has(ledger, container=container.id, pod=POD, own=True, other_processes=2, limit=600 * MIB)
    assert ledger["usage"] == pytest.approx(container.usage(), abs=MIB)
    assert ledger.bytes_of("lazily_freed") == pytest.approx(lazy, abs=MIB)
    assert ledger["reclaimable"] == pytest.approx(lazy, abs=MIB)
    has(ledger.holding("memfd"), pid=neighbour, bytes=in_memfds)
    has(ledger.holding("tmpfs"), name="/dev/shm/job-*.tmp", bytes=in_files, inferred=True)
    assert ledger.report["verdict"].startswith(f"Outside RSS: Container {container.id[:12]} of pod")
    metrics = nmtrace("inspect", pid, "--format=openmetrics").stdout
    assert f'container_id="{container.id}",pod_uid="{POD}",kind="tmpfs"}}' in metrics


def test_socket_buffers_have_a_row_by_their_holder(container):
    pid, sent = hoard("sockets", 20, prefix=container.prefix)
    ledger = Ledger("inspect", pid)
    has(ledger["rows"][0], kind="sockets", pid=pid, bytes=pytest.approx(sent, rel=0.15))
    assert ledger.bytes_of("unnamed") < ledger["usage"] * 0.02


def test_the_time_to_the_limit_is_when_the_kernel_kills(container, tmp_path):
    (container.pod / "memory.max").write_text("120M")
    pid, _ = hoard("memfds", 0, pause=250, prefix=container.prefix)
    ledger = Ledger("explain", pid, "-o", tmp_path / "a.nmt")
    start = time.monotonic()
    wait_until(lambda: "oom_kill 1" in (container.group / "memory.events").read_text())
    lasted = time.monotonic() - start
    print(nmtrace("explain", tmp_path / "a.nmt").stdout)
    print("killed after", lasted, "s; foretold", ledger["seconds_to_limit"])
    assert ledger["seconds_to_limit"] == pytest.approx(lasted, rel=0.3)
    assert re.match(r"Growing: .* memfds .* limit of 120.0 MiB in about", ledger.report["verdict"])


def test_after_an_oom_kill_the_memfds_are_blamed(container, tmp_path):
    pid, _ = hoard("memfds", 30, prefix=container.prefix)
    tracer = attach(pid, "--level", "pages", "-o", tmp_path / "a.nmt")
    ctl(pid, "summary")
    (container.pod / "memory.max").write_text("20M")
    assert tracer.processes()[0]["oom_killed"]
    ledger = Ledger("explain", tmp_path / "a.nmt")
    assert re.match(r"OOM kill: Process \d+ \(hoard\) held .* memfds", ledger.report["verdict"])


def test_an_empty_or_missing_cgroup_says_so(container, shm):
    _, held = hoard("closed_files", 10, shm, prefix=container.prefix)
    end_all()
    empty = Ledger("inspect", "--cgroup", container.pod)
    has(empty["rows"][0], name="/dev/shm/job-*.tmp", bytes=held)
    assert "no process" in empty["warnings"][0]
    assert "does not exist" in Ledger("inspect", "--cgroup", "gone")["warnings"][0]
    (bare := container.group / "bare").mkdir()
    assert "no memory controller" in Ledger("inspect", "--cgroup", bare)["warnings"][0]


def test_a_process_in_the_root_has_only_its_descriptors():
    pid, held = hoard("memfds", 6)
    ledger = Ledger("inspect", pid)
    assert ledger["rows"] == [] and "memory controller" in ledger["warnings"][0]
    has(ledger.causes[0], kind="shared", bytes=held)


def test_a_busy_postgres_leaves_under_2_percent_unnamed(container, shm):
    with tempfile.TemporaryDirectory(dir=shm, ignore_cleanup_errors=True) as name:
        (MOUNT / "cgroup.procs").chmod(0o666)
        (container.group / "cgroup.procs").chmod(0o666)
        server = Postgres(Path(name), "-c", "shared_buffers=256MB", prefix=container.prefix)
        busy_postgres(server)
        ledger = Ledger("inspect", server.pid)
        end_all()
    has(ledger.holding("shared"), pid=server.pid, mapped=True)
    assert ledger.bytes_of("unnamed") < ledger["usage"] * 0.02
    nameless = [row for row in ledger["rows"] if row["kind"] == "shared" and "count" not in row]
    assert sum(row["bytes"] for row in nameless) < ledger["usage"] * 0.02
