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
from trundle_host.service.server import Server
from trundle_host.service.service import Service


def until(condition):
    end_s = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < end_s
        time.sleep(0.005)
    return result


@contextmanager
def serving(
    logs,
    board=None,
    scheme="unix",
    rotation=None,
    address=None,
    start=HOME,
    nap_s=0.001,
    real=False,
):
    board = board or small_board()
    with ExitStack() as stack:
        short = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # as a socket's must be
        address = address or Address(scheme, short / "robot")
        runtime = Unpaced(board, 0.35, nap_s)
        runtime.real_robot = real
        owner = own(runtime, relay=True)
        runtime.expects_beats = lambda: owner.commander is not None
        folder = Folder(logs, rotation or Rotation())
        service = stack.enter_context(Service(owner, folder, start=start))
        server = stack.enter_context(Server(owner, address))
        thread = threading.Thread(target=service.run, args=[lambda: server.hub.peers])
        thread.start()
        stack.callback(thread.join)
        stack.callback(service.stop)
        yield SimpleNamespace(
            on=str(address),
            address=address,
            board=board,
            runtime=runtime,
            service=service,
            hub=server.hub,
        )


class RawClient:
    """Speaks JSON-RPC by hand, with nothing of Trundle's own client."""

    def __init__(self, address, greet=True):
        self.socket, self.secret = address.connect()
        self.socket.settimeout(60)
        self._file = self.socket.makefile("rb")
        if greet:
            assert self.call("hello", version=2, secret=self.secret)["result"]["version"] == 2

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.socket.sendall(line + b"\n")

    def call(self, method, /, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params, "id": "a"})
        return self.next()

    def next(self, method=None):
        """The next notification of `method`, or else the next response. None at the end."""
        for line in self._file:
            message = json.loads(line, parse_constant=_not_json)
            if (message.get("method") if isinstance(message, dict) else None) == method:
                return message
        return None

    def close(self):
        self._file.close()
        self.socket.close()


def _not_json(constant):
    raise AssertionError(f"{constant} is not JSON")
