"""A console in this process, and a hand that works its page by mouse or by touch."""

import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import trundle_host
from support.browser import drawn
from trundle_host.client import connect
from trundle_host.console.access import Access
from trundle_host.console.layout_file import LayoutFile
from trundle_host.console.methods import ConsoleMethods
from trundle_host.console.server import Console, listen

EXAMPLES = Path(trundle_host.__file__).parent / "examples"


@contextmanager
def console_of(address, layout=None, floor=None, access=None):
    access = access or Access()
    with ExitStack() as stack:
        robot = stack.enter_context(connect(str(address), take_over=False))
        desk = ConsoleMethods(robot, "test robot", floor, LayoutFile(layout))
        console = stack.enter_context(Console(listen(access, 0), access, desk, address))
        yield SimpleNamespace(
            url=console.url, port=console.port, access=access, robot=robot, close=console.close
        )


class Cable:
    """Carries a browser's connections to a port on loopback. While it is cut, bytes pile up."""

    def __init__(self, port):
        self.whole = threading.Event()
        self.whole.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def close(self):
        self.whole.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in (ends, ends[::-1]):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with source, suppress(OSError):
            while data := source.recv(65536):
                self.whole.wait()
                sink.sendall(data)
            self.whole.wait()
            sink.shutdown(socket.SHUT_RDWR)


class Hand:
    """Places are in metres. The map must be as it was fitted round `bounds`."""

    def __init__(self, page, is_touch, bounds):
        self.page, self._is_touch, self._bounds = page, is_touch, bounds
        self._session = page.context.new_cdp_session(page)

    def press(self, target):
        locator = self.page.locator(target)
        locator.tap() if self._is_touch else locator.click()

    def tap(self, *places):
        for place in places:
            (self.page.touchscreen.tap if self._is_touch else self.page.mouse.click)(
                *self.at(place)
            )

    def drag(self, start, end):
        (x0, y0), (x1, y1) = self.at(start), self.at(end)
        with self._down(x0, y0):
            for share in (0.5, 1):
                x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
                self._touch("touchMove", x, y) if self._is_touch else self.page.mouse.move(x, y)
            self.page.wait_for_timeout(100)  # After a fling, Chromium swallows the next tap.
        drawn(self.page)

    def holding(self, target):
        self.page.locator(target).scroll_into_view_if_needed()
        box = self.page.locator(target).bounding_box()
        return self._down(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def at(self, place):
        box, (x, y) = self.page.locator("#map").bounding_box(), self.on_map(place)
        return box["x"] + x, box["y"] + y

    def on_map(self, place):
        box, (left, bottom, right, top) = self.page.locator("#map").bounding_box(), self._bounds
        width, height = box["width"], box["height"]
        scale = min((width - 90) / (right - left + 0.5), (height - 90) / (top - bottom + 0.5))
        return (
            width / 2 + (place[0] - (left + right) / 2) * scale,
            height / 2 - (place[1] - (bottom + top) / 2) * scale,
        )

    @contextmanager
    def _down(self, x, y):
        if self._is_touch:
            self._touch("touchStart", x, y)
        else:
            self.page.mouse.move(x, y)
            self.page.mouse.down()
        yield
        self._touch("touchEnd") if self._is_touch else self.page.mouse.up()

    def _touch(self, kind, *place):
        points = [{"x": place[0], "y": place[1]}] if place else []
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
