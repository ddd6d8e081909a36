"""Stored files, against protobuf's own reader and against earlier releases."""

import re
import zlib

import pytest
from harness import *

FIXTURES = ROOT / "tests/fixtures"
unprivileged = pytest.mark.unprivileged


def protoc(direction, data):
    command = ["protoc", f"--{direction}=nmtrace.Snapshot", "-I", ROOT / "docs", "snapshot.proto"]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def as_json(path):
    return json.loads(nmtrace("report", path, "--format=json").stdout)


def contains(value, expected):
    if isinstance(expected, dict):
        wanted = expected.keys() - {"findings"}
        return all(contains(value[key], expected[key]) for key in wanted)
    if isinstance(expected, list):
        return len(value) == len(expected) and all(map(contains, value, expected))
    return value == expected


@unprivileged
def test_the_documented_message_is_the_one_that_is_stored():
    written = subprocess.check_output([WORKLOADS / "write-proto"], text=True)
    assert written == (ROOT / "docs/snapshot.proto").read_text(), "run make proto"


@unprivileged
@pytest.mark.parametrize("name", ["version-1-jvm.nmt", "version-2.nmt", "version-2.nmtr"])
def test_a_stored_file_opens_whole(name):
    assert contains(as_json(FIXTURES / name), json.loads((FIXTURES / f"{name}.json").read_text()))


@unprivileged
@pytest.mark.parametrize("name", ["version-1.nmt", "version-1.nmtr", "version-1-jvm.nmt"])
def test_version_1_is_rewritten_whole_and_protoc_agrees(tmp_path, name):
    new = tmp_path / "new.nmt"
    nmtrace("report", FIXTURES / name, "-o", new)
    expected = as_json(FIXTURES / name)
    assert new.read_bytes()[8] == 2 and as_json(new) == expected

    text = protoc("decode", zlib.decompress(new.read_bytes()[20:]))
    assert not re.search(rb"^ *\d+[: ]", text, re.MULTILINE), "a field that the message lacks"
    assert b"\n  pid: %d\n" % expected["processes"][0]["pid"] in text
    payload = protoc("encode", text)
    packed = zlib.compress(payload)
    sizes = b"".join(size.to_bytes(4, "little") for size in (2, len(payload), len(packed)))
    new.write_bytes(b"NMTRACE\n" + sizes + packed)
    assert as_json(new) == expected


def test_a_recording_of_version_1_can_be_appended_to(tmp_path):
    path = tmp_path / "old.nmtr"
    path.write_bytes((FIXTURES / "version-1.nmtr").read_bytes())
    before = json.loads(nmtrace("report", path, "--at=1s", "--format=json").stdout)
    run(["true"], "--record", path)
    assert as_json(path)["processes"][0]["comm"] == "true"
    after = json.loads(nmtrace("report", path, "--at=1s", "--format=json").stdout)
    assert after["processes"][0]["sites"] == before["processes"][0]["sites"]
