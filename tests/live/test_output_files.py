"""What root writes in a folder that others can write too."""

import ctypes
import threading

import pytest
from harness import *

FIXTURE = ROOT / "tests/fixtures/version-1.nmt"
OTHER = 54321
WITHOUT_SUDO = {name: value for name, value in os.environ.items() if name != "SUDO_UID"}


@pytest.fixture
def folders(tmp_path):
    """One that all can write, and one of root's with an empty file, which a recorder would take."""
    shared, private = tmp_path / "shared", tmp_path / "private"
    shared.mkdir()
    shared.chmod(0o777)
    private.mkdir(0o700)
    (private / "file").touch()
    return shared, private


def link(path, target, owner=OTHER):
    path.symlink_to(target)
    os.lchown(path, owner, owner)
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("option", ["-o", "--report-file", "--record"])
def test_what_another_user_planted_is_refused(folders, option):
    shared, private = folders
    target = Target(workload("crowd", "brief"))
    (shared / "file").touch()
    os.mkfifo(shared / "pipe")
    (home := shared / "home").mkdir(0o755)
    for name in ("file", "pipe", "home"):
        os.chown(shared / name, OTHER, OTHER)
    for path in (
        link(shared / "link", private / "file"),
        link(shared / "dangling", private / "new"),
        link(shared / "folder", private) / "new",
        link(shared / "ours", "link", owner=0),
        link(home / "link", private / "file"),
        shared / "file",
        shared / "pipe",
    ):
        result = nmtrace("attach", target.pid, "-d", "10ms", option, path)
        assert result.returncode == 1 and f"another user (uid {OTHER})" in result.stderr, path
        assert "tracing" not in result.stderr
    assert contents(private) == {"file": b""} and (shared / "file").read_bytes() == b""


def test_a_recording_is_not_appended_through_a_hard_link(folders):
    shared, private = folders
    os.link(private / "file", shared / "hard")
    target = Target(workload("crowd", "brief"))
    result = nmtrace("attach", target.pid, "-d", "10ms", "--record", shared / "hard")
    assert result.returncode == 1 and "several names" in result.stderr
    assert contents(private) == {"file": b""}


def test_links_planted_during_the_trace(folders):
    shared, private = folders
    (dumps := shared / "dumps").mkdir()
    target = Target(workload("crowd", "leak_one", 1))
    tracer = attach(
        *(target.pid, "-o", shared / "final", "--snapshot-dir", dumps),
        *("--record", dumps / "record", "--record-max-size=16K", "--interval=10ms"),
    )
    dumps.rename(shared / "moved")
    link(dumps, private)
    link(shared / "final", private / "file")
    assert "another user" in tracer.await_line("the recording has stopped")
    tracer.process.send_signal(signal.SIGUSR1)
    assert "another user" in tracer.await_line("a snapshot was not saved")
    assert "another user" in nmtrace("ctl", target.pid, "snapshot", shared / "final").stderr
    tracer.stop(status=1)
    assert contents(private) == {"file": b""}


def test_a_link_that_comes_and_goes_is_never_followed(folders):
    shared, private = folders
    (shared / "folder").mkdir()
    names = bytes(shared / "folder"), bytes(link(shared / "spare", private))
    libc, done = ctypes.CDLL(None), threading.Event()

    def swap():
        at_cwd, exchange = -100, 2
        while not done.is_set():
            libc.renameat2(at_cwd, names[0], at_cwd, names[1], exchange)

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        results = [nmtrace("report", FIXTURE, "-o", shared / "folder/file") for _ in range(40)]
    finally:
        done.set()
        swapper.join()
    assert any("another user" in result.stderr for result in results)
    assert contents(private) == {"file": b""}


def test_our_own_links_and_standard_output_work(folders):
    shared, private = folders
    text = nmtrace("report", FIXTURE).stdout
    assert nmtrace("report", FIXTURE, "--report-file=/dev/stdout").stdout == text
    for path, environment in (
        (link(shared / "roots", private, owner=0) / "file", WITHOUT_SUDO),
        (link(shared / "sudoers", private / "file"), {**WITHOUT_SUDO, "SUDO_UID": str(OTHER)}),
        (link(private / "unpacked", "file"), WITHOUT_SUDO),
    ):
        (private / "file").write_text("")
        assert nmtrace("report", FIXTURE, "--report-file", path, env=environment).returncode == 0
        assert (private / "file").read_text() == text
