"""`trundle explore`."""

from contextlib import suppress

from trundle_host.cli import options, terminal
from trundle_host.cli.desktop import open_in_browser
from trundle_host.ui.explorer.server import Explorer


@options.grouped
def run(
    setup: options.SettingsOptions,
    port: options.PagePort = 8750,
    browser: options.Browser = True,
) -> None:
    """Look at the corner trade-off in a browser: arc, chord or stop, and what each costs.

    The firmware plans and drives every corner shown. Only this computer can open the page.
    """
    settings = setup.settings()
    name = setup.robot_file.name if setup.robot_file else "the reference robot"
    if setup.overrides:
        name += " with --set"
    with Explorer(settings, name, port) as explorer, suppress(KeyboardInterrupt):
        terminal.say(f"The explorer is at {explorer.url} (Ctrl-C ends it)")
        if browser:
            open_in_browser(explorer.url)
        explorer.serve_forever()
