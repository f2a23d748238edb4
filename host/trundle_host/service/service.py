"""Owns a board all day: it records it, serves it, and looks after it when its port comes back."""

import threading
from contextlib import ExitStack, suppress

from trundle import codes
from trundle.config import Config
from trundle_host.client.backend import Local
from trundle_host.client.connection import Connection
from trundle_host.client.remote.address import Address
from trundle_host.common import feedback
from trundle_host.common.closing import Closing
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.route import Pose
from trundle_host.owner.braking import brake
from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import Commands
from trundle_host.owner.feed import Update
from trundle_host.owner.owner import Owner
from trundle_host.service.archive import Archive
from trundle_host.service.folder import Folder
from trundle_host.service.server import Server
from trundle_host.wire.words import origin_for

_LOOK_EVERY_S = 0.05


class Service(Closing):
    """It is recording and listening once it is made. Closing it brakes the robot."""

    def __init__(
        self,
        owner: Owner,
        folder: Folder,
        address: Address,
        config: Config | None = None,
        start: Pose | None = None,
    ) -> None:
        """
        owner  made with `relay`, on a runtime in real time; the service closes it
        folder      where to record
        address     where to listen
        config      the settings to run with, in place of the flashed ones
        start       the robot's pose; by default it keeps the one that it has
        """
        self.owner = owner
        self.robot = Connection(Local(owner))  # to watch with
        self._stopping = threading.Event()
        with ExitStack() as stack:
            self._archive = Archive(owner, folder)
            stack.callback(self._archive.close)
            stack.callback(owner.link.close)
            self.robot.health.require_configured(self.robot.where)
            if config:
                owner.use_by_default(config)
            address.require_free()
            self._start_recording(start, strictly=bool(config or start))
            self._server = stack.enter_context(Server(owner, address))
            self._stack = stack.pop_all()

    def run(self) -> None:
        """Until `stop`, or an interrupt. Raises if the link fails in a way that cannot pass."""
        link, said = self.owner.link, None
        while not self._stopping.wait(_LOOK_EVERY_S):
            failure = link.failure
            if failure and not isinstance(failure, LinkError):
                raise failure
            if failure is not said:
                said = failure
                feedback.warn(str(failure or f"{self.robot.where}: is connected again"))
            if not (failure or self._archive.is_recording or self.robot.health.trouble):
                with suppress(LinkError):
                    self._start_recording(None, strictly=False)

    def stop(self) -> None:
        """From any thread: make `run` return."""
        self._stopping.set()

    def close(self) -> None:
        link = self.owner.link

        def beat(update: Update) -> None:
            link.session.beat()

        with self._stack:
            self._server.close()
            if link.failure is None and not self.robot.health.program_running:
                self.owner.feed.subscribe(beat, link.lock)  # the service is in command now
                with suppress(TrundleError):
                    if not self.robot.state.at_rest or self.owner.turns:
                        brake(self.owner)

    def _start_recording(self, start: Pose | None, strictly: bool) -> None:
        """From a fresh core, unless that would lose a route, or the history of a fault."""
        robot = self.robot
        state = robot.state
        in_use = state.faults or robot.route or not state.at_rest or robot.health.program_running
        if in_use and not strictly:
            return self._archive.start_mid_run()
        origin_m = robot.origin_m if start is None else origin_for([start[:2]])
        commands = Commands(Caller(self.owner, name="the service"))
        try:
            settings = list(self.owner.feed.board.default)
            commands.begin(settings, start, origin_m, codes.MODE_DRIVE)
        except TrundleError as error:
            if strictly or isinstance(error, LinkError):
                raise
            self._archive.start_mid_run()
        finally:
            commands.caller.abandon()
