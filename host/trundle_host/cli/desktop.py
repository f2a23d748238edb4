"""Opens a page on the user's desktop."""

import os
import sys
import threading
import webbrowser


def open_in_browser(url: str) -> None:
    """Without a desktop it does nothing, as `webbrowser` would start a text browser here."""
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    if sys.stdout.isatty() and (has_display or sys.platform in ("darwin", "win32")):
        # Opening can block until the browser exits, and the browser waits for the page.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
