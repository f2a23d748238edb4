"""The README and docs/ as a reader meets them: links, commands, files and programs."""

import json
import re
import shlex
import shutil
import struct
from binascii import crc_hqx
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from support.scripts import require
from trundle.config import FIELDS
from trundle_host.cli import main
from trundle_host.client import FixJudged, Pose, connect
from trundle_host.log import open_log
from trundle_host.settings import Settings, load_settings

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
# A verb and its arguments: on a line of its own, after a shell's pipe, or in backticks.
MENTION = re.compile(r"(?:^(?:[^|\n]+\|)? *|`)trundle ([a-z][a-z0-9]*)([^`|#\n]*)", re.MULTILINE)
# These need a board, a person or a bag, or take minutes, so only their options are checked.
NOT_RUN = re.compile(r"trundle (flash|explore|bench|fleet)|/dev/tty|pico-emu|my_bag")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def runnable(page):
    lines = re.findall(r"^(?:    )?(trundle [^#\n]*)", PAGES[page], re.MULTILINE)
    return [line.strip() for line in lines if not NOT_RUN.search(line)]


def options_of(verb):
    app = typer.Typer(add_completion=False)
    app.command()(import_module(f"trundle_host.cli.verbs.{verb}").run)
    parameters = typer.main.get_command(app).params
    return {name for each in parameters for name in each.opts + each.secondary_opts}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The files that the pages name: their own where they print one, else from a simulated run."""
    folder = tmp_path_factory.mktemp("manual")
    (folder / "trundle-demo").mkdir()
    points = [
        {"properties": {"id": name}, "geometry": {"type": "Point", "coordinates": [x_m, 0]}}
        for name, x_m in ((0, 0), (91, 1))
    ]
    edge = {"properties": {"startid": 0, "endid": 91}, "geometry": {"type": "MultiLineString"}}
    texts = {
        "route.json": blocks("docs/files.md", "json")[0],
        "robot.toml": blocks("docs/first-robot.md", "toml")[0],
        "corner.csv": blocks("docs/first-robot.md", "csv")[0],
        "trundle-demo/route.json": (files("trundle_host") / "examples/route.json").read_text(),
        "warehouse_graph.geojson": json.dumps({"features": [*points, edge]}),
        "mocap.tum": "1305031100.2 0 0 0 0 0 0 1\n1305031100.3 1 0 0 0 0 0 1\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")

    log = str(folder / "run.mcap")
    assert main(["sim", str(folder / "corner.csv"), "--on", "cpython", "-o", log]) == 0
    assert main(["export", log, str(folder / "lidar.tum"), "--truth"]) == 0
    for name in ("first.mcap", "loop.mcap", "night.mcap"):
        shutil.copy(log, folder / name)
    (chunk,) = open_log(log).chunks()
    columns = chunk.t_s, chunk.ticks["left"], chunk.ticks["right"], *chunk.truth.T
    rows = [["t", "left", "right", "true_x", "true_y", "true_heading"], *zip(*columns, strict=True)]
    for name, width in (("counts.csv", 3), ("mocap.csv", 6)):
        (folder / name).write_text("".join(",".join(map(str, row[:width])) + "\n" for row in rows))
    return folder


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
    for verb, rest in MENTION.findall(text):
        assert set(re.findall(r"[ \[](--?[a-z][\w-]*)", rest)) <= options_of(verb), verb + rest
    makefile = (ROOT / "Makefile").read_text("utf-8")
    for target in re.findall(r"(?:^    |`)make (\w+)", text, re.MULTILINE):
        assert f"\n{target}:" in makefile
    for path in re.findall(r"\b(?:tests|firmware/trundle|host/trundle_host)/[\w/.]*\w", text):
        assert (ROOT / path).exists(), path
    sections = "|".join(Settings.model_fields)
    for name in re.findall(rf"[` ]((?:{sections})\.[a-z]+_\w+)[`=]", text):
        assert name in Settings.names()


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_the_commands_run_in_the_order_printed(page, desk, cli):
    for line in runnable(page):
        if "--on wasm" in line:
            require("wasm")
        result = cli(*shlex.split(line)[1:])
        differs = line.startswith("trundle replay") and "--set" in line and "Differs" in result.out
        assert result.code == int(differs), (line, result)


def test_the_printed_files_are_read(desk, cli):
    (table,) = [text for text in blocks("docs/files.md", "csv") if "radius_m" in text]
    Path("route.csv").write_text(table)
    for route in ("route.json", "route.csv"):
        assert cli("plan", route, "--json").json()["length_m"] == pytest.approx(7.14, abs=0.005)
    for page in ("docs/first-robot.md", "docs/drivers.md"):
        Path("robot.toml").write_text(blocks(page, "toml")[0], "utf-8")
        assert load_settings(Path("robot.toml")).motor.driver == "roboclaw"


def test_the_readme_drives_and_its_log_is_read(desk, capsys):
    exec(blocks("README.md", "python")[0], {})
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


def test_each_setting_has_the_unit_in_its_name():
    units = {
        **{"_m_per_m": "m/m", "_deg_per_turn": "°/turn", "_m_s2": "m/s²", "_m_s": "m/s"},
        **{"_rad_s2": "rad/s²", "_rad_s": "rad/s", "_m": "m", "_s": "s", "_deg": "°", "_hz": "Hz"},
    }
    listed = dict(re.findall(r"^\| `([\w.]+)` \|([^|]*)\|", PAGES["docs/settings.md"], re.M))
    for name in Settings.names():
        if suffix := next((suffix for suffix in units if name.endswith(suffix)), None):
            assert listed[name].strip() == units[suffix], name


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
