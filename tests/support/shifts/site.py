"""A board, its service and the clients' connections, in one thread and in simulated time."""

from contextlib import suppress
from functools import cache

from support.shifts.referee import Referee
from support.shifts.warehouse import HOME
from trundle.status_codes import RESET_WATCHDOG
from trundle_host.client import LinkError, Robot
from trundle_host.client.remote import rpc
from trundle_host.client.remote.service_link import ServiceLink
from trundle_host.client.remote.transport import Transport
from trundle_host.owner.owner import Owner
from trundle_host.runtimes import Runtime
from trundle_host.runtimes.cpython import MemoryBoard
from trundle_host.runtimes.native import Native
from trundle_host.service.folder import Folder, Rotation
from trundle_host.service.hub import Hub
from trundle_host.service.peer import Peer
from trundle_host.service.service import Service
from trundle_host.settings import load_settings
from trundle_host.wire.session import Session

TICK_S = 0.05

# A slow loop and a brisk robot make a shift cheap.
_FLASHED = (
    *("loop.rate_hz=20", "limits.speed_m_s=1.5", "limits.wheel_speed_m_s=2"),
    *("limits.accel_m_s2=2.5", "limits.brake_m_s2=2.5", "limits.hard_brake_m_s2=3"),
    *("limits.lateral_m_s2=2", "limits.turn_rad_s=3", "limits.turn_accel_rad_s2=8"),
    "robot.footprint_radius_m=0.25",
    *("sim.marker_sigma_share=0.01", "sim.marker_sigma_deg=2", "sim.marker_rate_hz=10"),
)
_HEARTBEAT = rpc.encode_notification(rpc.Heartbeat())
_HEARTBEAT_S = 0.09


@cache
def settings_with(*overrides):
    return load_settings(None, (*_FLASHED, *overrides))


class ClientKilled(BaseException):
    """It passes through a client as a kill would, with no chance to brake."""


class _ServiceKilled(BaseException):
    pass


class Site:
    """Time passes in `step`, and wherever a client or the service waits."""

    def __init__(self, folder):
        self.board = Native(settings_with(), HOME, board=MemoryBoard())
        self.body = self.board.controller.robot
        self.referee = Referee(self.body, TICK_S)
        self.logs = folder / "logs"
        self.service = self.hub = None
        self.connections = []
        self._folder = folder
        self._alarms = []

    def __enter__(self):
        self.start_service(HOME)
        return self

    def __exit__(self, *error):
        if self.service:
            self.hub.close()
            self.service.owner.link.close()
            self.service.close()

    def now(self):
        return self.board.now()

    def connect(self):
        return Robot(ServiceLink(lambda: _Connection(self)))

    def after(self, ticks, action):
        """The action runs just before that tick, even if a call is then under way."""
        self._alarms.append((self.now() + (ticks - 0.5) * TICK_S, action))

    def step(self):
        if self.service is None:
            self.tick(b"")
            return
        self.as_the_service(self._serve)

    def tick(self, data):
        for alarm in [alarm for alarm in self._alarms if alarm[0] < self.now() + TICK_S]:
            self._alarms.remove(alarm)
            alarm[1]()
        for connection in self.connections:
            connection.beat()
        answer = self.board.exchange(data)
        self.referee.judge()
        return answer

    def start_service(self, start=None):
        self._port = _Port(self)
        session = Session(self._port)
        session.greet()
        owner = Owner(session, relay=True, route_path=self._folder / "route")
        self.service = Service(owner, Folder(self.logs, Rotation()), start=start)
        self.hub = Hub(owner, "the service", "", self.now, lambda job: job(), self.as_the_service)
        self._kept_alive_s = self.now()

    def kill_service(self):
        """Only what is on the disk at this moment stays."""
        self._on_disk = {file: file.read_bytes() for file in self._files()}
        self._port.is_dead = True
        for connection in list(self.connections):
            connection.close()

    def reset_board(self):
        board = self.board.board
        board.reset_cause = RESET_WATCHDOG
        board.host.incoming.clear()
        board.motor.incoming.clear()
        self.board.reset()

    def as_the_service(self, job):
        try:
            job()
        except _ServiceKilled:
            self._bury_service()
        self.referee.raise_breach()

    def _serve(self):
        with suppress(LinkError):
            self.service.owner.link.until(lambda: False, TICK_S)
        self.service.check()
        if self.now() - self._kept_alive_s >= 1:
            self._kept_alive_s = self.now()
            self.hub.keep_alive()

    def _bury_service(self):
        self.__exit__()
        self.service = self.hub = None
        for file in self._files():
            file.unlink()
        for file, data in self._on_disk.items():
            file.write_bytes(data)

    def _files(self):
        return [file for file in self._folder.rglob("*") if file.is_file()]


class _Port(Runtime):
    """One service's end of the board's link. As on a real port, it cannot ask for the pose."""

    where = "the board"

    def __init__(self, site):
        self._site = site
        self.is_dead = False

    def exchange(self, data):
        answer = b"" if self.is_dead else self._site.tick(data)
        if self.is_dead:
            raise _ServiceKilled
        return answer

    def now(self):
        return self._site.now()

    def truth(self, now_us):
        return self._site.board.truth(now_us)

    def take_sighting(self):
        return self._site.board.take_sighting()

    def close(self):
        pass


class _Connection(Transport):
    """A client's transport, which is also what its `Peer` writes to."""

    where = "the service"

    def __init__(self, site):
        if site.hub is None:
            raise LinkError("no service is running")
        self._site = site
        self._unread = bytearray()
        self._sent_s = site.now()
        self._is_closed = self._is_killed = False
        self._peer = Peer(site.hub)
        self._peer.connection_made(self)
        site.connections.append(self)

    def kill(self):
        self._is_killed = True
        self.close()

    def beat(self):
        """As the client's own thread does, while its program is busy."""
        if self.now() - self._sent_s > _HEARTBEAT_S:
            self.send(_HEARTBEAT)

    def send(self, data):
        self._require_open()
        self._sent_s = self.now()
        self._peer.data_received(data)

    def receive(self):
        self._require_open()
        data = bytes(self._unread)
        self._unread.clear()
        return data

    def wait(self, most_s):
        if not (self._unread or self._is_closed):
            self._site.step()

    def now(self):
        return self._site.now()

    def close(self):
        if not self._is_closed:
            self._is_closed = True
            self._site.connections.remove(self)
            self._peer.connection_lost(None)

    def _require_open(self):
        if self._is_killed:
            raise ClientKilled
        if self._is_closed:
            raise LinkError("the service has gone")

    # What the peer asks of its transport.

    abort = close

    def write(self, data):
        self._unread += data

    def is_closing(self):
        return self._is_closed

    def get_write_buffer_size(self):
        return len(self._unread)
