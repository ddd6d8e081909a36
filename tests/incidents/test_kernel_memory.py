"""Trouble that no RSS shows."""

from cgroups import *
from services import Postgres
from staging import *


def test_unread_sockets(explain):
    pid, sent = hoard("sockets", 40)
    answer = explain(pid)
    answer.first_is(kind="kernel", type="TCP sockets", bytes=about(sent), pid=pid)
    assert answer.verdict.startswith("Outside RSS: ") and "it has not read" in answer.verdict


def test_unmapped_memfds(explain):
    pid, _ = hoard("memfds", 200)
    explain(pid).first_is(kind="shared", type="/memfd:frame", bytes=200 * MIB, count=200, pid=pid)


def test_sockets_that_keep_filling(explain):
    pid, _ = hoard("sockets", 0, pause=400)
    explain(pid).first_is(kind="kernel", type="TCP sockets", growing=True)


def test_the_cgroup_of_a_busy_postgres_is_named(directory, record_property):
    """In whichever cgroup the test is. `make cgroups` gives it one of its own."""
    server = Postgres(directory, "-c", "shared_buffers=256MB")
    busy_postgres(server)
    ledger = Ledger("inspect", server.pid)
    if ledger["usage"] is None:
        pytest.skip(ledger["warnings"][0])
    share = ledger.bytes_of("unnamed") / ledger["usage"]
    record_property("said", f"{share:.2%} of {ledger['usage'] >> 20} MiB is unnamed")
    assert share < 0.02 and ledger.holding("shared")["pid"] == server.pid
