"""The command line: streams, statuses, files and mistakes."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest
from harness import (
    NMTRACE,
    PATIENCE,
    ROOT,
    Launched,
    Target,
    Tracer,
    attach,
    nmtrace,
    read_line,
    run,
    spawn,
    wait_until,
    workload,
)

FIXTURE = ROOT / "tests/fixtures/version-1.nmt"
unprivileged = pytest.mark.unprivileged


def assert_refused(result, status, text):
    assert (result.returncode, result.stdout) == (status, "")
    assert text in result.stderr and len(result.stderr.splitlines()) == 1, result.stderr


@pytest.mark.parametrize(
    "options",
    [["--detail"], ["--detail", "--scale=b"], ["--leaks", "--by=thread"], ["--format=json"]],
    ids=str,
)
def test_report_of_a_snapshot_equals_the_live_report(tmp_path, options):
    live = nmtrace(
        "run",
        *options,
        "-o",
        tmp_path / "s.nmt",
        "--report-file",
        tmp_path / "live",
        "--",
        *workload("objects", "containers"),
    )
    assert live.returncode == 0
    assert nmtrace("report", tmp_path / "s.nmt", *options).stdout == (tmp_path / "live").read_text()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_prints_the_report_and_saves_the_snapshot(tmp_path, ending):
    target = Target(workload("heap", "thousand"))
    tracer = spawn(
        [NMTRACE, "attach", target.pid, "--scale", " b ", "-o", tmp_path / "s.nmt"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    assert read_line(tracer.stderr).startswith("nmtrace: tracing")
    target.advance()
    tracer.send_signal(ending)
    report = tracer.communicate(timeout=PATIENCE)[0].decode()
    assert tracer.returncode == 0 and "malloc: 1000 #1, peak=1000 #1" in report
    assert nmtrace("report", tmp_path / "s.nmt", "--scale=1").stdout == report


def test_duration():
    target = Target(workload("heap", "thousand"))
    report = json.loads(nmtrace("attach", target.pid, "-d", "300MS", "--format", "JSON").stdout)
    assert report["duration"] >= 0.3 and not report["processes"][0]["exited"]
    assert (report["format"], report["version"], report["level"], report["kernel"]) == (
        "nmtrace",
        1,
        "detail",
        os.uname().release,
    )


def test_durations_and_counts_as_people_type_them():
    options = ["-d", "1h30m", "--interval", "5 min", "--stall-threshold=1d", "--max-blocks=1k"]
    result = nmtrace("run", *options, "--max-sites=10,000", "--", *workload("heap", "blocks", 1500))
    assert "for 5400 s" in result.stderr and "the limit of 1000 live blocks" in result.stderr


def test_diff_of_two_runs(tmp_path):
    for name, count in (("old", 100), ("new", 1380)):
        run(workload("heap", "blocks", count), "-o", tmp_path / name)
    run(workload("heap", "thousand"), "-o", tmp_path / "other")
    text = nmtrace("diff", tmp_path / "old", tmp_path / "new", "--detail").stdout
    assert "(malloc=11KB type=heap +10KB #1380 +1280)" in text and "different programs" not in text
    [process] = json.loads(
        nmtrace("diff", tmp_path / "old", tmp_path / "other", "--format=json").stdout
    )["processes"]
    changes = {
        s["frames"][0]["function"]: s["malloc"]["bytes"]
        for s in process["sites"]
        if s["kind"] == "malloc"
    }
    assert changes == {"thousand": 1000, "blocks": -800}


def test_diff_of_two_programs_warns(tmp_path):
    heap, objects = tmp_path / "heap", tmp_path / "objects"
    run(workload("heap", "thousand"), "-o", heap)
    run(workload("objects", "containers"), "-o", objects)
    for name in ("text", "json", "html", "folded"):
        result = nmtrace("diff", heap, objects, "--format", name)
        assert result.returncode == 0
        assert "different programs (heap, then objects)" in result.stdout + result.stderr


def test_run_passes_on_streams_and_status():
    result = nmtrace("run", "sh", "-c", "cat; echo oops >&2; exit 7", input="hello")
    assert (result.returncode, result.stdout) == (7, "hello")
    assert "oops\n" in result.stderr and "Native Memory Tracking:" in result.stderr
    assert nmtrace("run", "--", "sh", "-c", "kill -USR1 $$").returncode == 128 + signal.SIGUSR1


def test_run_leaves_its_command_as_it_would_be():
    script = [
        "sh",
        "-c",
        "ulimit -n; ls /proc/$$/fd; nice; exec grep -E 'Sig(Blk|Ign)|ShdPnd' /proc/self/status",
    ]
    plain = subprocess.run(script, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert nmtrace("run", "--", *script).stdout == plain.stdout


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGUSR2])
def test_run_passes_on_signals(sent):
    tracer = Launched(workload("heap", "thousand"))
    tracer.advance()
    tracer.process.send_signal(sent)
    assert tracer.processes(128 + sent)[0].live("thousand") == (1000, 1)


def test_run_as_another_user():
    result = nmtrace(
        "run", "--user", "nobody", "--scale=B", "--", "sh", "-c", "id -un; id -G", cwd="/"
    )
    assert (
        result.stdout == "nobody\n65534\n"
        and ", exact" in result.stderr
        and "Warning" not in result.stderr
    )


def test_run_fails_as_env_does(tmp_path):
    assert_refused(nmtrace("run", "--", tmp_path / "absent"), 127, "No such file")
    assert_refused(nmtrace("run", "--", tmp_path), 126, "Permission denied")
    assert_refused(
        nmtrace("run", "--user=nobody-at-all", "--", "true"), 125, "no user 'nobody-at-all'"
    )
    assert_refused(
        nmtrace("run", "-o", tmp_path / "no/s.nmt", "--", "touch", tmp_path / "ran"),
        125,
        "cannot write",
    )
    assert not (tmp_path / "ran").exists()


def test_status_line_on_a_terminal():
    target = Target(workload("heap", "blocks", 1024))
    screen, terminal = pty.openpty()
    tracer = spawn([NMTRACE, "attach", target.pid], stdout=subprocess.DEVNULL, stderr=terminal)
    shown = bytearray()

    def shows(pattern):
        shown.extend(os.read(screen, 4096))
        return re.search(pattern, shown)

    wait_until(lambda: shows(b"nmtrace: tracing"))
    target.advance()
    wait_until(
        lambda: shows(rb"\r\x1b\[K[\d.]+ s, \d+ events/s, 8.0 KiB live, lost 0 events and 0 stacks")
    )
    tracer.send_signal(signal.SIGINT)
    assert tracer.wait(PATIENCE) == 0
    wait_until(lambda: shows(rb"\r\x1b\[K$"))


def test_hostile_names_stay_text(tmp_path):
    name = 'a\x1b[2J"\n\udcff'
    target = Target(workload("life", "rename_self", name))
    tracer = attach(target.pid, "-o", tmp_path / "s.nmt")
    target.advance()
    assert tracer.stop()["comm"] == 'a\x1b[2J"\n\ufffd'
    text = nmtrace("report", tmp_path / "s.nmt", "--by=thread", "--scale=B").stdout
    assert "\x1b" not in text and text.count('a\\x1b[2J"\\x0a\ufffd') == 2


@unprivileged
@pytest.mark.parametrize("command", ["attach", "inspect"])
def test_bad_targets(command):
    assert_refused(nmtrace(command, 2**22 + 1), 1, "no such process")
    assert_refused(nmtrace(command, "12x"), 2, "'12x' is not a PID")


def test_kernel_thread_and_thread_id():
    target = Target(workload("harm", "checksum"))
    target.advance("batches")
    thread = max(
        int(tid) for tid in os.listdir(f"/proc/{target.pid}/task") if int(tid) != target.pid
    )
    assert_refused(nmtrace("attach", thread), 1, f"a thread of process {target.pid}")
    assert_refused(nmtrace("attach", 2), 1, "kernel thread")


def test_no_privilege():
    target = Target(workload("heap", "thousand"))
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    assert_refused(nmtrace("attach", target.pid, prefix=powerless), 1, "sudo")
    assert_refused(nmtrace("inspect", target.pid, prefix=powerless), 1, "sudo")
    assert_refused(nmtrace("run", "true", prefix=powerless), 125, "sudo")
    doctor = nmtrace("doctor", prefix=powerless)
    assert doctor.returncode == 1 and re.search("FAIL +privilege .*sudo", doctor.stdout)


def with_mount(options, directory):
    return [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs -o {options} none {directory} && exec "$@"',
        "sh",
    ]


def test_no_btf():
    target = Target(workload("heap", "thousand"))
    assert_refused(
        nmtrace("attach", target.pid, prefix=with_mount("ro", "/sys/kernel/btf")),
        1,
        "CONFIG_DEBUG_INFO_BTF",
    )


def test_disk_fills_during_the_trace(tmp_path):
    target = Target(workload("heap", "thousand"))
    tracer = Tracer(
        "attach", target.pid, "-o", tmp_path / "s.nmt", prefix=with_mount("size=64k", tmp_path)
    )
    disk = os.open(f"/proc/{tracer.process.pid}/root{tmp_path}", os.O_RDONLY)
    with open(f"/proc/self/fd/{disk}/s.nmt", "wb", buffering=0) as earlier:
        size = earlier.write(b"x" * 100000)
    target.advance()
    assert tracer.stop(status=1).live("thousand") == (1000, 1)
    assert b"No space left on device" in tracer.process.stderr.read()
    assert os.listdir(disk) == ["s.nmt"] and os.stat("s.nmt", dir_fd=disk).st_size == size
    os.close(disk)


@unprivileged
@pytest.mark.parametrize(
    "option",
    [
        "--scale=TB",
        "--level=full",
        "--depth=0",
        "--depth=999",
        "-d-1",
        "-d5x",
        "-dnan",
        "--unwind=lbr",
        "--format=xml",
        "--by=",
        "--ring-size=1",
        "--max-overhead=0",
    ],
)
def test_bad_option_value(option):
    assert_refused(nmtrace("attach", 2**22 + 1, option), 2, "is not")


@unprivileged
def test_wrong_usage():
    for arguments in (
        [],
        ["trace"],
        ["attach"],
        ["attach", 1, 2],
        ["diff", "one"],
        ["report", "x", "--follow"],
    ):
        result = nmtrace(*arguments)
        assert (result.returncode, result.stdout) == (2, "") and result.stderr


@unprivileged
def test_outputs_and_rules_are_checked_before_tracing(tmp_path):
    (tmp_path / "rules").write_text("[Cache]\r\n\r\nfunktion = cache_*\r\n")
    absent = 2**22 + 1
    assert_refused(
        nmtrace("attach", absent, "--rules", tmp_path / "rules"), 1, "rules:3: the key 'funktion'"
    )
    assert_refused(nmtrace("attach", absent, "-o", tmp_path / "no/s.nmt"), 1, "No such file")
    assert_refused(nmtrace("attach", absent, "--report-file", tmp_path), 1, "directory")
    assert_refused(
        nmtrace("attach", absent, "-o", tmp_path / "s", "--report-file", tmp_path / "./s"),
        1,
        "named twice",
    )
    assert os.listdir(tmp_path) == ["rules"]


@unprivileged
def test_damaged_snapshots(tmp_path):
    whole = FIXTURE.read_bytes()
    damaged = {
        "is empty": b"",
        "is truncated": whole[:-20],
        "is corrupt": whole[:100] + bytes([whole[100] ^ 1]) + whole[101:],
        "newer than this nmtrace": whole[:8] + b"\x03" + whole[9:],
        "is not an nmtrace snapshot": b'{"format": "nmtrace"}',
    }
    for message, contents in damaged.items():
        (tmp_path / "s.nmt").write_bytes(contents)
        assert_refused(nmtrace("report", tmp_path / "s.nmt"), 1, message)
        assert_refused(nmtrace("diff", FIXTURE, tmp_path / "s.nmt"), 1, message)
    assert_refused(
        nmtrace("report", tmp_path / "s.nmt", "--report-file", tmp_path / "s.nmt"),
        1,
        "would overwrite",
    )


@unprivileged
def test_full_standard_output():
    with open("/dev/full", "w") as full:
        result = nmtrace("report", FIXTURE, stdout=full)
    assert result.returncode == 1 and "No space left" in result.stderr


@unprivileged
@pytest.mark.parametrize("name", ["version-1.nmt", "version-1.nmtr"])
def test_version_1_opens_whole(name):
    """Later versions may add members, and must keep these."""

    def contains(value, expected):
        if isinstance(expected, dict):
            return all(
                contains(value[key], part) for key, part in expected.items() if key != "findings"
            )
        if isinstance(expected, list):
            return len(value) == len(expected) and all(map(contains, value, expected))
        return value == expected

    assert contains(
        json.loads(nmtrace("report", FIXTURE.with_name(name), "--format=json").stdout),
        json.loads(FIXTURE.with_name(name + ".json").read_text()),
    )
