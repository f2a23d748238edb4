"""Owns a board all day: it records it, and looks after it when its port comes back."""

import threading
from contextlib import ExitStack, suppress

from trundle import codes
from trundle.config import Config
from trundle_host.client.backend import LocalBackend
from trundle_host.client.robot import Robot
from trundle_host.common import feedback
from trundle_host.common.closing import Closing
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.route import Pose
from trundle_host.owner.braking import brake
from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import RobotCommands
from trundle_host.owner.feed import Update
from trundle_host.owner.owner import Owner
from trundle_host.service.archive import Archive
from trundle_host.service.folder import Folder
from trundle_host.wire.words import origin_for

_CHECK_EVERY_S = 0.05


class Service(Closing):
    """It is recording once it is made. Closing it brakes the robot.

    Clients reach it through a `Server` on the same owner, which must be closed first.
    """

    def __init__(
        self,
        owner: Owner,
        folder: Folder,
        config: Config | None = None,
        start: Pose | None = None,
    ) -> None:
        """
        owner   made with `relay`; the service closes it
        folder  where to record
        config  the settings to run with, in place of the flashed ones
        start   the robot's pose; by default it keeps the one that it has
        """
        self.owner = owner
        self.robot = Robot(LocalBackend(owner))  # only to watch with
        self._reported: Exception | None = None
        self._stopping = threading.Event()
        with ExitStack() as stack:
            self._archive = Archive(owner, folder)
            stack.callback(self._archive.close)
            stack.callback(owner.link.close)
            self.robot.health.require_configured(self.robot.where)
            if config:
                owner.use_by_default(config)
            self._start_recording(start, must_begin=bool(config or start))
            self._stack = stack.pop_all()

    def run(self) -> None:
        """Until `stop`, or an interrupt. Raises if the link fails in a way that cannot pass."""
        while not self._stopping.wait(_CHECK_EVERY_S):
            self.check()

    def check(self) -> None:
        """Report a change of the link, and record again once the board is back."""
        failure = self.owner.link.failure
        if failure and not isinstance(failure, LinkError):
            raise failure
        if failure is not self._reported:
            self._reported = failure
            feedback.warn(str(failure or f"{self.robot.where}: is connected again"))
        if not (failure or self._archive.is_recording or self.robot.health.trouble):
            with suppress(LinkError):
                self._start_recording(None, must_begin=False)

    def stop(self) -> None:
        """From any thread: make `run` return."""
        self._stopping.set()

    def close(self) -> None:
        link = self.owner.link

        def beat(update: Update) -> None:
            link.session.beat()

        with self._stack:
            if link.failure is None and not self.robot.health.program_running:
                self.owner.feed.subscribe(beat)  # the service is in command now
                with suppress(TrundleError):
                    if not self.robot.state.at_rest or self.owner.turns:
                        brake(self.owner)

    def _start_recording(self, start: Pose | None, must_begin: bool) -> None:
        """Begin a fresh core, unless that would lose a route or the history of a fault."""
        robot = self.robot
        state = robot.state
        in_use = state.faults or robot.route or not state.at_rest or robot.health.program_running
        if in_use and not must_begin:
            return self._archive.start_mid_run()
        origin_m = robot.origin_m if start is None else origin_for([start[:2]])
        caller = Caller(self.owner, name="the service")
        try:
            settings = list(self.owner.feed.board.default)
            RobotCommands(caller).begin(settings, start, origin_m, codes.MODE_DRIVE)
        except TrundleError as error:
            if must_begin or isinstance(error, LinkError):
                raise
            self._archive.start_mid_run()
        finally:
            caller.abandon()
