"""What descriptors hold, whichever cgroup the process is in. tests/guest has cgroups of its own."""

import tempfile

from cgroups import *


def test_unmapped_memfds_are_counted_to_the_byte_and_survive_a_file(tmp_path):
    pid, held = hoard("memfds", 12)
    ledger = Ledger("inspect", pid, "-o", tmp_path / "a.nmt")
    has(ledger.holding("memfd"), name="/memfd:frame", bytes=held, count=12, pid=pid, growth=None)
    has(ledger.causes[0], kind="shared", type="/memfd:frame", bytes=held, pid=pid)
    assert not ledger["own"] and Ledger("report", tmp_path / "a.nmt") == ledger
    assert f"12 unmapped memfds /memfd:frame, held by process {pid}" in nmtrace("inspect", pid).stdout
    metrics = nmtrace("inspect", pid, "--format", "openmetrics").stdout
    assert f'kind="memfd",name="/memfd:frame",comm="hoard"}} {held}\n' in metrics


def test_what_is_in_rss_is_one_cause_and_not_two():
    pid, held = hoard("mapped_memfds", 12)
    ledger = Ledger("inspect", pid)
    has(ledger.holding("memfd"), bytes=held, mapped=True)
    assert sum(cause["bytes"] for cause in ledger.causes if cause["kind"] == "shared") == held


def test_tmpfs_files_are_named_by_what_their_names_share():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        pid, held = hoard("open_files", 12, directory)
        has(Ledger("inspect", pid).holding("tmpfs"), name=f"{directory}/job-*.tmp", bytes=held)
    [cause] = [cause for cause in Ledger("inspect", pid).causes if cause["bytes"] == held]
    assert cause["type"].endswith("job-*.tmp (deleted)") and "Close it" in cause["advice"]


@pytest.mark.parametrize(
    "scenario, count, prefix",
    [
        ("sockets", 4, []),
        ("unix_sockets", 40, []),
        ("sockets", 4, ["unshare", "--net", "sh", "-c", 'busybox ip link set lo up; exec "$@"', "-"]),
    ],
)
def test_socket_buffers_are_what_was_sent_and_a_little_more(scenario, count, prefix):
    pid, sent = hoard(scenario, count, prefix=prefix)
    ledger = Ledger("inspect", pid)
    holding = ledger.holding(scenario)
    assert sent <= holding["bytes"] <= sent * 1.15 and holding["unread"] == holding["bytes"]
    has(ledger.causes[0], kind="kernel", holder=f"process {pid} (hoard)")


def test_growth_is_measured_and_leads_the_answer():
    pid, _ = hoard("memfds", 0, pause=100)
    before, start = len(open_files(pid)), time.monotonic()
    first = Ledger("explain", pid, "-d", 3).causes[0]
    rate = (len(open_files(pid)) - before) * MIB / (time.monotonic() - start)
    has(first, kind="shared", growing=True, growth=pytest.approx(rate, rel=0.2))


def test_a_name_stays_text():
    pid, _ = hoard("memfds", 5, '\x1b[2J"\n')
    for arguments in (["inspect"], ["inspect", "--format=openmetrics"], ["explain", "-d", "0.2"]):
        text = nmtrace(*arguments, pid).stdout
        assert "/memfd:" in text and "\x1b" not in text


def test_without_a_memory_controller_the_answer_is_partial_and_says_so():
    pid, held = hoard("memfds", 5)
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs/cgroup; exec "$@"', "-"]
    ledger = Ledger("inspect", pid, prefix=hidden)
    has(ledger, path=None, usage=None, rows=[])
    assert ledger.holding("memfd")["bytes"] == held and "memory controller" in ledger["warnings"][0]
    assert "Partial: no cgroup with a memory" in nmtrace("inspect", pid, prefix=hidden).stdout


def test_a_missing_cgroup_says_so():
    for arguments in (["inspect"], ["explain", "-d", "0.2"]):
        result = nmtrace(*arguments, "--cgroup", "no/such/group")
        assert result.returncode == 0 and "Partial: it does not exist" in result.stdout


def test_workers_that_hold_the_same_are_summed():
    pids = [hoard("memfds", 3)[0] for _ in range(3)]
    first = Ledger("inspect", *pids).causes[0]
    assert (first["bytes"], first["count"], set(first["pids"])) == (9 * MIB, 9, set(pids))
