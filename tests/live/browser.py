"""Headless Chromium, worked with a pointer, a finger and a keyboard."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-smooth-scrolling
    --window-size=1280,1000""".split()
FLAME_ROW = 19
PHONE = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
SETTLE = """const wait = () => requestAnimationFrame(
        document.body.ariaBusy ? wait : () => requestAnimationFrame(arguments[0]));
    wait();"""
REACH = """const [selector, text] = arguments;
    const found = [...document.querySelectorAll(selector)]
        .find(node => node.innerText.startsWith(text));
    found?.scrollIntoView({block: 'center', inline: 'center'});
    return found;"""


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        """Waits until what was asked for has been drawn."""
        self.driver.execute_async_script(SETTLE)

    def open(self, path, fragment=""):
        """Afresh, as a link that someone sent is."""
        if self.driver.current_url.startswith(path.as_uri()):
            self.driver.get("about:blank")
        self.driver.get(path.as_uri() + fragment)
        # Chromium refuses to touch the history until the new page is the active one.
        self.settle()
        self.forget_history()

    def forget_history(self):
        """One that has 50 steps drops some from its middle."""
        self.driver.execute_cdp_cmd("Page.resetNavigationHistory", {})

    def fragment(self):
        return self.run("return location.hash")

    def back(self):
        self.driver.execute_async_script(
            "addEventListener('popstate', () => arguments[0](), {once: true}); history.back()"
        )

    def be_phone(self, is_phone):
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": is_phone})
        if is_phone:
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
        else:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def complaints(self):
        """Script errors, and anything that the page tried to load, since the last call."""
        log = self.driver.get_log("browser")
        return [entry["message"] for entry in log if entry["level"] == "SEVERE"]

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def reach(self, selector, text=""):
        """Scrolls to the first such element whose text starts so."""
        found = self.run(REACH, selector, text)
        assert found, f"there is no {selector} {text}"
        return found

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map("
            "    node => node.checkVisibility() ? node.innerText.replace(/\\n+/g, '\\n') : '')",
            selector,
        )

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector):
        return self.run(
            "return document.querySelector(arguments[0]).getBoundingClientRect()", selector
        )

    def click(self, selector, text=""):
        self.reach(selector, text).click()

    def choose(self, section, name, option):
        Select(self.reach(f"#{section} select[name='{name}']")).select_by_visible_text(option)

    def search(self, section, text):
        """As if it were pasted."""
        self.reach(f"#{section} input[type=search]").send_keys(Keys.CONTROL, "a")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})
        self.settle()

    def focus(self, selector, text=""):
        self.run("arguments[0].focus()", self.reach(selector, text))

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def focused(self):
        """Its section and its text."""
        return self.run(
            "const node = document.activeElement;"
            "return [node.closest('section')?.id, node.innerText || node.ariaLabel]"
        )

    def rows(self, table, part="tbody"):
        """The table's visible rows, each by its column titles."""
        titles, *rows = self.run(
            "return [...document.querySelectorAll(arguments[0])].map("
            "    row => [...row.cells].map(cell => cell.textContent))",
            f"#{table}-table :is(thead, {part}) tr:not(.details)",
        )
        return [dict(zip(titles, row)) for row in rows]

    def total(self, table):
        return self.rows(table, "tfoot")[0]

    def spot(self, selector, across, down):
        box = self.run("return arguments[0].getBoundingClientRect()", self.reach(selector))
        return box["x"] + across * box["width"], box["y"] + down

    def point(self, section, across, down, click=False):
        """At a share of the picture's width, and pixels from its top. Returns the tooltip."""
        actions = webdriver.ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*self.spot(f"#{section} canvas", across, down))
        if click:
            pointer.click()
        actions.perform()
        return self.text("#tooltip")

    def tap(self, selector, across, down):
        """Returns the tooltip."""
        x, y = self.spot(selector, across, down)
        self.settle()
        for kind, points in (("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])):
            self.driver.execute_cdp_cmd(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
            )
        self.settle()
        return self.text("#tooltip")

    def frame(self, across, depth, click=False, section="flame"):
        return self.point(section, across, (depth + 0.5) * FLAME_ROW, click)

    def pixel(self, section, across, down):
        """The red, green, blue and alpha of a picture there."""
        return self.run(
            "const [canvas, across, down] = arguments;"
            "return [...canvas.getContext('2d').getImageData(across * canvas.width, down, 1, 1).data]",
            self.reach(f"#{section} canvas"),
            across,
            down,
        )
