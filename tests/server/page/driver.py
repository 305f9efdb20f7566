"""The page in a headless Chromium, as a user meets it."""

from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support.debian import require_debian
from tests.support.server import PATIENCE, wait_until


def start_browser():
    require_debian("Chromium")
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1100,900",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.timeouts = {"script": 1000 * PATIENCE}
    # Told where the driver is, Selenium downloads nothing.
    return webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver"))


class Page:
    def __init__(self, browser):
        self.browser = browser

    def __getitem__(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Exactly as they are, where Selenium's own would tidy the white space."""
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def open(self, url):
        self.browser.get(url)
        wait_until(lambda: self.text("#model"))

    def pick(self, *files):
        self["#picker"].send_keys("\n".join(map(str, files)))

    def drop(self, *files):
        """Through the browser's own input, so a page that does not accept the drag gets no drop."""
        count = len(self.texts("#files li"))
        data = {"items": [], "files": list(map(str, files)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            event = {"type": step, "x": 200, "y": 200, "data": data}
            self.browser.execute_cdp_cmd("Input.dispatchDragEvent", event)
        wait_until(lambda: len(self.texts("#files li")) == count + len(files))

    def fill(self, selector, text):
        self[selector].clear()
        self[selector].send_keys(text)

    def start(self, question="Why?"):
        self.fill("#question", question)
        self["#ask"].click()

    def finish(self):
        """Waits inside the browser, since polling from here would slow the answer."""
        script = """const [ask, done] = arguments;
            const answer = () => document.querySelector(".turn:last-child .answer").textContent;
            const look = () => ask.disabled ? setTimeout(look, 20) : done(answer());
            look();"""
        return self.browser.execute_async_script(script, self["#ask"])

    def unfold(self, details):
        self[f".turn:last-child {details} summary"].click()

    def ask(self, question="Why?"):
        self.start(question)
        return self.finish()
