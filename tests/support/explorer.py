"""An explorer on a free loopback port."""

import threading
from contextlib import contextmanager

from trundle_host.settings import load_settings
from trundle_host.ui.explorer.server import Explorer


@contextmanager
def serving(*overrides, name="the reference robot"):
    with Explorer(load_settings(None, overrides), name, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()
