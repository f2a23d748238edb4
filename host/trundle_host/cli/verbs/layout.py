"""`trundle layout`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.cli import options, terminal
from trundle_host.cli.route_options import SiteOptions
from trundle_host.common.text import plural
from trundle_host.files.outputs import guard_output
from trundle_host.layouts import read_layout


@options.grouped
def run(
    file: Annotated[Path, Argument(metavar="FILE", help="A LIF file or a Nav2 GeoJSON graph.")],
    setup: options.SettingsOptions,
    site: SiteOptions,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="Convert it: to GeoJSON for a name in .geojson, or to LIF for .json or .lif.",
        ),
    ] = None,
    as_json: options.AsJson = False,
    html: options.Html = None,
    force: options.Force = False,
) -> int:
    """List every problem in a layout, draw it on its map, or convert it. Nothing moves.

    Exit status 1 means that it has a problem. The page and the output are written all the same.
    """
    guard_output(html, force)
    guard_output(output, force)
    settings = setup.settings()
    layout = read_layout(file, settings, vehicle_type=site.vehicle_type, level=site.level)
    floor = site.floor()
    if output:
        layout.save(output)
    problems = layout.problems(settings, floor)
    if html:
        from trundle_host.ui.report.of_layout import write_layout_page

        write_layout_page(layout, problems, floor, file.name, html)
    counts = {kind: len(getattr(layout, kind)) for kind in ("nodes", "edges", "stations")}
    if as_json:
        terminal.print_json(counts | {"problems": [asdict(problem) for problem in problems]})
        return int(bool(problems))
    counts["problems"] = len(problems)
    tally = (plural(count, kind.removesuffix("s")) for kind, count in counts.items())
    terminal.say(f"{file}: {', '.join(tally)}", "bold")
    for problem in problems:
        terminal.say(problem.message, "red")
    for title, path in (("Written", output), ("Page", html)):
        if path:
            terminal.say(f"{title}: {path}")
    return int(bool(problems))
