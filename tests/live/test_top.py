"""`top` in a real terminal: a tmux server of the test's own."""

import os
import pty
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from harness import (
    NMTRACE,
    PATIENCE,
    WORKLOADS,
    Target,
    children,
    kilobytes,
    nmtrace,
    parse,
    patched_bytes,
    spawn,
    wait_until,
    workload,
)


class Terminal:
    """A shell that prints its terminal's modes, runs `top`, and prints its status and the modes."""

    def __init__(self, directory):
        self.directory = directory

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.directory / "tmux", *words]
        return subprocess.run(map(str, command), capture_output=True, text=True).stdout

    def start(self, *arguments):
        # Python's readline exports these, and curses would believe them.
        top = shlex.join(map(str, ["env", "-u", "LINES", "-u", "COLUMNS", NMTRACE, "top", *arguments]))
        modes = "echo modes $(stty -g | cksum)"
        script = f"trap : INT QUIT; {modes}; LC_ALL=C.UTF-8 {top}; echo status $?; {modes}; read x"
        self.tmux("new", "-d", "-x", 150, "-y", 30, "-c", self.directory, "sh", "-c", script)
        self.expect(r"\Anmtrace  ")

    def show(self, variables):
        return self.tmux("display", "-p", variables).strip()

    def pid(self):
        return children(self.show("#{pane_pid}"))[0]

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, pattern):
        """Waits until the screen matches."""

        def matches():
            self.screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, self.screen, re.MULTILINE)

        try:
            wait_until(matches)
        except AssertionError:
            pytest.fail(f"{pattern} never matched:\n{self.screen}")
        return re.search(pattern, self.screen, re.MULTILINE)

    def expect_restored(self):
        before, after = self.expect(r"^modes (.+)\n(?:.*\n)*status 0\nmodes (.+)").groups()
        assert before == after
        assert self.show("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") == "0 1 0"


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


def test_from_categories_to_a_stack_with_sorting_and_a_filter(terminal):
    target = Target(workload("stacks", "two_callers"))
    terminal.start(target.pid)
    target.advance()
    terminal.press("u")
    terminal.expect(r"RESIDENTv +MALLOC +BLOCKS +PEAK +COMMITTED +RESERVED +CATEGORY")
    rss = kilobytes(target.pid, "smaps_rollup", "Rss")
    terminal.expect(rf"^ *{rss} +300 +2 +300 .* Total$")

    terminal.press("s", "Down", "Enter")
    terminal.expect(r"stacks > stacks  level detail")
    terminal.expect(r" 200 .* wrapper < second_caller.*\n.* 100 .* wrapper < first_caller")
    terminal.press("r")
    terminal.expect(r"MALLOC\^.*\n.* wrapper < first_caller.*\n.* wrapper < second_caller")
    terminal.press("/", "SECOX", "BSpace", "ND", "Enter")
    terminal.expect(r"filter: SECOND(.*\n)+1/1 ")
    terminal.press("Enter")
    terminal.expect(r"MALLOC 200 .*\n wrapper\+0x\w+ in stacks at .*stacks.c:10\n second_caller")

    terminal.press("Left", "Escape")
    terminal.expect(r"^1/2 ")
    terminal.press("Left", "Left")
    terminal.expect(rf"1 process(.*\n)+ *{target.pid} +{rss} +300 .* stacks ")
    terminal.press("q")
    terminal.expect_restored()
    assert patched_bytes(target.pid) == 0


def test_a_baseline_a_saved_snapshot_and_an_exit(terminal, tmp_path):
    target = Target(workload("growth", "before_attach"))
    terminal.start(target.pid)
    target.advance("filled")
    terminal.press("b", "u")
    terminal.expect(r"baseline at (.*\n)+.* 67112960 +0 +2 .* Total")
    target.advance()
    terminal.expect(r" \+1044480 +2 .* Total")
    terminal.press("Enter")
    terminal.expect(r"MALLOC\+/-v.*\n.* \+1048576 .* after_attach < before_attach")
    terminal.expect(r" -4096 .* touched < before_attach")
    terminal.press("B")
    terminal.expect(r"MALLOCv.*\n.* 67108864 .* touched < before_attach")

    for name, answer in (("é.nmt", "Saved é.nmt"), ("é.nmt", "exists"), ("no/s", "No such file")):
        terminal.press("w", "C-u", name, "Enter")
        terminal.expect(answer)
    (tables,) = parse(nmtrace("report", tmp_path / "é.nmt", "--format=json").stdout)
    assert tables.live("after_attach") == (2**20, 1)

    target.finish()
    terminal.expect(r"It has exited(.*\n)+.* 67108864 ")


def test_ctl_reaches_top_also_after_the_exit(terminal):
    target = Target(workload("stacks", "two_callers"))
    terminal.start(target.pid)
    top = terminal.pid()
    assert nmtrace("ctl", target.pid, "baseline").stdout == "Baseline taken\n"
    target.advance()
    assert "second_caller" in nmtrace("ctl", target.pid, "detail.diff", "scale=b").stdout
    target.finish()
    terminal.expect("It has exited")
    assert "It has exited" in nmtrace("ctl", top, "summary").stdout
    assert nmtrace("ctl", top, "shutdown").returncode == 0
    terminal.expect_restored()


