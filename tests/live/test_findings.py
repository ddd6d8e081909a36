"""What the findings say, and what they must not."""

from harness import run, workload


def test_small_live_blocks_are_padding_and_not_retention():
    tables = run(workload("heap", "blocks", 300000), "--level=summary")
    assert tables["exact"] and not tables.finds("Retention")
    [padding] = [finding for finding in tables["findings"] if finding.startswith("Padding")]
    # glibc puts each block of 8 bytes in a chunk of 32.
    assert 0.95 < int(padding.split()[3]) / (300000 * 24) < 1.05
