"""What the tests of the report page share: one browser, and snapshots that are each made once."""

import atexit
import functools
import tempfile

import java
from browser import Browser
from harness import *

FIXTURES = ROOT / "tests/fixtures"


def some(*cases):
    """The first, or under `make page-tests` all."""
    return cases if EFFORT > 1 else cases[:1]


@functools.cache
def chromium():
    browser = Browser()
    atexit.register(browser.driver.quit)
    return browser


@pytest.fixture
def page():
    yield chromium()
    assert chromium().complaints() == []


@functools.cache
def directory():
    path = Path(tempfile.mkdtemp(prefix="nmtrace-page-"))
    atexit.register(shutil.rmtree, path)
    return path


def succeed(*arguments):
    result = nmtrace(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def written(command, *arguments, scale="B"):
    """The page of `report` or `diff`."""
    path = directory() / f"{os.urandom(4).hex()}.html"
    succeed(command, *arguments, "--format=html", f"--scale={scale}", "--report-file", path)
    return path


def show(page, snapshot, *options, fragment="", scale="B"):
    """Opens its page, by default with sizes in bytes, and returns its JSON."""
    page.path = written("report", snapshot, *options, scale=scale)
    page.open(page.path, fragment)
    document = json.loads(succeed("report", snapshot, "--format=json"))
    document["processes"] = [Tables(process) for process in document["processes"]]
    return document


def show_trace(page, command, *options):
    path = directory() / f"{os.urandom(4).hex()}.nmt"
    run(command, "-o", path, *options)
    return show(page, path)["processes"]


def number(text):
    return int(re.search(r"[-+]?[\d,]+", text)[0].replace(",", ""))


def numbers(rows, title):
    return [number(row[title]) for row in rows]


def once(make):
    """Of a function that saves a snapshot at a path: one that gives the path."""

    @functools.cache
    def snapshot():
        path = directory() / f"{make.__name__}.nmt"
        make(path)
        return path

    snapshot.__name__ = make.__name__
    return snapshot


def staged(*scenario):
    target = Target(workload("staged", *scenario))
    target.advance("running")
    return target.pid


def sessions():
    """Holds routes, and has lost 3,000 sessions."""
    return staged("old_leak", 3000, 20000, 0)


@once
def detail(path):
    """Peaks at 90 MiB, and ends with 8 MiB held and 2 MB lost."""
    run(workload("peaks", "suite", 2000, 80), "--heap", "--interval=100ms", "-o", path)


@once
def summary(path):
    run(workload("heap", "thousand"), "--level=summary", "-o", path)


@once
def pages(path):
    run(workload("growth", "page_sources"), "--level=pages", "-o", path)


@once
def sampled(path):
    succeed("explain", staged("many_callers"), "-d", 3, "-o", path)


@once
def inspected(path):
    succeed("inspect", sessions(), "-o", path)


@once
def census(path):
    succeed("inspect", sessions(), "--heap", "-o", path)


@once
def core(path):
    succeed("inspect", gcore(sessions(), directory()), "--heap", "-o", path)


@once
def lost_events(path):
    tracer = Launched(workload("peaks", "suite", 20000, 1), "--ring-size=64K", "-o", path)
    with tracer.suspended():
        tracer.advance()
    tracer.process.stdin.close()
    assert tracer.processes()[0]["lost"]["events"]


@once
def family(path):
    run(workload("life", "fork_and_exec"), "--follow", "-o", path)


@once
def jvm(path):
    run([java.HOME / "bin/java", "-version"], "--interval=100ms", "-o", path)


# Only a machine of our own may be given limits and run out of memory, so these two are from a guest.
def oom_kill():
    """`run -- peaks uploads 30`, under a limit of 100 MiB."""
    return FIXTURES / "oom-kill.nmt"


def container():
    """`explain --cgroup` of `workers leak_all 2`, `hoard memfds 0 500` and `hoard sockets 5 0`."""
    return FIXTURES / "container.nmt"
