"""Real Chromium for tests of pages. Import both fixtures into the test module."""

import shutil

import pytest

TABLET = (1024, 768)
PHONE = (360, 740)

# The headless shell has no windows or toolbars to make, and takes half the time.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# The pages need no WebGL, and each process that is spared makes a new page cheaper.
_LIGHT = ["--disable-gpu", "--disable-software-rasterizer", "--in-process-gpu"]


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_LIGHT)


@pytest.fixture
def visit(chromium):
    """Opens a URL and gives its page. A script error, or a request elsewhere, fails the test.

    `touch` is the size of a touch screen, such as TABLET. A test that breaks a connection sets
    `page.context.expected_errors` to the start of the browser's complaint.
    """
    contexts, problems = [], []

    def visit(url, touch=None):
        width, height = touch or (1360, 900)
        screen = {"viewport": {"width": width, "height": height}}
        contexts.append(
            chromium.new_context(**screen, has_touch=bool(touch), is_mobile=bool(touch))
        )
        page, address = contexts[-1].new_page(), url.partition("#")[0]
        page.on("pageerror", lambda error: problems.append(error.stack))

        def on_line(line):
            expected = getattr(page.context, "expected_errors", ())
            if line.type == "error" and not line.text.startswith(expected):
                problems.append(line.text)

        page.on("console", on_line)
        page.on(
            "request", lambda asked: asked.url.startswith(address) or problems.append(asked.url)
        )
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert problems == [], problems


class Fingers:
    """Real touch input, through Chromium's own emulation. Places are relative to an element."""

    def __init__(self, page, selector):
        page.locator(selector).scroll_into_view_if_needed()
        self._box = page.locator(selector).bounding_box()
        self._page, self._session = page, page.context.new_cdp_session(page)

    def move(self, *strokes):
        """Each finger goes from one (x, y) to another, in shares of the element's size."""
        box = self._box
        for step in range(6):
            points = [
                {
                    "x": box["x"] + box["width"] * (x0 + (x1 - x0) * step / 5),
                    "y": box["y"] + box["height"] * (y0 + (y1 - y0) * step / 5),
                }
                for (x0, y0), (x1, y1) in strokes
            ]
            self._touch("touchMove" if step else "touchStart", points)
        # The fingers rest before they lift. After a fling, Chromium swallows the next tap.
        self._page.wait_for_timeout(100)
        self._touch("touchEnd", [])
        drawn(self._page)

    def _touch(self, kind, points):
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def drawn(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def is_on_screen(page, selector):
    box, screen = page.locator(selector).bounding_box(), page.viewport_size
    right, bottom = box["x"] + box["width"], box["y"] + box["height"]
    return min(box["x"], box["y"], screen["width"] - right, screen["height"] - bottom) >= 0


def painted(page, canvas, colour=None):
    """Left, top, right and bottom, in CSS pixels, of what a canvas has in a colour."""
    return page.evaluate(_PAINTED, [canvas, colour])


_PAINTED = """([selector, colour]) => {
    const canvas = document.querySelector(selector);
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const hex = colour && getComputedStyle(canvas).getPropertyValue(`--${colour}`).trim().slice(1);
    const rgb = hex?.match(/../g).map((pair) => parseInt(pair, 16));
    let box = null;
    for (let i = 0; i < data.length / 4; i++) {
        const differs = rgb?.some((part, at) => Math.abs(part - data[4 * i + at]) > 2);
        if (differs || data[4 * i + 3] < 128) continue;
        const [x, y] = [i % width, Math.floor(i / width)];
        box = box ? [Math.min(box[0], x), box[1], Math.max(box[2], x), y] : [x, y, x, y];
    }
    return box?.map((side) => side / devicePixelRatio);
}"""
