"""Serves the console's page and its WebSocket, from a thread of its own."""

import asyncio
import errno
import logging
import socket
import threading
from http import HTTPStatus

from websockets import Request, Response
from websockets.asyncio.server import ServerConnection, serve

from trundle_host.client.remote import rpc
from trundle_host.client.remote.address import Address
from trundle_host.common.closing import Closing
from trundle_host.common.ports import cannot_listen
from trundle_host.console.access import Access
from trundle_host.console.methods import ConsoleMethods
from trundle_host.console.page_connection import PageConnection
from trundle_host.errors import TrundleError, cause_of
from trundle_host.ui import web

_LARGEST_MESSAGE_BYTES = 64 << 20  # A layout that is saved comes with the text of its file.
_CLOSING_S = 0.5
_STYLES = ("base.css", "console/console.css")
_SCRIPTS = (
    *("dom.js", "pen.js", "map.js", "charts.js"),
    *(
        f"console/{name}.js"
        for name in ("link", "parts", "drawing", "sketch", "watch", "drive", "jog")
    ),
    *(f"console/{name}.js" for name in ("draft", "inspector", "editor", "main")),
)
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",  # No other page may lay itself over the controls.
    "Referrer-Policy": "no-referrer",
}

# The library would print a traceback for each browser that leaves in the middle of a request.
_log = logging.getLogger("trundle.console")
_log.addHandler(logging.NullHandler())


def listen(access: Access, port: int) -> socket.socket:
    """Open the port. Do that first, so that a port in use is noticed before the robot is used."""
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise cannot_listen(port, error) from None
        raise TrundleError(f"{access.host}: cannot listen there: {cause_of(error)}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Console(Closing):
    def __init__(
        self, listener: socket.socket, access: Access, methods: ConsoleMethods, service: Address
    ) -> None:
        if len(rpc.encode(methods.floor_meta)) > rpc.LARGEST_BYTES - 1024:
            raise TrundleError("the map is too detailed to send to a service; use larger cells")
        self.port: int = listener.getsockname()[1]
        self.url = access.url(self.port, access.secret)
        self._listener, self._access, self._methods, self._service = (
            listener,
            access,
            methods,
            service,
        )
        # Anyone may fetch the page, so it holds nothing about the robot or the site.
        self._page = web.page("Console", "console/console.html", _STYLES, _SCRIPTS, rpc.VERSION)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="trundle console", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def _run(self) -> None:
        self._loop.run_until_complete(self._serve())
        self._loop.close()  # It does not wait for a survey that is still running.

    async def _serve(self) -> None:
        async with serve(
            self._serve_page,
            sock=self._listener,
            ssl=self._access.tls,
            process_request=self._answer,
            compression=None,
            max_size=_LARGEST_MESSAGE_BYTES,
            open_timeout=2,
            close_timeout=_CLOSING_S,
            server_header=None,
            logger=_log,
        ):
            await self._closing.wait()

    async def _serve_page(self, connection: ServerConnection) -> None:
        await PageConnection(connection, self._access, self._methods, self._service).serve()

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the request become a WebSocket."""
        host = ", ".join(request.headers.get_all("Host"))
        origin = ", ".join(request.headers.get_all("Origin"))
        if not self._access.knows_host(host):
            return connection.respond(HTTPStatus.FORBIDDEN, "Use the address that was printed.\n")
        if request.path == "/rpc":
            if self._access.is_own_page(origin, host):
                return None
            return connection.respond(
                HTTPStatus.FORBIDDEN, "Only the console's page may connect.\n"
            )
        if request.path != "/":
            return connection.respond(HTTPStatus.NOT_FOUND, "The console is at /.\n")
        response = connection.respond(HTTPStatus.OK, self._page)
        del response.headers["Content-Type"]
        response.headers.update(_HEADERS)
        return response
