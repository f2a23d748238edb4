"""The README and docs/ of some version, and what it takes to run the commands in them."""

import json
import re
import shlex
import shutil
from importlib import import_module
from importlib.resources import files

import typer

from support.scripts import require
from trundle_host.cli import main
from trundle_host.log import open_log
from trundle_host.settings import Settings

# A verb and its arguments: on a line of its own, after a shell's pipe, or in backticks.
MENTION = re.compile(r"(?:^(?:[^|\n]+\|)? *|`)trundle ([a-z][a-z0-9]*)([^`|#\n]*)", re.MULTILINE)
# These need a board, a service, a person or a bag, or take minutes. Only their options are checked.
NOT_RUN = re.compile(r"trundle (flash|console|explore|bench|fleet)|/dev/tty|unix:|pico-emu|my_bag")


class Manual(dict):
    """Each page's text, by its path."""

    def blocks(self, page, language):
        return re.findall(rf"^```{language}\n(.*?)^```", self[page], re.DOTALL | re.MULTILINE)

    def commands(self, page):
        lines = re.findall(r"^(?:    )?(trundle [^#\n]*)", self[page], re.MULTILINE)
        return [line.strip() for line in lines if not NOT_RUN.search(line)]

    def run_commands(self, page, cli):
        for line in self.commands(page):
            if "--on wasm" in line:
                require("wasm")
            result = cli(*shlex.split(line)[1:])
            differs = (
                line.startswith("trundle replay") and "--set" in line and "Differs" in result.out
            )
            assert result.code == int(differs), (line, result)

    def check_options_and_settings(self, page):
        for verb, rest in MENTION.findall(self[page]):
            ours = rest.partition("--ros-args")[0]
            assert set(re.findall(r"[ \[](--?[a-z][\w-]*)", ours)) <= options_of(verb), verb + ours
        sections = "|".join(Settings.model_fields)
        for name in re.findall(rf"[` ]((?:{sections})\.[a-z]+_\w+)[`=]", self[page]):
            assert name in Settings.names()


def options_of(verb):
    app = typer.Typer(add_completion=False)
    app.command()(import_module(f"trundle_host.cli.verbs.{verb}").run)
    parameters = typer.main.get_command(app).params
    return {name for each in parameters for name in each.opts + each.secondary_opts}


def make_examples(manual, folder):
    """The files that the pages name: their own where they print one, else from a simulated run."""
    (folder / "trundle-demo").mkdir()
    points = [
        {"properties": {"id": name}, "geometry": {"type": "Point", "coordinates": [x_m, 0]}}
        for name, x_m in ((0, 0), (91, 1))
    ]
    edge = {"properties": {"startid": 0, "endid": 91}, "geometry": {"type": "MultiLineString"}}
    texts = {
        "route.json": manual.blocks("docs/files.md", "json")[0],
        "robot.toml": manual.blocks("docs/first-robot.md", "toml")[0],
        "corner.csv": manual.blocks("docs/first-robot.md", "csv")[0],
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
    (folder / "logs").mkdir()
    shutil.copy(log, folder / "logs")
    (chunk,) = open_log(log).chunks()
    columns = chunk.t_s, chunk.ticks["left"], chunk.ticks["right"], *chunk.truth.T
    rows = [["t", "left", "right", "true_x", "true_y", "true_heading"], *zip(*columns, strict=True)]
    for name, width in (("counts.csv", 3), ("mocap.csv", 6)):
        (folder / name).write_text("".join(",".join(map(str, row[:width])) + "\n" for row in rows))
    return folder
