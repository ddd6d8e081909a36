"""Headless Chromium, worked with a pointer and a keyboard."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1280,1000""".split()
FLAME_ROW = 19


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)

    def settle(self):
        """Waits until what was asked for has been drawn."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def open(self, path):
        self.driver.get(path.as_uri())
        self.settle()

    def complaints(self):
        """Script errors, and anything that the page tried to load, since the last call."""
        log = self.driver.get_log("browser")
        return [entry["message"] for entry in log if entry["level"] == "SEVERE"]

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def reach(self, selector, text=None):
        """Scrolls to the first such element, or to the one with that text."""
        found = next(e for e in self.all(selector) if text is None or e.text.startswith(text))
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def text(self, selector):
        return self.all(selector)[0].text

    def click(self, selector, text=None):
        self.reach(selector, text).click()

    def choose(self, section, name, option):
        Select(self.reach(f"#{section} select[name='{name}']")).select_by_visible_text(option)

    def search(self, section, text):
        self.reach(f"#{section} input[type=search]").send_keys(
            Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text
        )
        self.settle()

    def rows(self, section):
        """The table's visible rows, each by its column titles."""
        titles, *rows = self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map("
            "    row => [...row.cells].map(cell => cell.textContent))",
            f"#{section} tr:not(.details)",
        )
        return [dict(zip(titles, row)) for row in rows]

    def point(self, section, across, down, click=False):
        """At a share of the picture's width, and pixels from its top. Returns the tooltip."""
        box = self.driver.execute_script(
            "return arguments[0].getBoundingClientRect()", self.reach(f"#{section} canvas")
        )
        actions = webdriver.ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(box["x"] + across * box["width"], box["y"] + down)
        if click:
            pointer.click()
        actions.perform()
        return self.text("#tooltip")

    def frame(self, across, depth, click=False):
        return self.point("flame", across, (depth + 0.5) * FLAME_ROW, click)

    def pixel(self, section, across, down):
        """The red, green, blue and alpha of a picture there."""
        return self.driver.execute_script(
            "const [canvas, across, down] = arguments;"
            "return [...canvas.getContext('2d').getImageData(across * canvas.width, down, 1, 1).data]",
            self.reach(f"#{section} canvas"),
            across,
            down,
        )
