"""`python -m benchmarks.console frames|stops|memory NAV2`. docs/benchmarks.md has figures.

NAV2 is the folder with Nav2's warehouse map and graph. Chromium must be on the PATH.
"""

import os
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.service_runs import PATIENT, python_process, resident_mb_now, time_a_stop
from benchmarks.unpaced import Unpaced
from trundle_host.cli import terminal
from trundle_host.client import Pose, connect
from trundle_host.client.connect import own
from trundle_host.client.remote.address import Address
from trundle_host.console.access import Access
from trundle_host.console.layout_file import LayoutFile
from trundle_host.console.methods import ConsoleMethods
from trundle_host.console.server import Console, listen
from trundle_host.files.readers.maps import read_map
from trundle_host.layouts import read_layout
from trundle_host.runtimes import open_runtime
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.service.unrecorded import serving
from trundle_host.settings import load_settings

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_MAP, _GRAPH = "warehouse.yaml", "warehouse_graph.geojson"
# Gives the time of each frame in which the robot was drawn anew. Drawing begins by setting the
# canvas's width. With `pans`, the wheel zooms in each frame too, which redraws the whole map.
_FRAMES = """([seconds, pans]) => new Promise((done) => {
    const canvas = document.querySelector("#map canvas:nth-of-type(2)");
    let isDrawn = false, first = null;
    new MutationObserver(() => (isDrawn = true)).observe(canvas, { attributes: true });
    const times = [];
    const frame = (now) => {
        first ??= now;
        if (isDrawn) times.push((now - first) / 1000);
        isDrawn = false;
        const wheel = { deltaY: Math.sin(now / 500), clientX: 400, clientY: 400, bubbles: true };
        if (pans) canvas.dispatchEvent(new WheelEvent("wheel", wheel));
        if (now - first < 1000 * seconds) requestAnimationFrame(frame);
        else done(times);
    };
    requestAnimationFrame(frame);
})"""


@app.command()
def frames(nav2: Path, seconds: int = 15) -> None:
    """Frames a second while the robot drives, and the time to check the layout."""
    layout = read_layout(nav2 / _GRAPH)
    first = layout.nodes[layout.edges[0].start]
    goal = max(layout.nodes.values(), key=lambda node: abs(node.x - first.x + node.y - first.y))
    with _verb(nav2) as url, _page(url) as page:
        _go(page, goal.id)
        for name, pans in (("Watching", False), ("Zooming all the time", True)):
            before_s = _processor_s(page)
            times_s = page.evaluate(_FRAMES, [seconds, pans])
            frame_ms = 1e3 * (_processor_s(page) - before_s) / len(times_s)
            counts = np.histogram(times_s, range(seconds + 1))[0]
            _say(f"{name}: {counts.mean():.1f} frames a second, {counts.min()} in the worst second")
            terminal.say(f"  {frame_ms:.1f} ms of processor time a frame, in all of Chromium")
        terminal.say(page.inner_text("#doing"))
        page.click("#cancel")
        page.click("#show-draw")
        _time_the_survey(page, "The first check of the layout")
        page.click("#tool-node")
        page.click("#map")
        _time_the_survey(page, "The check after an edit")


@app.command()
def stops(nav2: Path, count: int = 300) -> None:
    """From telling Chromium to press the button to the motor frame, on the virtual board."""
    with ExitStack() as stack:
        board = stack.enter_context(VirtualBoard(load_settings(None, PATIENT)))
        url = stack.enter_context(_verb(nav2, "--on", board.port, "--start", "0,0,0"))
        page = stack.enter_context(_page(url))
        robot = stack.enter_context(connect(str(Address.named(board.port)), take_over=False))
        page.hover("#stop")
        stops_s = []
        for _ in range(count):
            stops_s.append(time_a_stop(robot, board, page.mouse.down))
            page.mouse.up()
    median, p99, worst = np.percentile(stops_s, [50, 99, 100]) * 1e3
    _say(f"{count} stops: median {median:.1f} ms, 99th percentile {p99:.1f}, worst {worst:.1f}")


