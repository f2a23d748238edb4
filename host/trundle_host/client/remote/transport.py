"""What carries a client's bytes to a service."""

import selectors
import threading
import time
from abc import abstractmethod
from contextlib import suppress

from trundle_host.client.remote.address import Address
from trundle_host.errors import LinkError
from trundle_host.runtimes import Runtime

_READ_BYTES = 1 << 16


class Transport(Runtime):
    """One connection. Any thread may send; only one at a time may receive."""

    secret = ""  # that the service asks of its clients

    @abstractmethod
    def send(self, data: bytes) -> None: ...

    @abstractmethod
    def receive(self) -> bytes:
        """What has arrived, without waiting. Raises `LinkError` once the service has gone."""

    @abstractmethod
    def wait(self, most_s: float) -> object:
        """Let time pass, until there is something to receive."""

    def exchange(self, data: bytes) -> bytes:
        self.send(data)
        return self.receive()


class SocketTransport(Transport):
    real_time = True

    def __init__(self, address: Address) -> None:
        self.where = str(address)
        self.socket, self.secret = address.connect()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self.socket, selectors.EVENT_READ)
        self._sending = threading.Lock()

    def send(self, data: bytes) -> None:
        try:
            with self._sending:
                self.socket.sendall(data)
        except OSError:
            raise self._gone() from None

    def receive(self) -> bytes:
        if not self.wait(0):
            return b""
        with suppress(OSError):
            if data := self.socket.recv(_READ_BYTES):
                return data
        raise self._gone()

    def wait(self, most_s: float) -> bool:
        return bool(self._selector.select(most_s))

    def now(self) -> float:
        return time.perf_counter()

    def close(self) -> None:
        self._selector.close()
        self.socket.close()

    def _gone(self) -> LinkError:
        return LinkError(f"{self.where}: the service has gone")
