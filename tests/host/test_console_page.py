"""The console in real Chromium, against a simulated robot."""

import json
import math
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, TABLET, chromium, is_on_screen, painted, visit  # noqa: F401
from support.console import Cable, Hand, console_of
from support.links import small_board
from support.served import serving, until
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.client import Node, connect
from trundle_host.client.remote.address import Address
from trundle_host.layouts import Layout, LayoutEdge, Station, read_layout
from trundle_host.settings import load_settings

expect.set_options(timeout=30_000)

BRISK = ("limits.accel_m_s2=2", "limits.brake_m_s2=2", "loop.rate_hz=25")
MARKUP = "<img src=x onerror=alert(1)>"
PLACES = {"A": (0, 0), "B": (4, 0), "C": (4, 3), "__proto__": (0, 3)}
BOUNDS = (0, 0, 4, 3)
STILL, MOVING = "#map canvas:nth-of-type(1)", "#map canvas:nth-of-type(2)"


def both_hands(usual):
    """To keep the default suite quick, the other hand is left to the soak."""
    hands = [
        pytest.param(touch, id=name, marks=() if name == usual else pytest.mark.soak)
        for name, touch in (("mouse", None), ("touch", TABLET))
    ]
    return pytest.mark.parametrize("touch", hands)


@pytest.fixture
def site(tmp_path, visit):  # noqa: F811
    """A service, and a console with a LIF file that has keys which Trundle does not know."""
    layout = Layout({name: Node(*place, name) for name, place in PLACES.items()})
    for start, end in ("AB", "BA", "BC", "CB", ("C", "__proto__"), ("__proto__", "A")):
        layout.edges.append(LayoutEdge(start, end))
    layout.stations[MARKUP] = Station(["C"])
    document = json.loads(layout.as_text("lif"))
    for part in ("nodes", "edges"):
        document["layouts"][0][part][0]["vendorKey"] = 2**60 + 1
    path = tmp_path / "site.lif"
    path.write_text(json.dumps(document))
    with ExitStack() as stack, ExitStack() as service:

        def serve(address=None):
            board = small_board(*BRISK)
            return service.enter_context(
                serving(tmp_path / "logs", board, address=address, nap_s=0.012)
            )

        address = Address("loopback", tmp_path / "robot.key")
        site = SimpleNamespace(path=path, served=serve(address), end_service=service.close)
        site.restart_service = lambda: serve(address)
        site.console = stack.enter_context(console_of(address, path))
        site.robot = site.console.robot

        def open_page(touch=None, url=site.console.url):
            page = visit(url, touch)
            page.wait_for_selector("body[aria-busy=false] #set-pose:enabled")
            return page, Hand(page, bool(touch), BOUNDS)

        site.open = open_page
        yield site


