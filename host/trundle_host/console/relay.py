"""One page's own connection to the service.

The service sees each page as one of its clients. Nothing is sent on a page's behalf once it is
connected, so a page that falls silent is a commander that has fallen silent.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from trundle_host.client.remote import rpc
from trundle_host.client.remote.address import Address
from trundle_host.client.remote.rpc import RpcError
from trundle_host.common.json_type import Json
from trundle_host.errors import LinkError, TrundleError

_RETRY_S = 0.5
_TICK_EVERY_S = 0.019  # of the robot's time. A screen has no use for more than about 50 a second.
_LONGEST_LINE_BYTES = 64 << 20


class Relay:
    def __init__(
        self,
        address: Address,
        name: str,
        floor: Json | None,
        to_page: Callable[[bytes], Awaitable[None]],
    ) -> None:
        """`name` is what others and the log are told. Routes take their clearances from `floor`."""
        self._address = address
        self._name = name
        self._floor = floor
        self._to_page = to_page
        self._writer: asyncio.StreamWriter | None = None

    async def send(self, message: Json) -> None:
        """Nothing is kept for later, since a late command could move the robot unasked."""
        if self._writer is None or self._writer.is_closing():
            raise RpcError.of(self._gone())
        line = rpc.encode(message)
        if len(line) > rpc.LARGEST_BYTES:
            raise RpcError(rpc.INVALID_REQUEST, "the call is too long for the service")
        self._writer.write(line)
        try:
            await self._writer.drain()
        except OSError:
            raise RpcError.of(self._gone()) from None

    async def run(self) -> NoReturn:
        """Until it is cancelled. The page hears of a lost service as it does of a lost board."""
        while True:
            failure: TrundleError = self._gone()
            try:
                await self._connect_and_relay()
            except TrundleError as error:
                failure = error
            except (OSError, EOFError, RpcError):
                pass
            await self._to_page(
                rpc.encode_notification(rpc.BoardLost(RpcError.of(failure).as_json()))
            )
            await asyncio.sleep(_RETRY_S)

    async def _connect_and_relay(self) -> None:
        connection, secret = await asyncio.to_thread(self._address.connect)
        reader, writer = await asyncio.open_connection(sock=connection, limit=_LONGEST_LINE_BYTES)
        try:
            hello = rpc.Hello(rpc.VERSION, secret, self._name)
            early = await _call(reader, writer, "hello", hello)
            early += await _call(reader, writer, "use_map", {"floor": self._floor})
            self._writer = writer
            for line in early:
                await self._to_page(line)
            await self._relay(reader)
        finally:
            self._writer = None
            writer.close()

    async def _relay(self, reader: asyncio.StreamReader) -> NoReturn:
        """A tick that was left out goes before any other message, which may depend on it."""
        sent_s, left_out = -math.inf, b""
        while True:
            line = await reader.readuntil()
            match rpc.decode(line):
                case {"method": "tick", "params": {"state": {"monotonic_s": now_s}}}:
                    if 0 <= now_s - sent_s < _TICK_EVERY_S:
                        left_out = line
                        continue
                    sent_s = now_s
                case _ if left_out:
                    await self._to_page(left_out)
            left_out = b""
            await self._to_page(line)

    def _gone(self) -> LinkError:
        return LinkError(f"{self._address}: the service has gone")


async def _call(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, method: str, params: Any
) -> list[bytes]:
    """Returns the notifications that came before the response."""
    writer.write(rpc.encode(rpc.message(method=method, params=params, id=method)))
    notifications: list[bytes] = []
    while "method" in (message := rpc.decode(line := await reader.readuntil())):
        notifications.append(line)
    if "error" in message:
        raise RpcError(**message["error"]).as_exception()
    return notifications
