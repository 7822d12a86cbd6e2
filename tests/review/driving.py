"""A real `bclm review` process, and a real Chromium to work its page."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("BCLM_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


class Server:
    def __init__(self, *arguments):
        self.command = [sys.executable, "-m", "bclm", "review", *map(str, arguments), "--no-browser"]

    def __enter__(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().split()[-1]
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=60)

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Page:
    def __init__(self, browser, server):
        self.tab, self.errors = browser.new_page(viewport={"width": 1280, "height": 760}), []
        self.tab.on("pageerror", lambda error: self.errors.append(error))
        self.tab.goto(server.address)
        self.saved()

    def saved(self):
        expect(self.tab.locator("#saved")).to_have_text("Saved", timeout=60_000)

    def shows(self, selector, text, seconds=20):
        expect(self.tab.locator(selector)).to_contain_text(text, timeout=1000 * seconds)

    def shapes(self):
        return self._stage("stage.scene().shapes")

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)
            self.saved()

    def click(self, point):
        self.tab.mouse.click(*self._on_screen(point))

    def drag(self, landmark, step, steps=3, pause=0, release=True):
        """By this many pixels of the screen."""
        x, y = self._on_screen(self.shapes()[0]["points"][landmark])
        self.tab.mouse.move(x, y)
        self.tab.mouse.down()
        for share in (n / steps for n in range(1, steps + 1)):
            self.tab.mouse.move(x + share * step[0], y + share * step[1])
            self.tab.wait_for_timeout(pause)
        if release:
            self.tab.mouse.up()
            self.saved()

    def _on_screen(self, point):
        (x, y), corner = (
            self._stage(f"stage.toScreen({list(map(float, point))})"),
            self.tab.locator("#overlay").bounding_box(),
        )
        return x + corner["x"], y + corner["y"]

    def _stage(self, expression):
        return self.tab.evaluate(f"import(new URL('app.js', location)).then(({{ stage }}) => {expression})")
