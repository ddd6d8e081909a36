"""The score. A row is an incident, with the rounds that it passed and what `explain` said last."""

import collections
import tempfile
from pathlib import Path

import harness
import pytest


@pytest.fixture
def directory():
    """One that a server's own user can reach."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        yield Path(name)
        harness.end_all()


@pytest.fixture(autouse=True)
def staged():
    doctor = harness.nmtrace("doctor")
    assert doctor.returncode == 0, doctor.stdout
    yield
    harness.end_all()


def pytest_terminal_summary(terminalreporter):
    rounds = collections.defaultdict(list)
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, []):
            rounds[report.nodeid.split("::test_")[-1]].append(report)
    for name, reports in sorted(rounds.items()):
        said = dict(reports[-1].user_properties).get("said", "")
        terminalreporter.line(f"{'right' if reports[-1].passed else 'WRONG'}  {name}: {said}")
    right = sum(reports[-1].passed for reports in rounds.values())
    terminalreporter.line(f"Score: {right} of {len(rounds)}")
