"""A service in this process, on a simulated robot that waits for its commander's heartbeat."""

import json
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from benchmarks.unpaced import Unpaced
from support.links import HOME, small_board
from trundle_host.client.connect import own
from trundle_host.client.remote.address import Address
from trundle_host.service.folder import Folder, Rotation
from trundle_host.service.service import Service


def until(condition):
    end_s = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < end_s
        time.sleep(0.005)
    return result


@contextmanager
def serving(logs, board=None, scheme="unix", rotation=None, address=None, start=HOME, nap_s=0.001):
    board = board or small_board()
    with ExitStack() as stack:
        short = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # as a socket's must be
        address = address or Address(scheme, short / "robot")
        runtime = Unpaced(board, 0.35, nap_s)
        owner = own(runtime, relay=True)
        runtime.expects_beats = lambda: owner.commander is not None
        folder = Folder(logs, rotation or Rotation())
        service = stack.enter_context(Service(owner, folder, address, start=start))
        thread = threading.Thread(target=service.run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(service.stop)
        yield SimpleNamespace(
            on=str(address), address=address, board=board, runtime=runtime, service=service
        )


class RawClient:
    """Speaks JSON lines by hand."""

    def __init__(self, address, greet=True):
        self.socket, self.secret = address.connect()
        self.socket.settimeout(60)
        self._file = self.socket.makefile("rb")
        if greet:
            self.send("Hello", version=1, secret=self.secret)
            self.next("Welcome")

    def send(self, kind, **fields):
        self.socket.sendall(json.dumps([kind, fields]).encode() + b"\n")

    def next(self, *kinds):
        for line in self._file:
            kind, fields = json.loads(line)
            if kind in kinds:
                return fields
        return None

    def close(self):
        self._file.close()
        self.socket.close()