def test_scrolling_and_resizing(terminal):
    target = Target(workload("stacks", "paths", 500, 9))
    terminal.start(target.pid)
    target.advance()
    terminal.press("Enter", "/", "go_", "Enter", "End")
    count = terminal.expect(r"^(50\d)/\1 ")[1]
    terminal.tmux("resize-window", "-x", 1, "-y", 1)
    terminal.press("!", "x", "/", "Enter")
    for width, height in ((20, 3), (250, 70), (80, 24)):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.press("PPage", "?", "x", "!", "x", "End")
        terminal.expect(rf"\Anmtrace(.*\n){{{height - 1}}}{count}/{count} ")
    assert "RESERVED" not in terminal.screen and " go_" in terminal.screen
    terminal.press("Home", "NPage")
    terminal.expect(rf"^2\d/{count} ")


@pytest.mark.parametrize("ending", ["C-c", "C-\\", signal.SIGTERM, "duration"])
def test_every_ending_restores_the_terminal_and_saves(terminal, tmp_path, ending):
    target = Target(workload("heap", "thousand"))
    terminal.start(target.pid, "-o", "last.nmt", *["-d", 2] * (ending == "duration"))
    if ending == signal.SIGTERM:
        os.kill(terminal.pid(), ending)
    elif ending != "duration":
        terminal.press(ending)
    terminal.expect_restored()
    assert parse(nmtrace("report", tmp_path / "last.nmt", "--format=json").stdout)
    assert patched_bytes(target.pid) == 0


def test_a_terminal_that_goes_away_ends_it_even_under_nohup():
    target = Target(workload("heap", "thousand"))
    ours, theirs = pty.openpty()
    command = ["env", "--ignore-signal=HUP", "TERM=xterm", NMTRACE, "top", target.pid]
    top = spawn(command, stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL)
    os.close(theirs)
    while b"CATEGORY" not in os.read(ours, 65536):
        pass
    os.close(ours)
    assert top.wait(PATIENCE) == 0


def test_the_system_with_hostile_names(terminal, tmp_path):
    prefix = f"t{os.getpid()}"
    names = [prefix + "plain", prefix + "\x1b[2J\n日"]
    programs = [shutil.copy(WORKLOADS / "growth", tmp_path / name) for name in names]
    idle, growing = (Target([program, "before_attach"]) for program in programs)
    terminal.start("--comm", prefix + "*")
    terminal.expect("2 processes  level pages(.*\n)+NOT EXACT")
    growing.advance("filled")
    shown = re.escape(prefix + r"\x1b[2J\x0a日")
    terminal.expect(rf"GROWNv.*\n *{growing.pid} .* 6\d\.\d MiB .* {shown} .*\n *{idle.pid} ")
    assert "MALLOC" not in terminal.screen

    terminal.press("Enter", "Enter")
    terminal.expect(rf"{growing.pid} {shown} > all sites(.*\n)+.* MiB .* faults: before_attach")
    terminal.press("Left", "Left", "/", "plain", "Enter", "Enter")
    terminal.expect(rf"\Anmtrace  {idle.pid} {prefix}plain ")


def test_a_census_and_what_changed_since_the_last(terminal):
    target = Target(workload("census", "slow_leak"))
    target.advance("grown")
    terminal.start(target.pid)
    terminal.press("u", "h")
    terminal.expect(r"> heap census")
    terminal.expect(r"^ *1200000 +50000 +node, held by server\.queues")
    target.advance("grown")
    terminal.press("h")
    terminal.expect(r"^ *1224000 +\+24000 +51000 +node, held by server\.queues")
    terminal.press("Left")
    terminal.expect("CATEGORY")


def test_level_sampled_ranks_sites_by_what_is_inferred(terminal):
    target = Target(workload("staged", "old_leak", 20000, 0, 1))
    target.advance("running")
    terminal.start(target.pid, "--level=sampled", "--max-overhead=10")
    terminal.expect("Total")
    terminal.press("Enter")
    terminal.expect(r"INFERRED.*\n *\d\d\.\d MiB .* login")


def test_warnings_and_help(terminal):
    target = Target(workload("stacks", "paths", 64, 6))
    terminal.start(target.pid, "--max-blocks=10")
    target.advance()
    warning = terminal.expect(r"^Warning \d of \d .*")[0]
    terminal.press("b")
    terminal.expect(rf"baseline at (.*\n)+{re.escape(warning[:70])}")
    terminal.press("!")
    terminal.expect(rf"^{target.pid}: .*\n?.*--max-blocks")
    terminal.press("x", "?")
    terminal.expect("Take a baseline")


@pytest.mark.unprivileged
def test_refusals():
    result = nmtrace("top", os.getpid())
    assert result.returncode == 1 and "top needs a terminal" in result.stderr
    ours, theirs = pty.openpty()
    for term, arguments, status, text in (
        ("dumb", [2**22 + 1], 1, "cannot draw on TERM=dumb"),
        ("unheard-of", [2**22 + 1], 1, "cannot draw on TERM=unheard-of"),
        ("xterm", [2**22 + 1], 1, "no such process"),
        ("xterm", [2**22 + 1, "--comm=x"], 2, "PID"),
    ):
        prefix = ["env", f"TERM={term}"]
        result = nmtrace("top", *arguments, prefix=prefix, stdin=theirs, stdout=theirs)
        assert (result.returncode, text in result.stderr) == (status, True), result.stderr
    os.close(ours)
    os.close(theirs)
