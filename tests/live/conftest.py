import functools
import os
import signal

import harness
import pytest

# A shell makes background jobs ignore it, and a tracer that is starting would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@functools.cache
def why_not_live():
    doctor = harness.nmtrace("doctor")
    failures = [line for line in doctor.stdout.splitlines() if line.startswith("FAIL")]
    return f"cannot trace here: {failures}" if doctor.returncode else None


@pytest.fixture(autouse=True)
def live(request):
    if not request.node.get_closest_marker("unprivileged") and why_not_live():
        pytest.skip(why_not_live())
    yield
    harness.end_all()


def pytest_sessionfinish(session):
    """As root in CI nothing stands in a test's way, so a skip there is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and os.geteuid() == 0 and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