def says(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def set_off(site, page, hand):
    hand.tap(PLACES["C"])
    hand.press("#go")
    until(lambda: site.robot.state.v_m_s > 0)


def expect_errors(page):
    """The browser logs each connection that it could not make."""
    page.context.expected_errors = "WebSocket connection to"


@both_hands("mouse")
@pytest.mark.ci
def test_a_mission_is_planned_driven_paused_and_released(site, touch):
    layout = read_layout(site.path)
    layout.nodes["B"] = Node(4, 0, "B", hold=True)
    layout.save(site.path)
    plan = plan_route(layout.way("A", "C"), load_settings(None, BRISK))
    page, hand = site.open(touch)
    assert "#" not in page.url
    says(page, "#battery", "24.0 V")
    hand.tap(PLACES["C"])
    says(page, "#way", f"7.0 m, in about {plan.arrival_s:.0f} s.")
    assert painted(page, STILL, "driven")[2] == pytest.approx(hand.on_map((4, 0))[0], abs=14)
    assert site.robot.state.activity == "idle"
    hand.press("#go")
    until(lambda: site.robot.state.v_m_s > 0)
    hand.press("#pause")
    says(page, "#doing", "Paused on the way to C")
    says(page, "#why", "asked for by the console at 127.0.0.1")
    assert painted(page, STILL, "planned")[1] == pytest.approx(hand.on_map((4, 3))[1], abs=14)
    hand.press("#resume")
    says(page, "#doing", "Holding at B")
    hand.press("#release")
    says(page, "#doing", "Arrived at C")
    says(page, "#pose", "4.00, 3.00 m, 90°")
    assert page.locator("#goal").inner_text().count(MARKUP) == 1 and not page.locator("img").count()


@both_hands("touch")
def test_stopping_clearing_cancelling_jogging_and_setting_the_pose(site, touch):
    (page, hand), robot = site.open(touch), site.robot
    set_off(site, page, hand)
    with hand.holding("#stop"):  # The press is enough.
        until(lambda: robot.state.faults == ("emergency_stop",))
    says(page, "#troubles", "Next: find out who stopped it")
    until(lambda: robot.state.measured_v_m_s == 0)
    robot.sleep(0.5)
    hand.press("#clear")
    hand.press("#cancel")
    says(page, "#doing", "Idle")

    hand.press("#set-pose")
    hand.drag((2, 1), (2, 2))
    until(lambda: robot.state.pose == pytest.approx((2, 1, math.pi / 2), abs=0.03))
    with hand.holding("#jog-forward"):
        until(lambda: robot.state.pose.y_m > 1.3)  # which takes more than one jog
    until(lambda: robot.state.at_rest)
    pose = robot.state.pose
    with hand.holding("#jog-left"):
        until(lambda: robot.state.w_rad_s > 0)
        page.evaluate("dispatchEvent(new Event('blur'))")
        until(lambda: robot.state.at_rest)
    assert robot.state.pose[:2] == pytest.approx(pose[:2], abs=0.03) and not robot.state.faults
    hand.press("#hand-back")
    until(lambda: robot.outlook().commander is None)


def test_another_programs_route_is_shown_and_its_command_is_respected(site):
    page, hand = site.open(PHONE)
    with connect(site.served.on, take_over=False) as other:
        other.follow([Node(0, 0), Node(2, 0), Node(2, 2, MARKUP)], go=False)
        says(page, "#doing", f"on the way to {MARKUP}")
        assert painted(page, STILL, "planned")[1] == pytest.approx(hand.on_map((2, 2))[1], abs=14)
        hand.tap(PLACES["B"])
        hand.press("#go")
        says(page, "#notice", "is in command")
        page.locator("#charts").scroll_into_view_if_needed()
        assert is_on_screen(page, "#stop")
        hand.press("#stop")
        until(lambda: other.state.faults)


@pytest.mark.parametrize("how", ["closed", "frozen"])
def test_a_page_that_is_gone_is_a_silent_commander(site, how):
    page, hand = site.open()
    set_off(site, page, hand)
    if how == "closed":
        page.close()
    else:
        session = page.context.new_cdp_session(page)
        session.send("Debugger.enable")
        session.send("Debugger.pause")
    until(lambda: site.robot.state.faults == ("host_silent",) and site.robot.state.at_rest)
    if how == "frozen":
        session.send("Debugger.resume")
        says(page, "#troubles", "host_silent")


def test_a_page_that_is_cut_off_says_so_and_only_its_stop_comes_later(site, request):
    cable = Cable(site.console.port)
    request.addfinalizer(cable.close)
    page, hand = site.open(url=site.console.access.url(cable.port, site.console.access.secret))
    expect_errors(page)
    hand.tap(PLACES["C"])
    page.wait_for_selector("#go:enabled")
    cable.whole.clear()
    page.evaluate("document.getElementById('go').click()")
    says(page, "#connection", "Not live")
    assert [page.inner_text(id) for id in ("#doing", "#speed", "#pose")] == [
        "No live data",
        "–",
        "–",
    ]
    assert painted(page, MOVING, "driven") is None and page.is_disabled("#go")
    says(page, "#outage", "The connection to the console is lost")
    hand.press("#stop")
    says(page, "#outage", "Your stop has not reached the robot")
    cable.whole.set()
    says(page, "#troubles", "emergency_stop")
    assert site.robot.route == [] and site.robot.state.pose == (0, 0, 0)


def test_it_outlives_its_service_and_says_when_the_console_ends(site):
    page, hand = site.open()
    expect_errors(page)
    site.end_service()
    says(page, "#outage", "The robot cannot be reached")
    hand.press("#show-draw")
    says(page, "#problem-count", "No problems")
    site.restart_service()
    says(page, "#doing", "Idle")
    site.console.close()
    says(page, "#outage", "The connection to the console is lost")


def test_a_page_without_the_secret_shows_nothing(site, visit):  # noqa: F811
    page = visit(site.console.url.partition("#")[0])
    says(page, "#outage", "no valid secret")
    assert page.locator("#goal option").count() == 0


@both_hands("mouse")
@pytest.mark.ci
def test_a_layout_is_drawn_checked_and_saved_with_nothing_lost(site, touch):
    page, hand = site.open(touch)
    before = read_layout(site.path)
    hand.press("#show-draw")
    hand.tap(PLACES["B"])
    says(page, "#corners", "arc of 0.50 m A → B → C")
    hand.press("#tool-node")
    hand.tap((2, 1.5))
    says(page, "#problems", "Node '1': has no edge")
    hand.press("#tool-two-way")
    hand.tap((2, 1.5), PLACES["A"], PLACES["A"])
    hand.press("#tool-one-way")
    hand.tap((2, 1.5), PLACES["C"], (1, 2.4))
    hand.press("#undo")
    hand.press("#undo")
    hand.press("#redo")

    hand.press("#tool-select")
    hand.drag((2, 1.5), (2, 2))
    page.get_by_label("A station's name").fill("pick")
    hand.press("text=Add station")
    page.get_by_label("Wait, s").fill("2,5")
    hand.tap((2, 0))  # Choosing something else keeps what was typed.
    page.get_by_label("Speed A → B").fill("fast")
    page.keyboard.press("Enter")
    says(page, "#notice", "Fast is not a number")
    page.get_by_label("Speed A → B").fill("0.4")
    hand.press("#inspector >> text=Curve")
    hand.drag((4 / 3, 2 / 3), (1, 0.3))

    page.reload()
    says(page, "#notice", "unsaved changes")
    assert read_layout(site.path) == before
    hand.press("#show-draw")
    hand.press("#save")
    says(page, "#saved", "site.lif is up to date")
    saved = read_layout(site.path)
    edges = {(edge.start, edge.end): edge.edge for edge in saved.edges}
    assert saved.nodes.keys() == {*PLACES, "1"}
    assert (saved.nodes["1"].x, saved.nodes["1"].y) == pytest.approx((2, 2), abs=0.05)
    assert list(edges)[len(before.edges) :] == [("1", "A"), ("A", "1"), ("1", "C")]
    assert saved.stations["pick"] == Station(["1"], wait_s=2.5)
    assert (edges["A", "B"].speed_m_s, edges["B", "A"].speed_m_s) == (0.4, None)
    assert edges["A", "B"].curve.points == edges["B", "A"].curve.points[::-1]
    assert any(math.dist(point, (1, 0.3)) < 0.05 for point in edges["A", "B"].curve.points)
    assert site.path.read_text().count(f'"vendorKey": {2**60 + 1}') == 2

    with page.expect_download() as download:
        hand.press("#download-geojson")
    download.value.save_as(site.path.with_suffix(".geojson"))
    assert read_layout(site.path.with_suffix(".geojson")).stations == saved.stations
    hand.tap(PLACES["B"])
    hand.press("text=Delete node")
    hand.press("#discard")
    hand.press("text=Really?")
    says(page, "#saved", "up to date")
    hand.tap((2, 2))
    hand.press("text=Delete node")
    hand.press("#save")
    until(lambda: read_layout(site.path).stations == before.stations)
    assert read_layout(site.path).nodes == before.nodes


def test_with_no_options_it_shows_the_demo_and_drives_there(visit):  # noqa: F811
    command = sys.executable, "-m", "trundle_host", "console", "--port", "0"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = visit(process.stdout.readline().strip())
            expect_errors(page)
            page.select_option("#goal", "packing")
            page.click("#go")
            says(page, "#doing", "on the way to packing")
            assert painted(page, STILL, "wall")
        finally:
            process.terminate()
    assert process.returncode == 0
