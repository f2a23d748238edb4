"""Serves the explorer's page and its answers, on loopback. It reads and writes no file."""

import json
import sys
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from trundle_host.common.ports import LOOPBACK, cannot_listen
from trundle_host.errors import TrundleError
from trundle_host.model.footprint import Footprint
from trundle_host.runtimes import CPYTHON
from trundle_host.settings import Settings
from trundle_host.ui import web
from trundle_host.ui.explorer.diagram import diagram
from trundle_host.ui.explorer.runs import runs
from trundle_host.ui.explorer.scene import Scene, controls

# These are separate requests, because a plan is much quicker than a drive, and a slider should not
# wait.
_ANSWERS = {"/diagram": diagram, "/runs": runs}


class Explorer(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, settings: Settings, robot_name: str, port: int) -> None:
        self.settings = settings
        self.page = _page(settings, robot_name)
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise cannot_listen(port, error) from None

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_address[1]}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # that is only a tab being closed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Explorer

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if path == "/":
            self._send(HTTPStatus.OK, "text/html", self.server.page)
        elif path not in _ANSWERS:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", "no such page; the explorer is at /")
        else:
            try:
                answer = _ANSWERS[path](Scene.from_query(query), self.server.settings)
            except TrundleError as error:
                self._send(HTTPStatus.BAD_REQUEST, "text/plain", str(error))
            else:
                text = json.dumps(answer, separators=(",", ":"), allow_nan=False)
                self._send(HTTPStatus.OK, "application/json", text)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each step of a slider would bury the address in the terminal."""

    def _send(self, status: HTTPStatus, media_type: str, text: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")  # the next server may have another robot
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)


def _page(settings: Settings, robot_name: str) -> str:
    data = {
        **controls(settings),
        "robot": robot_name,
        "where": CPYTHON,
        "footprint": asdict(Footprint.of(settings.config())),
        "speed_m_s": settings.limits.speed_m_s,
    }
    styles = ["base.css", "report.css", "explorer.css"]
    scripts = ["dom.js", "pen.js", "map.js", "charts.js", "diagram.js", "player.js", "explorer.js"]
    return web.page("Corner explorer", "explorer.html", styles, scripts, data)
