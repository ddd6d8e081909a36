"""`check`, on snapshots of real runs."""

import pytest
from peaks import *


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("check")
    runs = {
        "old": (["suite", 0, 20], ["--heap"]),
        "new": (["suite", 2000, 80], ["--heap", "--record", directory / "recording"]),
        "spikes": (["spikes", 30, 20], []),
        "pages": (["suite", 0, 1], ["--level", "pages"]),
    }
    for name, (scenario, options) in runs.items():
        saved(directory / name, *scenario, options=options)
    return directory


@pytest.mark.parametrize(
    "options, status",
    [
        ("new --max-lost 2000000", 0),
        ("new --max-lost 1999999", 3),
        ("old --max-lost 0", 0),
        (f"new --max-peak {88 * MIB + 2000000}", 0),
        (f"new --max-peak {88 * MIB + 1999999}", 3),
        ("recording --max-peak 50mb", 3),
        ("new --max-growth 230% --against old", 0),
        ("new --max-growth 210 --against old", 3),
        ("old --max-growth 0 --against new", 0),
        ("new --max-growth 0 --against new", 0),
        ("new --max-growth 5 --against old --ignore sort_batch", 3),
        ("new --max-growth 5 --against old --ignore sort_batch --ignore parse_*", 0),
        ("new --max-lost 0 --ignore suite", 0),
        ("new --max-lost 0 --ignore peaks", 0),
        ("new --max-lost 0 --ignore 1000-byte*", 0),
        ("new --max-lost 0 --ignore libc.so*", 3),
        ("new --max-peak 10M --ignore sort_batch", 0),
        ("spikes --max-peak 15M --ignore sort_batch", 3),
        ("spikes --max-peak 29M --ignore sort_batch", 0),
    ],
)
def test_status(files, options, status):
    result = nmtrace("check", *options.split(), cwd=files)
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    assert ("FAILED" in result.stdout) == (status == 3)


@pytest.mark.parametrize(
    "options, status, reason",
    [
        ("spikes --max-lost 1G", 1, "no census"),
        ("spikes --max-lost 1G --max-peak 1M", 1, "no census"),
        ("pages --max-peak 1G", 1, "level pages"),
        ("new --max-growth 900 --against pages", 1, "in the old snapshot, level pages"),
        # The 20 MiB and the table may or may not have been live together.
        ("spikes --max-peak 25M --ignore sort_batch", 1, "between 20.0 MiB and 28.0 MiB"),
        ("missing --max-peak 1G", 1, "No such file"),
        ("new --max-growth 5 --against missing", 1, "No such file"),
        ("new --max-peak 1G --report-file new", 1, "would overwrite"),
        ("new", 2, "nothing to check"),
        ("new --max-growth 5", 2, "needs --against"),
        ("new --max-peak 1G --against old", 2, "needs --max-growth"),
        ("new --max-peak lots", 2, "not a size"),
        ("new --max-growth -5 --against old", 2, "percentage"),
        ("new --max-peak 1G --format html", 2, "text or json"),
    ],
)
def test_what_cannot_be_answered_never_passes(files, options, status, reason):
    result = nmtrace("check", *options.split(), cwd=files)
    assert result.returncode == status and reason in result.stderr, result.stderr


def test_lost_events(tmp_path):
    path = tmp_path / "a.nmt"
    tracer = Launched(workload("peaks", "suite", 20000, 1), "--heap", "--ring-size=64K", "-o", path)
    with tracer.suspended():
        tracer.advance()
    tracer.process.stdin.close()
    assert tracer.processes()[0]["lost"]["events"]
    limits = ["--max-lost=1G", "--max-peak=1G", "--max-growth=5", "--against", path]
    results = check(path, *limits, status=1).values()
    assert len(results) == 3 and all("events were lost" in result["text"] for result in results)


def test_children_have_a_peak_but_no_census(tmp_path):
    saved(tmp_path / "a.nmt", "suites", options=["--follow", "--heap"])
    results = check(tmp_path / "a.nmt", "--max-lost=1G", "--max-peak=1M", status=1)
    assert re.search(r"for process \d+ \(peaks\), it has no census", results["lost"]["text"])
    assert results["peak"]["bytes"] == 20 * MIB + 200000


def test_a_late_attach_counts_the_old_heap(tmp_path):
    target = Target(workload("peaks", "suite", 0, 1))
    target.advance()
    attach(target.pid, "-o", tmp_path / "b.nmt").stop()
    assert check(tmp_path / "b.nmt", "--max-peak=4M", status=3)["peak"]["bytes"] >= 8 * MIB
