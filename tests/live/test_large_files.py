"""Small files that describe huge tables, and real ones, with little memory to read them in."""

import struct
import zlib

import pytest
from harness import *

LIMITED = ["prlimit", f"--as={600000 * 1024}"]
HEADING = bytes([0, 0, 0, 0, 0, 1, 1, 0])  # level, times, empty names and no exits
IDENTITY = bytes([1, 1, 1]) + bytes(8 + 10 + 12 + 6 + 3)  # a process up to its first array
ARRAYS = 16


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def snapshot(start, filler=b"", mebibytes=0, level=1):
    """The payload is `start` and then `filler` over and over, of which one MiB is compressed."""
    piece = filler * (MIB // len(filler)) if filler else b""
    packer = zlib.compressobj(level)
    stream = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    stream += (packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)) * mebibytes
    checksum = zlib.adler32(start)
    for _ in range(mebibytes):
        checksum = zlib.adler32(piece, checksum)
    stream += packer.flush()[:-4] + struct.pack(">I", checksum)
    sizes = len(start) + len(piece) * mebibytes, len(stream)
    return b"NMTRACE\n" + struct.pack("<III", 1, *sizes) + stream


def recording(*snapshots):
    frames = b""
    for index, body in enumerate(snapshots):
        fields = struct.pack("<IqQIII", min(index, 1), 0, index, 0, len(body), zlib.crc32(body))
        frames += b"NMTF" + fields + struct.pack("<I", zlib.crc32(b"NMTF" + fields)) + body
    return b"NMTRREC\n\1\0\0\0" + frames


def one_process(arrays):
    return HEADING + b"\1" + IDENTITY + arrays


def empty_processes(count):
    return snapshot(HEADING + number(count) + (IDENTITY + bytes(ARRAYS)) * count)


def sites_that_share_one_deep_stack():
    depth, count = 16000, 20000
    site = bytes(7) + number(depth) + bytes(15)
    frames = b"\1" + bytes(7) + number(depth) + bytes(depth)
    categories = b"\1\1" + bytes(11)
    return snapshot(
        one_process(bytes(3) + frames + categories + number(count) + site * count + bytes(9))
    )


FORGERIES = {
    "zeros": lambda: snapshot(b"", b"\0", 1024, level=9),
    "loosely packed zeros": lambda: snapshot(b"", b"\0", 1024),
    "a long array": lambda: snapshot(one_process(number(100 * MIB)), b"\1", 100),
    "many processes": lambda: empty_processes(99999),
    "overlapping stacks": sites_that_share_one_deep_stack,
}


def assert_refused(*arguments, saying):
    result = nmtrace(*arguments, prefix=LIMITED, stdout=subprocess.DEVNULL)
    assert result.returncode == 1 and re.search(saying, result.stderr), result.stderr


@pytest.mark.unprivileged
@pytest.mark.parametrize("name", FORGERIES)
def test_a_small_file_cannot_exhaust_memory(tmp_path, name):
    forged = FORGERIES[name]()
    empty = snapshot(one_process(bytes(ARRAYS)))
    for contents in (forged, recording(forged), recording(empty, forged)):
        (path := tmp_path / "file").write_bytes(contents)
        assert_refused("report", path, saying="does not fit|needs more than")
        assert_refused("diff", path, path, saying="does not fit|needs more than")


@pytest.mark.unprivileged
def test_the_frames_of_a_recording_share_one_allowance(tmp_path):
    frame = empty_processes(2000)
    (tmp_path / "short").write_bytes(recording(frame, frame))
    assert nmtrace("report", tmp_path / "short", prefix=LIMITED).returncode == 0
    (tmp_path / "long").write_bytes(recording(*[frame] * 100))
    assert_refused("report", tmp_path / "long", saying="far larger tables")


@pytest.mark.unprivileged
def test_a_file_larger_than_memory(tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.truncate(1024 * MIB)
    assert_refused("report", tmp_path / "sparse", saying="Cannot allocate memory")


def test_a_real_snapshot_opens_within_the_limit(tmp_path):
    live = run(workload("stacks", "paths", 2000, 11), "-o", tmp_path / "s.nmt")
    result = nmtrace("report", tmp_path / "s.nmt", "--format=json", prefix=LIMITED)
    assert len(live["sites"]) >= 2000 and parse(result.stdout) == [live]