@app.command()
def memory(nav2: Path, hours: float = 1, samples: int = 6) -> None:
    """The page's memory and the server's, over missions that the page gives as fast as they run.

    At 50 Hz the page gets every tick, and so as many as in a real hour.
    """
    settings = load_settings(None, ["loop.rate_hz=50", "safety.host_timeout_s=20"])
    layout = read_layout(nav2 / _GRAPH)
    first = layout.nodes[layout.edges[0].start]
    start, goals = Pose(first.x, first.y, 0), random.Random(1)
    with ExitStack() as stack:
        address = Address("loopback", Path(stack.enter_context(tempfile.TemporaryDirectory()), "k"))
        runtime = stack.enter_context(Unpaced(open_runtime("native", settings, start), 5))
        runtime.idle_nap_s = 0.02  # Without this, an idle simulation would outrun the page.
        owner = own(runtime, relay=True)
        runtime.expects_beats = lambda: owner.commander is not None
        stack.enter_context(serving(owner, address, settings.config(), start))
        robot = stack.enter_context(connect(str(address), take_over=False))
        desk = ConsoleMethods(robot, "warehouse", read_map(nav2 / _MAP), LayoutFile(nav2 / _GRAPH))
        access = Access()
        console = stack.enter_context(Console(listen(access, 0), access, desk, address))
        page = stack.enter_context(_page(console.url))
        session, began_s, missions = page.context.new_cdp_session(page), runtime.now(), 0
        session.send("Performance.enable")
        for sample in range(1, samples + 1):
            while runtime.now() - began_s < 3600 * hours * sample / samples:
                if _go(page, goal := goals.choice(list(layout.nodes))):
                    _wait_for_arrival(page, goal)
                    missions += 1
            session.send("HeapProfiler.collectGarbage")
            metrics = {
                m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]
            }
            _say(
                f"{(runtime.now() - began_s) / 60:3.0f} min, {missions} missions: the page has "
                f"{metrics['JSHeapUsedSize'] / 1e6:.2f} MB, {metrics['Nodes']:.0f} nodes and "
                f"{metrics['JSEventListeners']:.0f} listeners; server {resident_mb_now():.1f} MB"
            )


@contextmanager
def _verb(nav2: Path, *options: str) -> Iterator[str]:
    site = str(nav2 / _GRAPH), "--map", str(nav2 / _MAP)
    with python_process("-m", "trundle_host", "console", *site, "--port", "0", *options) as url:
        yield url


@contextmanager
def _page(url: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.set_default_timeout(120_000)
        page.goto(url)
        page.wait_for_selector("body[aria-busy=false] #set-pose:enabled")
        yield page


def _processor_s(page: Page) -> float:
    """Unlike the frame rate, this hardly depends on what else the computer is doing."""
    assert page.context.browser is not None
    found = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    return float(sum(process["cpuTime"] for process in found["processInfo"]))


def _go(page: Page, goal: str) -> bool:
    """False if the map leaves no way there."""
    page.select_option("#goal", goal)
    page.wait_for_selector("#go:enabled, #way.fail")
    if page.is_disabled("#go"):
        return False
    page.click("#go")
    return True


def _wait_for_arrival(page: Page, goal: str) -> None:
    ends = f"#doing:text-is('Arrived at {goal}'), #now.fail, #notice:visible"
    if (told := page.wait_for_selector(ends)) and not told.inner_text().startswith("Arrived"):
        raise SystemExit(f"The mission to {goal} failed: {told.inner_text()}")


def _time_the_survey(page: Page, name: str) -> None:
    began_s = time.perf_counter()
    page.wait_for_selector("#problems:not(.old)", state="attached")
    _say(f"{name}: {time.perf_counter() - began_s:.1f} s, {page.inner_text('#problem-count')}")


def _say(text: str) -> None:
    terminal.say(f"{text} (load average {os.getloadavg()[0]:.1f})")


if __name__ == "__main__":
    app()
