"""`trundle explore`."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from trundle_host.cli import options, terminal
from trundle_host.cli.desktop import open_in_browser
from trundle_host.ui.explorer.server import Explorer


@options.grouped
def run(
    setup: options.SettingsOptions,
    port: Annotated[
        int, Option("--port", metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 8750,
    browser: Annotated[bool, Option(help="Open the page, if there is a desktop.")] = True,
) -> None:
    """Look at the corner trade-off in a browser: arc, chord or stop, and what each costs.

    The firmware plans and drives every corner shown. Only this computer can open the page.
    """
    settings = setup.settings()
    name = setup.robot_file.name if setup.robot_file else "the reference robot"
    name += " with --set" * bool(setup.overrides)
    with Explorer(settings, name, port) as explorer, suppress(KeyboardInterrupt):
        terminal.say(f"The explorer is at {explorer.url} (Ctrl-C ends it)")
        if browser:
            open_in_browser(explorer.url)
        explorer.serve_forever()
