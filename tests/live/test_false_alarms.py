"""Busy, healthy programs lose nothing. `make false-alarms` takes 20 censuses of each."""

import tempfile

import pytest
from harness import *
from services import jvm, node, postgres, python, redis

ROUNDS = int(os.environ.get("NMT_TEST_ROUNDS", 3))


@pytest.mark.parametrize("start", [redis, python, node, jvm, postgres])
def test_a_healthy_program_has_lost_next_to_nothing(start):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        pid = start(Path(directory))
        heaps = [inspect(pid, "--heap")["heap"] for _ in range(ROUNDS)]
        end_all()
    shares = [heap["lost"]["bytes"] / heap["bytes"] for heap in heaps]
    print(f"{start.__name__}: at most {max(shares):.3%} of {heaps[-1]['bytes'] // 1024} KiB")
    assert all(heap["lost"]["known"] for heap in heaps)
    assert max(shares) < 0.005, [
        group for group in heaps[shares.index(max(shares))]["groups"] if group["lost"]
    ]
