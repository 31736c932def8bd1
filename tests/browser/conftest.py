import itertools
import os

import invented_profile
import pytest
from browser import await_paint, chromium, firefox, set_colour_scheme, take_errors, wait_until
from game_profile import GAME, TYPES
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

ROW_PIXELS = 20


class Page:
    """What a reader sees of the page, and does to it."""

    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return [text.strip() for text in self.driver.execute_script(script, selector)]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def cells(self, rows):
        script = """return [...document.querySelectorAll(arguments[0])].map(
            (row) => [...row.cells].map((cell) => cell.textContent.trim()))"""
        return self.driver.execute_script(script, rows)

    def names(self):
        return self.texts("#functions .name")

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def is_pressed(self, selector):
        return self.find(selector).get_attribute("aria-pressed") == "true"

    def has_focus(self, selector):
        return self.driver.execute_script("return document.activeElement.matches(arguments[0])",
                                          selector)

    def is_in_view(self, selector, pane):
        inner, outer = self.driver.execute_script(
            "return [...arguments].map((s) => document.querySelector(s).getBoundingClientRect())",
            selector, pane)
        return outer["top"] <= inner["top"] and inner["bottom"] <= outer["bottom"]

    def travel(self, steps):
        """Back for -1, and Forward for 1."""
        self.driver.execute_async_script("""const [steps, done] = arguments;
            addEventListener("popstate", () => done(), {once: true});
            history.go(steps)""", steps)

    def reload(self, *parts_of_address):
        wait_until(lambda: all(part in self.driver.current_url for part in parts_of_address))
        self.driver.refresh()
        await_paint(self.driver)

    def column(self, share, rows=8):
        """The names of the frames in the graph's top rows, this share of the way across."""
        frames = (self.frame_at(share, depth) and self.text("#tooltip .name")
                  for depth in range(rows))
        return list(itertools.takewhile(bool, frames))

    def point_at(self, share, depth):
        """Moves the pointer to a row of the graph, this share of the way across."""
        # A scroll's event comes only with the next frame, and would hide the tooltip.
        await_paint(self.driver)
        box = self.find("#flame").rect
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            box["x"] + share * box["width"], box["y"] + (depth + 0.5) * ROW_PIXELS)
        actions.perform()

    def frame_at(self, share, depth):
        self.point_at(share, depth)
        return self.text("#tooltip") if self.find("#tooltip").is_displayed() else None

    def click_frame(self, share, depth):
        self.point_at(share, depth)
        ActionChains(self.driver, duration=0).click().perform()

    def colour_at(self, share, depth):
        """Red, green, blue and opacity, from above the frame's text."""
        await_paint(self.driver)
        script = """const canvas = document.getElementById("flame"), [share, y] = arguments;
            return [...canvas.getContext("2d").getImageData(share * canvas.width, y, 1, 1).data]"""
        return self.driver.execute_script(script, share, depth * ROW_PIXELS + 2)


@pytest.fixture(scope="session")
def driver():
    browsers = {"chromium": chromium, "firefox": firefox}
    with browsers[os.environ.get("VMPROF_TEST_BROWSER", "chromium")]() as started:
        yield started


@pytest.fixture
def visit(driver, run, vmprof, tmp_path):
    """visit(*arguments) opens the page that vmprof writes to p.html. It must log no error."""

    def write_and_open(*arguments):
        result = run(vmprof, *arguments)
        assert result.returncode == 0, result.stderr
        driver.get((tmp_path / "p.html").as_uri())
        await_paint(driver)
        return Page(driver)

    set_colour_scheme(driver, "light")
    yield write_and_open
    assert take_errors(driver) == []


@pytest.fixture
def page_of(visit, tmp_path):
    def write_and_open(samples, types=TYPES, **more):
        path = invented_profile.write(tmp_path / "p.pb.gz", samples, types, **more)
        return visit("report", path, "-o", "p.html")

    return write_and_open


@pytest.fixture
def page(page_of):
    return page_of(GAME)
