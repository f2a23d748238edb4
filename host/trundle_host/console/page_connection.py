"""One page's WebSocket. It carries the service's JSON-RPC, a message at a time."""

import asyncio
import inspect
from contextlib import suppress
from typing import Any

from websockets import ConnectionClosed
from websockets.asyncio.server import ServerConnection

from trundle_host.client.remote import rpc
from trundle_host.client.remote.address import Address
from trundle_host.client.remote.rpc import RpcError, RpcRequest
from trundle_host.common.json_type import Json
from trundle_host.common.text import quote
from trundle_host.console.access import Access
from trundle_host.console.methods import ConsoleMethods
from trundle_host.console.relay import Relay
from trundle_host.errors import LinkError

_GREETING_S = 5.0
# What a page sent before a longer silence is dropped with its connection, and never carried out.
_SILENCE_S = 2.0
_CONSOLE_PREFIX = "console."
_CONSOLE_METHODS = {
    _CONSOLE_PREFIX + name: method
    for name, method in inspect.getmembers(ConsoleMethods, inspect.isfunction)
    if not name.startswith("_")
}


class PageConnection:
    def __init__(
        self, socket: ServerConnection, access: Access, methods: ConsoleMethods, service: Address
    ) -> None:
        self._socket = socket
        self._access = access
        self._methods = methods
        name = f"the console at {socket.remote_address[0]}"
        self._relay = Relay(service, name, methods.floor_meta, self._send)
        self._tasks: set[asyncio.Task[Any]] = set()

    async def serve(self) -> None:
        try:
            with suppress(ConnectionClosed, TimeoutError):
                if await self._greet():
                    self._start(self._relay.run())
                    while True:
                        await self._take(await self._receive(_SILENCE_S))
        finally:
            for task in self._tasks:
                task.cancel()

    async def _greet(self) -> bool:
        text, request_id = await self._receive(_GREETING_S), None
        try:
            request = rpc.validated(RpcRequest, rpc.decode(text), "request", rpc.INVALID_REQUEST)
            request_id = request.id
            hello = rpc.validated(rpc.Hello, request.params, "hello")
            if request.method != "hello" or not self._access.admits(hello.secret):
                raise RpcError.of(LinkError("the secret is wrong"))
        except RpcError as error:
            await self._respond(request_id, error=error.as_json())
            return False
        # A page that came in with the ticket needs the secret to connect again.
        result = {"version": rpc.VERSION, "secret": self._access.secret}
        await self._respond(request_id, result=result)
        return True

    async def _take(self, text: bytes) -> None:
        message = None
        try:
            message = rpc.decode(text)
            request = rpc.validated(RpcRequest, message, "request", rpc.INVALID_REQUEST)
            if request.method.startswith(_CONSOLE_PREFIX):
                self._start(self._call_method(request))
            else:
                await self._relay.send(message)
        except RpcError as error:
            await self._respond(rpc.id_of(message), error=error.as_json())

    async def _call_method(self, request: RpcRequest) -> None:
        await self._respond(request.id, **await asyncio.to_thread(self._outcome, request))

    def _outcome(self, request: RpcRequest) -> Json:
        try:
            if (method := _CONSOLE_METHODS.get(request.method)) is None:
                raise RpcError(rpc.METHOD_NOT_FOUND, f"there is no method {quote(request.method)}")
            params = rpc.signature_of(method).load_params(dict(request.params))
            return {"result": method(self._methods, **params)}
        except RpcError as error:
            return {"error": error.as_json()}
        except Exception as error:  # Whatever a page sends, the console goes on.
            return {"error": RpcError.of(error).as_json()}

    def _start(self, job: Any) -> None:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _receive(self, within_s: float) -> bytes:
        async with asyncio.timeout(within_s):
            return await self._socket.recv(decode=False)

    async def _respond(self, request_id: object, **outcome: object) -> None:
        await self._send(rpc.encode(rpc.message(id=request_id, **outcome)))

    async def _send(self, line: bytes) -> None:
        with suppress(ConnectionClosed):  # `serve` notices that too, and ends everything.
            await self._socket.send(line, text=True)
