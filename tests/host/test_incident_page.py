"""The report of an incident, by touch and on small screens, in a real browser."""

import math

import numpy as np
import pytest

from support.browser import PHONE, TABLET, Fingers, chromium, drawn, painted, visit  # noqa: F401
from support.forgery import good_run, write
from support.mission import SHELVES, mission
from trundle_host.driving.simulation import simulate
from trundle_host.model.floor import Floor
from trundle_host.model.route import Node, Pose
from trundle_host.settings import load_settings

STILL, MOVING = "#map canvas:nth-of-type(1)", "#map canvas:nth-of-type(2)"
WRITTEN = """() => {
    window.written = [];
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        written.push(text);
        fillText.call(this, text, ...rest);
    };
}"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


@pytest.fixture
def page_of(cli, tmp_path, visit):  # noqa: F811
    def page_of(*command, touch=TABLET):
        assert cli(*command, "--html", tmp_path / "report.html").code == 0
        page = visit((tmp_path / "report.html").as_uri(), touch)
        page.wait_for_selector("body[aria-busy=false]")
        drawn(page)
        return page

    return page_of


def width(box):
    return box[2] - box[0]


def middle(box):
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def test_the_red_verdict_leads_to_where_and_when_the_failure_began(page_of, cli, path):
    settings = load_settings(None, ["sim.diameter_left_m=0.103"])
    simulate([Node(0, 0), Node(6, 0)], settings, path, on="cpython")
    failed = [each for each in cli("check", path, "--json").json()["checks"] if each["began_m"]]
    page = page_of("inspect", path)
    page.tap("#verdict")
    assert page.input_value("#clock") == f"{failed[0]['began_s']:.2f} s"
    assert failed[0]["began_s"] < 2.5
    assert painted(page, STILL, "fail")[0] == pytest.approx(
        middle(painted(page, MOVING))[0], abs=15
    )
    page.tap("#checks tr:has-text('arrival') [data-heading='Worst at']")
    true, estimated = (painted(page, MOVING, colour) for colour in ("truth", "driven"))
    assert math.dist(middle(true), middle(estimated)) > 80


def test_the_map_and_the_charts_answer_fingers_and_buttons(page_of, path):
    page = page_of("inspect", mission(path))
    fitted, fingers = painted(page, STILL, "planned"), Fingers(page, "#map")
    fingers.move([(0.3, 0.5), (0.4, 0.5)], [(0.7, 0.5), (0.6, 0.5)])
    pinched = painted(page, STILL, "planned")
    assert width(pinched) == pytest.approx(width(fitted) / 2, abs=6)
    fingers.move([(0.5, 0.5), (0.7, 0.5)])
    across = page.locator("#map").bounding_box()["width"]
    assert painted(page, STILL, "planned")[0] == pytest.approx(pinched[0] + 0.2 * across, abs=2)
    for name, share in (("Fit the map", 1), ("Zoom the map out", 0.5), ("Zoom the map in", 1)):
        page.get_by_role("button", name=name).tap()
        drawn(page)
        assert width(painted(page, STILL, "planned")) == pytest.approx(share * width(fitted), abs=6)

    def time_at(share):
        Fingers(page, "#charts canvas >> nth=0").move([(0.3, 0.5), (share, 0.5)])
        return float(page.input_value("#clock").split()[0])

    whole_s = time_at(0.9) - time_at(0.5)
    Fingers(page, "#charts canvas >> nth=0").move(
        [(0.5, 0.5), (0.4, 0.5)], [(0.7, 0.5), (0.8, 0.5)]
    )
    assert time_at(0.9) - time_at(0.5) == pytest.approx(whole_s / 2, rel=0.1)


def test_corners_long_names_and_space_after_a_click(page_of, path):
    page = page_of("inspect", mission(path))
    page.tap("#corners td >> nth=0")
    x_m, y_m = map(float, page.inner_text("#state").split("·")[1].split(" m")[0].split(","))
    assert (x_m, y_m) == pytest.approx((0.5, 0), abs=0.05)  # its entry; it ends at 1, 0.5
    door = page.locator("#corners tr:has-text('door')")
    assert "not reached" in door.inner_text() and door.get_attribute("tabindex") is None
    assert "not reached" in page.inner_text("#legend")

    for name in SHELVES:
        cell = page.locator("#corners td").get_by_text(name)
        assert cell.evaluate("(cell) => cell.scrollWidth <= cell.clientWidth")
    page.evaluate(WRITTEN)
    page.get_by_role("button", name="Fit the map").click()
    assert all(name in " ".join(page.evaluate("written")) for name in SHELVES)

    page.click("#verdict")
    page.keyboard.press("Space")
    page.wait_for_function("() => +scrub.value > +scrub.max - 0.01")  # it played on to the end


def test_a_phone_shows_the_whole_incident(page_of, cli, path):
    (fault,) = cli("inspect", mission(path), "--json").json()["faults"]
    page = page_of("inspect", path, touch=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
    cut_off = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).length"
    assert page.locator(".scroll").evaluate_all(cut_off) == 0
    assert min(each.bounding_box()["height"] for each in page.locator("button:visible").all()) >= 44
    assert fault["next_step"] in page.inner_text("#faults")
    assert page.locator("#stops td:first-child").all_inner_texts() == ["pick 1", "pick 2"]
    page.tap("#faults td >> nth=0")
    shown, told = page.inner_text("#wall"), page.inner_text("#faults [data-heading=Clock]")
    assert shown == told != ""


def test_the_charts_have_measured_speeds_residuals_and_uncertainty(page_of, path):
    settings = load_settings(None, ["sim.fix_rate_hz=5", "sim.fix_sigma_m=0.003"])
    simulate([Node(0, 0), Node(1, 0)], settings, path, on="cpython")
    page = page_of("inspect", path)
    assert "fix residual" in page.inner_text("#charts")
    assert page.locator("#charts span:has(> .swatch.dashed)").inner_text().startswith("limit")
    run = good_run()
    run.ticks["measured_mm_s"], run.ticks["sigma_100um"] = 120, 345
    text = page_of("inspect", write(path, run)).inner_text("#charts")
    assert "measured 0.12 m/s" in text and "σ 34.5 mm" in text


def test_the_map_lies_underneath_and_the_robot_is_a_rectangle(page_of, path):
    blocked = np.zeros((40, 100), bool)
    blocked[:10, 80:] = True  # turned by 90° about 4, -3: x from 3 to 4, and y from 5 to 7
    floor = Floor(blocked, 0.1, Pose(4, -3, math.pi / 2))
    sizes = [
        "robot.footprint_front_m=0.7",
        "robot.footprint_back_m=0.2",
        "robot.footprint_width_m=0.6",
    ]
    config = load_settings(None, sizes).config()
    page = page_of("inspect", write(path, good_run(), config=config, floor=floor.as_meta()))
    wall, robot = painted(page, STILL, "wall"), painted(page, MOVING)
    per_m = width(robot) / 0.9
    assert robot[3] - robot[1] == pytest.approx(0.6 * per_m, abs=2)
    origin_x, origin_y = robot[0] + 0.2 * per_m, middle(robot)[1]
    assert (wall[0] - origin_x, origin_y - wall[3]) == pytest.approx(
        (3 * per_m, 5 * per_m), rel=0.06
    )


def test_a_comparison_lays_one_run_over_the_other(page_of, cli, path):
    assert cli("sim", mission(path), "--on", "cpython", "--set", "limits.speed_m_s=0.3").code == 0
    page = page_of("compare", path, path.with_name("run-again.mcap"), touch=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
    assert "limits.speed_m_s" in page.inner_text("#settings")
    page.tap("#stops td >> nth=1")  # as A arrives at the first pick, B is on its way
    assert page.inner_text("#state") == "A arrived · B driving"
    a, b = (middle(painted(page, MOVING, colour)) for colour in ("driven", "truth"))
    assert b[1] > a[1] + 20


def test_a_simulated_wall_is_drawn_and_explained(page_of, path):
    settings = load_settings(None, ["sim.wall_x_m=1"])
    simulate([Node(0, 0), Node(2, 0)], settings, path, on="cpython")
    page = page_of("inspect", path)
    assert "the robot was blocked" in page.inner_text("#causes")
    wall, planned = (painted(page, STILL, colour) for colour in ("wall", "planned"))
    assert middle(wall)[0] == pytest.approx(middle(planned)[0], abs=6)


def test_a_compared_corner_is_the_one_shown_on_a_zoomed_map(page_of, path):
    nodes = [Node(0, 0), Node(3, 0, "first"), Node(3, 3, "second"), Node(6, 3)]
    other = path.with_name("b.mcap")
    simulate(nodes, load_settings(None, ["limits.speed_m_s=0.4"]), path, on="cpython")
    simulate(nodes, load_settings(None, ["corner.radius_m=5"]), other, on="cpython")
    page = page_of("compare", path, other, touch=PHONE)
    for _ in range(3):
        page.get_by_role("button", name="Zoom the map in").tap()
    page.evaluate(WRITTEN)
    page.tap("#corners tr >> nth=1 >> td >> nth=0")
    drawn(page)
    page.evaluate("written.length = 0")
    page.click("#legend >> text=route")
    assert {"first", "second"} & set(page.evaluate("written")) == {"second"}
    cell = page.locator("#corners [data-heading=B]").first
    assert "B" in cell.evaluate("(cell) => getComputedStyle(cell, '::before').content")
    assert cell.inner_text().endswith("the full arc would overlap its neighbour")
