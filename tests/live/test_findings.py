"""What a report concludes, and what it admits that it does not know."""

import subprocess

from harness import WORKLOADS, nmtrace, run, workload


def test_small_live_blocks_are_padding_and_not_retention():
    tables = run(workload("heap", "blocks", 300000), "--level=summary")
    assert tables["exact"] and not tables.finds("Retention")
    [padding] = [finding for finding in tables["findings"] if finding.startswith("Padding")]
    # glibc puts each block of 8 bytes in a chunk of 32.
    assert 0.95 < int(padding.split()[3]) / (300000 * 24) < 1.05


def test_a_program_with_no_allocator_to_probe_has_no_malloc_figures(tmp_path):
    program, saved = tmp_path / "stripped", tmp_path / "s.nmt"
    subprocess.run(["strip", "-o", program, WORKLOADS / "heap-static"], check=True)
    assert not run([program, "thousand"], "-o", saved)["malloc_measured"]
    assert "malloc: not measured" in nmtrace("report", saved).stdout
    assert "_malloc_" not in nmtrace("report", saved, "--format=openmetrics").stdout
    assert run(workload("heap-static", "thousand"))["malloc_measured"]
