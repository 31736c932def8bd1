"""Headless Chromium, for the tests and the benchmark of the HTML page."""

import contextlib
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--force-prefers-reduced-motion", "--window-size=1400,900",
]


def on_path(name):
    path = shutil.which(name)
    assert path, f"{name} is not installed"
    return path


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = on_path("chromium")
    # As root, it starts only without its sandbox.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(on_path("chromedriver")), options=options) as driver:
        yield driver


def set_colour_scheme(driver, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def await_paint(driver):
    """Returns the milliseconds from the start of navigation until the next frame was painted."""
    return driver.execute_async_script(
        "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))")
