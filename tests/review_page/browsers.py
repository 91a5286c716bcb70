"""Chromium and Firefox, driven as a reviewer would use them. They reach only this computer."""

import json
import os
import shutil
from itertools import count

from helpers import need
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-dev-shm-usage", "--disable-smooth-scrolling"),
    *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
    *("--disable-sync", "--no-first-run"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "security.fileuri.strict_origin_policy": True,  # the default, which geckodriver turns off
    "general.smoothScroll": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.alwaysOpenPanel": False,
}


def _chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for argument in _CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(need("chromedriver")))


def _firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or need("firefox")
    options.add_argument("--headless")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    for name, value in (_FIREFOX_SETTINGS | saving).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(need("geckodriver")))


class Browser:
    """A running browser. Its methods act on the tab in front."""

    def __init__(self, name, downloads):
        self.name, self.downloads, self.size = name, downloads, None
        self.driver = {"chromium": _chromium, "firefox": _firefox}[name](downloads)
        self.resize(1280, 900)

    def resize(self, width, height):
        """Set the page's size in CSS pixels. Zoom changes just that."""
        if self.size == (width, height):
            return
        self.size = width, height
        if self.name == "chromium":  # its windows are never narrower than 500 pixels
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        else:
            frame = self.run("return outerHeight - innerHeight")
            self.driver.set_window_size(width, height + frame)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def wait(self, condition):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())

    def open(self, path):
        self.driver.get(path.as_uri())

    def new_tab(self, path):
        self.driver.switch_to.new_window("tab")
        self.open(path)
        return self.driver.current_window_handle

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n.innerText)"
        return self.run(script, selector)

    def is_seen(self, selector):
        """Whether the start of an element is on the screen, with nothing over it."""
        return self.run(
            """const node = document.querySelector(arguments[0]), box = node.getClientRects()[0];
            return !!box && node.contains(document.elementFromPoint(box.x + 4, box.y + 9))""",
            selector,
        )

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def keys(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def key_events(self, *events):
        """Key events that a driver cannot make, such as a held key's, or with exact times."""
        self.run(
            """for (const { time, ...fields } of arguments[0]) {
              const event = new KeyboardEvent("keydown", { bubbles: true, ...fields });
              if (time) Object.defineProperty(event, "timeStamp", { value: time });
              document.activeElement.dispatchEvent(event);
            }""",
            events,
        )

    def type_at(self, second, letters):
        """Press keys a tenth of a second apart, by the page's clock."""
        times = count(1000 * second, 100)
        self.key_events(*({"key": key, "time": next(times)} for key in letters))

    def click(self, action):
        self.find(f'[data-action="{action}"]').click()

    def export(self):
        """Press the export button, and give the file that the browser saved."""
        for path in self.downloads.iterdir():
            path.unlink()
        self.click("export")
        return self.wait(self._download)

    def _download(self):
        paths = list(self.downloads.iterdir())
        is_whole = len(paths) == 1 and paths[0].suffix == ".jsonl" and paths[0].stat().st_size
        return is_whole and paths[0]

    def exported(self):
        return [json.loads(line) for line in self.export().read_bytes().splitlines()]

    def import_file(self, *paths):
        """Choose files to import, and give the page's report."""
        self.run('document.querySelector("#report-body").replaceChildren()')
        self.find("#files").send_keys("\n".join(map(str, paths)))
        return self.wait(lambda: self.text("#report-body"))

    def reset(self):
        """Leave one tab, and nothing stored."""
        for handle in self.driver.window_handles[1:]:
            self.driver.switch_to.window(handle)
            self.driver.close()
        self.driver.switch_to.window(self.driver.window_handles[0])
        self.run("localStorage.clear(); sessionStorage.clear()")
        self.resize(1280, 900)
