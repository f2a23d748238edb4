"""`trundle explore`."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

from typer import Option

from trundle_host.cli import options, terminal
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
        if browser and _has_desktop():
            # Opening can block until the browser exits, and the browser waits for the page.
            threading.Thread(target=webbrowser.open, args=[explorer.url], daemon=True).start()
        explorer.serve_forever()


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return sys.stdout.isatty() and (has_display or sys.platform in ("darwin", "win32"))
