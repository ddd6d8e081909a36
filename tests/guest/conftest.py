import os

import harness
import pytest


@pytest.fixture(autouse=True)
def in_guest():
    if not os.environ.get("NMTRACE_GUEST"):
        pytest.skip("it would probe every process on this machine; scripts/vmtest runs it in QEMU")
    yield
    harness.end_all()
