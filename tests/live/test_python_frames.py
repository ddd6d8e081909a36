"""Python's frames, against those that the interpreter itself lists."""

from pythons import *


def sites_by_size(tables):
    """A site may have made several of the blocks, whose sizes all differ."""
    return [site for site in tables["sites"] if site["malloc"]["bytes"] >= 100000]


def assert_stacks_equal(tables, stacks_file):
    expected = {}
    for size, stack in json.loads(stacks_file.read_text()).items():
        expected[str(stack)] = expected.get(str(stack), 0) + int(size)
    found = {}
    for site in sites_by_size(tables):
        stack = python_frames(site)
        if stack and stack[0][0] == "keep":
            found[str(stack)] = found.get(str(stack), 0) + site["malloc"]["bytes"]
    assert len(expected) > 25 and found == expected


@pytest.mark.every_kernel
@each_python
def test_frames_equal_tracebacks(python, tmp_path):
    tables = attached([python, SOURCES / "frames.py", tmp_path / "stacks"], "--depth=128")
    assert_stacks_equal(tables, tmp_path / "stacks")
    assert not tables.warns("Python")
