"""Real Chromium, logged in to a booted host's Cockpit."""

import json
import os
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from lab.cockpit import PAGE, PORT
from lab.waiting import LIMIT, until

AXE = Path(__file__).parents[1] / "web/node_modules/axe-core/axe.min.js"
LOGIN_PASSWORD = "lab-web-s3cret"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage"""
# The page is live, so a control can move between WebDriver's aim and its click. This does both
# at once, and gives its reason if a person could not click there now.
CLICK = """const control = arguments[0];
if (control.disabled || control.getAttribute("aria-disabled") === "true") return "it is off";
control.scrollIntoView({ block: "center", behavior: "instant" });
const box = control.getClientRects()[0];
const hit = box && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
if (!control.contains(hit ?? null)) return `it is under ${hit?.outerHTML.slice(0, 200)}`;
control.focus();
control.click();
return "clicked";"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def log_in(self, user):
        self.driver.switch_to.default_content()
        self.driver.delete_all_cookies()
        self.driver.get(f"http://localhost:{PORT}{PAGE}")
        self.find("//*[@id='login-user-input']").send_keys(user)
        self.find("//*[@id='login-password-input']").send_keys(LOGIN_PASSWORD + "\n")
        self.enter_frame()

    def reload(self):
        self.driver.refresh()
        self.enter_frame()

    def enter_frame(self):
        self.driver.switch_to.default_content()
        self.driver.switch_to.frame(self.find(f"//iframe[contains(@name, '{PAGE}')]"))

    def find(self, xpath):
        def shown():
            with suppress(WebDriverException):
                return [e for e in self.driver.find_elements(By.XPATH, xpath) if e.is_displayed()]

        return until(shown)[0]

    def text_of(self, xpath):
        def read():
            with suppress(WebDriverException):
                return [self.find(xpath).text]

        return until(read)[0]

    def control(self, text, inside=""):
        return self.find(f"{inside}//*[self::a or self::button][contains(., {json.dumps(text)})]")

    def click(self, text, inside=""):
        def has_clicked():
            with suppress(WebDriverException):
                return self.driver.execute_script(CLICK, self.control(text, inside)) == "clicked"

        until(has_clicked)

    def confirm(self, text):
        self.click(text, "//*[@role='dialog']")
        until(lambda: not self.driver.find_elements(By.XPATH, "//*[@role='dialog']"))

    def text(self):
        # A frame that is still loading has no body.
        return " ".join(self.driver.execute_script("return document.body?.innerText ?? ''").split())

    def wait_for(self, text, timeout=LIMIT):
        until(lambda: text in self.text(), timeout)

    def resize(self, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def set_theme(self, name):
        features = [{"name": "prefers-color-scheme", "value": name}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        is_dark = "return document.documentElement.classList.contains('pf-v5-theme-dark')"
        until(lambda: self.driver.execute_script(is_dark) == (name == "dark"))

    def accessibility_faults(self):
        # A colour that is still on its way from one theme to the other would be misjudged.
        fading = "return document.getAnimations().some((one) => one instanceof CSSTransition)"
        until(lambda: not self.driver.execute_script(fading))
        self.driver.execute_script(AXE.read_text())
        found = self.driver.execute_async_script("axe.run().then(arguments[0])")["violations"]
        return [
            (fault["id"], [node["html"][:200] for node in fault["nodes"][:3]]) for fault in found
        ]

    def overflows(self):
        return self.driver.execute_script(
            "const main = document.querySelector('main');return main.scrollWidth > main.clientWidth"
        )

    def check_looks(self, name):
        for width, theme in ((1400, "light"), (360, "dark")):
            self.resize(width)
            self.set_theme(theme)
            self.keep_picture(f"{name}-{width}")
            faults = self.accessibility_faults()
            assert (faults, self.overflows()) == ([], False), faults
        self.resize(1400)
        self.set_theme("light")

    def keep_picture(self, name):
        """With LAB_PICTURES set to a folder, the tests leave what they saw there."""
        if folder := os.environ.get("LAB_PICTURES"):
            self.driver.save_screenshot(f"{folder}/{name}.png")


@contextmanager
def browsing(host):
    options = webdriver.ChromeOptions()
    for flag in (*FLAGS.split(), f"--user-data-dir={host.pod.folder}/chromium"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.accept_insecure_certs = True
    options.add_experimental_option(
        "prefs", {"download.default_directory": f"{host.pod.folder}/saved"}
    )
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = Service(shutil.which("chromedriver"), env=os.environ | {"HOME": str(host.pod.folder)})
    with host.pod.host.entered(), webdriver.Chrome(options=options, service=service) as driver:
        driver.set_script_timeout(LIMIT)
        page = Page(driver)
        page.resize(1400)
        try:
            yield page
        except Exception:
            page.keep_picture("failure")
            print(page.text(), driver.get_log("browser"))
            raise
