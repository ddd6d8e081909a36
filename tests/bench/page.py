"""Usage: page.py, as root. How long the report page takes to write, to open and to answer."""

import os
import subprocess
import sys
import time
from pathlib import Path

from rig import NMTRACE, ROOT, SCRATCH, WORKLOADS, show

sys.path.append(str(ROOT / "tests/live"))
from browser import Browser  # type: ignore[import]

ROUNDS = 5
# Runs an action in the page, and answers with the milliseconds until it has been drawn.
TIMED = """const [selector, value, done] = arguments, start = performance.now();
    const control = document.querySelector(selector);
    if (value) {
        control.value = value;
        control.dispatchEvent(new Event(control.type === 'search' ? 'input' : 'change'));
    } else {
        control.click();
    }
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));"""
ACTIONS = {
    "sort the sites": ("#sites th:nth-child(5) button", None),
    "sort the sites by stack": ("#sites th button", None),
    "filter the sites": ("#sites input", "go_r"),
    "search the flame graph": ("#flame input", "go_r"),
    "invert the flame graph": ("#flame input[name=Inverted]", None),
    "change its weight": ("#flame select[name='Weigh by']", "count"),
}


def export(sites: int) -> Path:
    snapshot, page = SCRATCH / "page.nmt", SCRATCH / "page.html"
    trace = f"run --ring-size 512M -o {snapshot} -- {WORKLOADS}/stacks paths {sites} 17"
    subprocess.run([str(NMTRACE), *trace.split()], input=b"", capture_output=True, check=True)
    seconds, mebibytes = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        writer = subprocess.Popen(
            [NMTRACE, "report", snapshot, "--format=html", "--report-file", page]
        )
        _, status, usage = os.wait4(writer.pid, 0)
        assert status == 0
        seconds.append(time.perf_counter() - start)
        mebibytes.append(usage.ru_maxrss / 1024)
    show(f"{sites:,} sites: write the page", seconds, " s", at_most=5)
    show(f"{sites:,} sites: memory to write it", mebibytes, " MiB", at_most=500)
    show(f"{sites:,} sites: its size", [page.stat().st_size / 2**20], " MiB")
    return page


def browse(page: Path) -> None:
    browser = Browser()
    times: dict[str, list[float]] = {name: [] for name in ("open it", *ACTIONS)}
    try:
        for _ in range(ROUNDS):
            start = time.perf_counter()
            browser.open(page)
            times["open it"].append(1000 * (time.perf_counter() - start))
            for name, action in ACTIONS.items():
                times[name].append(browser.driver.execute_async_script(TIMED, *action))
    finally:
        browser.driver.quit()
    for name, milliseconds in times.items():
        show(f"50,000 sites: {name}", milliseconds, " ms")


if __name__ == "__main__":
    SCRATCH.mkdir(exist_ok=True)
    print("| Figure | Median | Quartiles | Target |\n|---|---|---|---|")
    export(100000)
    browse(export(50000))
