"""Usage: page.py. How long the report page takes to write, to open and to answer."""

import os
import subprocess
import sys
import time
from pathlib import Path

from rig import BUILD, NMTRACE, ROOT, SCRATCH, show

sys.path.append(str(ROOT / "tests/live"))
from browser import Browser  # type: ignore[import]

ROUNDS = 7
SITES = GROUPS = 50000
# Runs an action in the page, and answers with the milliseconds until it has been drawn.
TIMED = """const [selector, value, done] = arguments, start = performance.now();
    const control = document.querySelector(selector);
    control.focus();
    if (value) {
        control.value = value;
        control.dispatchEvent(new Event(control.type === 'search' ? 'input' : 'change'));
    } else {
        control.click();
    }
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));"""
# The browser's own measure: from the start of the navigation until the verdict is on the screen.
VERDICT_PAINTED = """const done = arguments[0];
    new PerformanceObserver(list => {
        const paint = list.getEntries().find(entry => entry.element?.closest('#causes'));
        if (paint)
            done(paint.startTime);
    }).observe({type: 'largest-contentful-paint', buffered: true});"""
OPEN, WHOLE = "open it, on its causes", "open it, and draw every section"
ACTIONS = {
    "sort the sites": ("#sites th:nth-child(5) button", None),
    "sort the sites by stack": ("#sites th button", None),
    "search the flame graph and the sites": ("#sites input", "Table12"),
    "invert the flame graph": ("#flame input[name=Inverted]", None),
    "change its weight": ("#flame select[name='Weigh by']", "count"),
    "search the heap": ("#heap input", "Row12"),
    "put its types first": ("#heap input[name='Types first']", None),
    "chart its holders": ("#timeline select[name=Show]", "holders"),
    "follow a cause to its stack": (".cause a", None),
}


def export() -> Path:
    snapshot, page = SCRATCH / "page.nmt", SCRATCH / "page.html"
    subprocess.run([BUILD / "exports-snapshot", snapshot, str(SITES), str(GROUPS)], check=True)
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
    show("write the page", seconds, " s", at_most=5)
    show("memory to write it", mebibytes, " MiB", at_most=500)
    show("its size", [page.stat().st_size / 2**20], " MiB")
    return page


def browse(page: Path) -> None:
    browser = Browser()
    times: dict[str, list[float]] = {name: [] for name in (OPEN, WHOLE, *ACTIONS)}
    try:
        for _ in range(ROUNDS):
            browser.driver.get("about:blank")
            time.sleep(1.5)  # the browser is still freeing the last round's page
            start = time.perf_counter()
            browser.open(page)
            times[WHOLE].append(1000 * (time.perf_counter() - start))
            times[OPEN].append(browser.driver.execute_async_script(VERDICT_PAINTED))
            for name, action in ACTIONS.items():
                times[name].append(browser.driver.execute_async_script(TIMED, *action))
        assert not browser.complaints()
    finally:
        browser.driver.quit()
    for name, milliseconds in times.items():
        show(name, milliseconds, " ms", at_most=1000 if name in (OPEN, WHOLE) else None)


if __name__ == "__main__":
    subprocess.run(["make", "-s", "-C", ROOT, "all", "build/exports-snapshot"], check=True)
    SCRATCH.mkdir(exist_ok=True)
    print(f"{SITES:,} sites and {GROUPS:,} heap groups\n")
    print("| Figure | Median | Quartiles | Target |\n|---|---|---|---|")
    browse(export())
