"""The explorer's page, in a real browser."""

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, TABLET, Fingers, chromium, is_on_screen, painted, visit  # noqa: F401
from support.explorer import serving

PICTURES = "[...document.querySelectorAll('#map canvas')].map((canvas) => canvas.toDataURL())"


@pytest.fixture(scope="module")
def url():
    expect.set_options(timeout=30_000)
    with serving(name="<b>robot</b>.toml") as server:
        yield server.url


@pytest.fixture
def page(url, visit):  # noqa: F811
    return settled(visit(url))


def settled(page):
    page.wait_for_selector("#run[aria-busy=false]")
    return page


def table(page, name):
    rows = (row.split("\t") for row in page.locator(f"#{name} tr").all_inner_texts())
    return {first: rest for first, *rest in rows}


def test_it_opens_on_the_reference_corner(page):
    assert {name: cells[1] for name, cells in table(page, "numbers").items()} == {
        "radius": "2.00",
        "tangent length t": "2.00",
        "arc_start": "(−2.00, 0.00)",
        "arc_end": "(0.00, 2.00)",
        "centre": "(−2.00, 2.00)",
        "lin − t": "+2.00",
        "chord lead": "2.00",
        "deviation": "0.59",
        "path length": "7.14",
    }
    expect(page.locator("#sentence")).to_contain_text("the fallback is not in effect")
    expect(page.locator("footer")).to_contain_text("for <b>robot</b>.toml")
    expect(page.locator("#legend")).not_to_contain_text("hook")


def test_keys_pick_the_cases_and_only_the_last_has_a_hook(page):
    for key in "Bc":
        page.keyboard.press(key)
        settled(page)
        expect(page.locator("#sentence")).to_contain_text(f"Case {key.upper()}")
        expect(page.locator("[aria-pressed=true] kbd")).to_have_text(key.upper())
        assert ("hook" in page.inner_text("#legend")) == (key == "c")
    assert table(page, "numbers")["lin − t"][0] == "−1.00"
    costs = table(page, "costs")
    assert [cells[0] for cells in costs.values()] == ["arc", "chord", "stop"]
    assert costs["stop"][2] == "0.000 m"
    expect(page.locator("#trade")).to_contain_text("before the stop")

    with_hook = page.evaluate(PICTURES)[0]
    page.locator("#legend").get_by_text("hook").click()
    assert page.evaluate(PICTURES)[0] != with_hook


def test_space_plays_and_pauses_and_r_restarts(page):
    page.get_by_role("button", name="The arc fits").click()  # Space must not press it again
    at_start = settled(page).evaluate(PICTURES)[1]
    page.select_option("#pace", "4")
    page.keyboard.press("Space")
    expect(page.locator("#clock")).not_to_have_text("0.00 s")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    page.keyboard.press("Space")
    expect(page.locator("#phase")).to_have_text("arrived")
    assert page.evaluate(PICTURES)[1] != at_start
    page.keyboard.press("r")
    expect(page.locator("#clock")).to_have_text("0.00 s")
    assert page.evaluate(PICTURES)[1] == at_start

    charts = page.locator("#charts")
    charts.click(position={"x": charts.bounding_box()["width"] * 0.57, "y": 60})
    expect(page.locator("#phase")).to_have_text("on the arc")
    assert 0.9 < float(page.inner_text("#speed").split()[0]) <= 1


def test_a_swept_slider_ends_on_its_last_value_with_few_requests(page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.locator("#turn_deg").evaluate("""(input) => {
        for (let turn = 180; turn >= 60; turn--) {
            input.value = turn;
            input.dispatchEvent(new Event("input", { bubbles: true }));
        }
    }""")
    assert table(settled(page), "numbers")["tangent length t"] == ["1.15", "1.15"]
    assert len(asked) <= 3


@pytest.mark.parametrize("turn", ["0", pytest.param("179", marks=pytest.mark.soak), "180"])
def test_the_extreme_turns_are_drawn_and_driven(page, turn):
    page.fill("#turn_deg", turn)
    assert table(settled(page), "costs")["stop"][0] == ("straight" if turn == "0" else "stop")
    assert "NaN" not in page.inner_text("main")


def test_the_address_brings_the_corner_back(page):
    page.fill("#leg_m", "0.5")
    page.uncheck("#known")
    page.locator(".choice").get_by_text("chord").click()
    before = settled(page).inner_text("body")
    assert "“chord” cuts across" in before
    page.reload()
    assert settled(page).inner_text("body") == before


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_it_says_when_the_server_has_gone(chromium):  # noqa: F811
    page = chromium.new_page()
    with serving() as server:
        page.goto(server.url)
        settled(page)
    page.keyboard.press("b")
    expect(page.locator("#sentence")).to_contain_text("The server does not answer")
    page.close()


def test_an_address_that_the_sliders_cannot_take_says_so(url, visit):  # noqa: F811
    page = settled(visit(url + "#radius_m=10&leg_m=<b>&speed=1&turn_deg=90", TABLET))
    notice = page.inner_text("#notice")
    assert "radius_m=10; the slider goes from 0.1 to 4" in notice and "so 4.00 m is shown" in notice
    assert "leg_m=<b>" in notice and "“speed”" in notice and "turn_deg" not in notice
    assert is_on_screen(page, "#play")
    page.fill("#radius_m", "2")
    page.fill("#turn_deg", "179")
    page.fill("#leg_m", "0.1")
    assert table(settled(page), "numbers")["lin − t"][0] == "−225.17"
    assert not page.is_visible("#notice")


@pytest.mark.parametrize("screen", [TABLET, PHONE])
def test_it_works_by_touch_and_starts_the_robot_at_speed(url, visit, screen):  # noqa: F811
    page = settled(visit(url, screen))
    assert is_on_screen(page, "#play")
    page.get_by_role("button", name="Too fast").tap()
    expect(settled(page).locator("#sentence")).to_contain_text("Case D: at 1.00")
    assert page.inner_text("#speed") == "1.00 m/s"
    before = painted(page, "#map canvas", "corridor")
    Fingers(page, "#map").move([(0.2, 0.6), (0.35, 0.6)], [(0.8, 0.6), (0.65, 0.6)])
    after = painted(page, "#map canvas", "corridor")
    assert after[2] - after[0] == pytest.approx((before[2] - before[0]) / 2, rel=0.15)
    Fingers(page, "#speed_m_s").move([(0.97, 0.5), (0, 0.5)])
    expect(settled(page).locator("#sentence")).to_contain_text("Case A")
    assert is_on_screen(page, "#play")
