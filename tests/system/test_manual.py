"""The README and docs/ as a reader meets them: links, commands, files and programs."""

import re
import shutil
import struct
from binascii import crc_hqx
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.manual import Manual, make_examples
from trundle.config import FIELDS
from trundle_host.client import FixJudged, Pose, connect
from trundle_host.settings import load_settings

ROOT = Path(__file__).resolve().parents[2]
PAGES = Manual(
    (path.relative_to(ROOT).as_posix(), path.read_text("utf-8"))
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
)
blocks = PAGES.blocks
# test_guides.py follows these from start to end.
GUIDES = [f"docs/{name}.md" for name in ("first-robot", "guide-shift", "guide-fleet", "incidents")]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return make_examples(PAGES, tmp_path_factory.mktemp("manual"))


@pytest.fixture
def desk(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "desk"))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{target}#{anchor}"


@pytest.mark.parametrize("page", PAGES)
def test_what_a_page_names_exists(page):
    text = PAGES[page]
    PAGES.check_options_and_settings(page)
    makefile = (ROOT / "Makefile").read_text("utf-8")
    for target in re.findall(r"(?:^    |`)make (\w+)", text, re.MULTILINE):
        assert f"\n{target}:" in makefile
    for path in re.findall(r"\b(?:tests|firmware/trundle|host/trundle_host)/[\w/.]*\w", text):
        assert (ROOT / path).exists(), path


@pytest.mark.parametrize("page", [p for p in PAGES if PAGES.commands(p) and p not in GUIDES])
def test_the_commands_run_in_the_order_printed(page, desk, cli):
    PAGES.run_commands(page, cli)


def test_the_printed_files_are_read(desk, cli):
    (table,) = [text for text in blocks("docs/files.md", "csv") if "radius_m" in text]
    Path("route.csv").write_text(table)
    for route in ("route.json", "route.csv"):
        assert cli("plan", route, "--json").json()["length_m"] == pytest.approx(7.14, abs=0.005)
    for page in ("docs/first-robot.md", "docs/drivers.md"):
        Path("robot.toml").write_text(blocks(page, "toml")[0], "utf-8")
        assert load_settings("robot.toml").motor.driver == "roboclaw"


def test_the_readme_drives_and_its_log_is_read(desk, capsys):
    (program,) = [code for code in blocks("README.md", "python") if "connect" in code]
    exec(program, {})
    assert capsys.readouterr().out.startswith("Arrived(")
    exec(blocks("docs/logs.md", "python")[0], {})
    assert "'arrived'" in capsys.readouterr().out


def test_the_localiser_gives_fixes_and_ends_with_the_robot():
    (program,) = [code for code in blocks("docs/client.md", "python") if "localise" in code]
    names, events = {}, []
    exec(program, names)
    with connect("cpython", start=Pose(0, 0, 0)) as robot:

        def update(time_s, odometry):
            events.extend(robot.poll())
            if time_s > 0.5:
                return robot.close()
            return SimpleNamespace(pose=odometry, time_s=time_s)

        names["localise"](robot, SimpleNamespace(update=update))
    assert {event.status for event in events if isinstance(event, FixJudged)} == {"accepted"}


def test_the_protocol_lists_the_configuration_in_order():
    section = PAGES["docs/protocol.md"].partition("## The configuration")[2]
    assert " ".join(re.findall(r"^\| \w+ \| `(.*)` \|", section, re.MULTILINE)) == FIELDS
    assert f"as {len(FIELDS.split())} words" in section


def test_the_printed_frames_have_the_checksums_described():
    def frames(page):
        found = re.findall(r"(?:[0-9a-f]{2} ){7,}[0-9a-f]{2}", PAGES[page])
        return [bytes.fromhex(frame) for frame in found]

    assert [crc_hqx(frame, 0) for frame in frames("docs/drivers.md")] == [0, 0]
    hello, jog = [
        re.sub(rb"\x7d(.)", lambda pair: bytes([pair[1][0] ^ 0x20]), frame[1:-1])
        for frame in frames("docs/protocol.md")
    ]
    for frame in (hello, jog):
        assert crc_hqx(frame[:-2], 0xFFFF) ^ 0xFFFF == int.from_bytes(frame[-2:], "big")
    assert struct.unpack("<BHB3i", jog[:-2]) == (0x24, 0, 1, 9, 200_000, 0)
