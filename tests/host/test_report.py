"""The HTML report, in a real browser."""

from dataclasses import replace

import numpy as np
import pytest

from support.browser import chromium, visit  # noqa: F401
from support.forgery import cut, good_run, laps, write
from trundle_host.settings.sources import EXAMPLES
from trundle_host.ui.report.envelope import MOST_SAMPLES, Envelope

# The middle of what is painted on the map's moving canvas, which holds only the robot.
ROBOT_PIXEL = """() => {
    const canvas = document.querySelectorAll("#map canvas")[1];
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [x, y, count] = [0, 0, 0];
    for (let i = 0; i < data.length / 4; i++) {
        if (data[4 * i + 3]) [x, y, count] = [x + i % width, y + Math.floor(i / width), count + 1];
    }
    return [x / count, y / count];
}"""
BADGE_COLOURS = """() => ["arc", "chord", "stop", "pass", "fail", "unreached"].map((kind) => {
    const badge = document.querySelector("#checks .badge");
    badge.className = `badge ${kind}`;
    const context = document.createElement("canvas").getContext("2d");
    const paint = (colour) => {
        context.fillStyle = colour;
        context.fillRect(0, 0, 1, 1);
        return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    };
    paint(getComputedStyle(badge.closest(".card")).backgroundColor);
    const behind = paint(getComputedStyle(badge).backgroundColor);
    return [paint(getComputedStyle(badge).color), behind];
})"""
MAP_PICTURE = "document.querySelector('#map canvas').toDataURL()"


@pytest.fixture
def report(cli, tmp_path, visit):  # noqa: F811
    def report(*runs, command=None, **meta):
        command = command or ("inspect", write(tmp_path / "run.mcap", *runs, **meta))
        assert cli(*command, "--html", tmp_path / "report.html").code == 0
        return visit((tmp_path / "report.html").as_uri())

    return report


def scrub(page, t_s):
    page.locator("#scrub").evaluate(
        "(input, t) => { input.value = t; input.dispatchEvent(new Event('input')) }", float(t_s)
    )


def test_scrubbing_moves_the_robot(report):
    run = good_run()
    page = report(run, origin_m=(500_000.0, 0.0))
    assert page.inner_text("#verdict").startswith("Passed")
    kinds = page.locator("#corners .badge").all_inner_texts()
    assert kinds == ["arc", "chord", "arc", "arc", "stop"]
    start = np.array(page.evaluate(ROBOT_PIXEL))

    scrub(page, run.t_s[500])
    assert f"driving · {500_000 + run.ticks['x_um'][500] / 1e6:.2f}, 0.00 m" in page.inner_text(
        "#state"
    )
    assert "1.00 m/s" in page.inner_text("#charts")
    right, down = page.evaluate(ROBOT_PIXEL) - start
    assert right > 100 and abs(down) < 2

    box = page.locator("#charts").bounding_box()
    page.mouse.click(box["x"] + box["width"] - 1, box["y"] + 50)
    assert page.inner_text("#state").startswith("arrived · 500000.00, 2.00 m")


def test_space_plays_and_the_map_answers_its_controls(report):
    page = report(good_run())
    page.keyboard.press("Space")
    page.wait_for_selector("#state:has-text('driving')")
    page.keyboard.press("Space")
    assert page.inner_text("#play") == "Play"

    whole = page.evaluate(MAP_PICTURE)
    page.click("#legend >> text=clearance")
    assert page.evaluate(MAP_PICTURE) != whole
    page.click("#legend >> text=clearance")
    assert page.evaluate(MAP_PICTURE) == whole


def test_a_failed_check_jumps_to_its_peak_in_a_long_log(report):
    runs = list(laps(10))
    runs[7].ticks["y_um"][401] = 80_000
    page = report(*runs)
    assert page.inner_text("#verdict") == "Failed: path error"
    page.click("#checks tr:has(.fail)")
    assert page.input_value("#clock") == f"{runs[7].t_s[401]:.2f} s"
    # A sample of this log stands for two ticks, and reads as their range.
    assert "estimated 0.0 to 80.0 mm" in page.inner_text("#charts")


def test_the_time_of_day_is_rounded_as_in_the_tables(report):
    page = report(good_run(), started_unix_s=1_700_000_000.007)
    page.click("#stops td >> nth=0")
    assert page.inner_text("#wall") == page.inner_text("#stops [data-heading=Clock]") != ""


def test_a_hole_shows_no_robot(report):
    run = good_run()
    page = report(cut(run, 0, 300), cut(run, 900, len(run)))
    scrub(page, run.t_s[600])
    assert page.inner_text("#state") == "not recorded"


def test_names_stay_text(report):
    name = "</script><img src=x onerror=alert(1)><!-- $data & \u2028"
    run = good_run()
    run.commands = [replace(c, label=name) if c.label else c for c in run.commands]
    page = report(run, title=name)
    assert page.text_content("#title") == f"run.mcap · {name}"
    assert page.text_content("#corners td") == name
    assert page.locator("img").count() == 0


def test_a_plan_is_shown_the_same_way(report):
    page = report(command=("plan", EXAMPLES / "route.json"))
    assert not page.is_visible("#checks-card")
    page.click("#corners tr:has-text('aisle 2')")
    assert "0.00, 4.60 m" in page.inner_text("#state")


def test_thinning_is_bounded_and_keeps_every_peak():
    values = np.random.default_rng(1).normal(size=(200_003, 1))
    envelope = Envelope()
    for start in range(0, len(values), 7001):
        piece = values[start : start + 7001]
        envelope.add(start, piece, piece)
    sampled, low, high = envelope.arrays()
    assert MOST_SAMPLES / 2 < len(sampled) <= MOST_SAMPLES
    groups = np.split(values, range(envelope.group_ticks, len(values), envelope.group_ticks))
    assert np.array_equal(
        np.hstack([sampled, low, high]), [[g[0, 0], g.min(), g.max()] for g in groups]
    )


def test_a_time_can_be_typed_and_a_link_keeps_it(report):
    page = report(*laps(3), started_unix_s=1_700_000_000)

    def typed(text):
        page.fill("#clock", text)
        page.keyboard.press("Enter")
        return page.input_value("#clock")

    assert typed("71,5") == "71.50 s"
    time_of_day = page.inner_text("#wall")
    assert typed("3 s") == "3.00 s"
    assert typed("soon") == "soon" and page.locator("#clock:invalid").count()
    assert typed(time_of_day) == "71.50 s"
    page.wait_for_url("**#t=71.50")
    page.reload()
    page.wait_for_selector("body[aria-busy=false]")
    assert page.input_value("#clock") == "71.50 s"
    page = report(*laps(3))
    assert typed("1:05") == "65.00 s"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_badge_can_be_read(report, scheme):
    page = report(good_run())
    page.emulate_media(color_scheme=scheme)
    for text, behind in page.evaluate(BADGE_COLOURS):
        linear = ((np.array([text, behind]) / 255 + 0.055) / 1.055) ** 2.4
        darker, lighter = sorted(linear @ (0.2126, 0.7152, 0.0722))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5
