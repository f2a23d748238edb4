"""Owns a board all day: it records it, and looks after it when its port comes back."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from trundle.codes import MODE_DRIVE
from trundle.config import Config
from trundle_host.client.backend import LocalBackend
from trundle_host.client.robot import Robot
from trundle_host.common import feedback
from trundle_host.common.closing import Closing
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.route import Pose
from trundle_host.owner import takeover
from trundle_host.owner.braking import brake_as_relay
from trundle_host.owner.caller import Caller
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
            self._start_recording(start, has_settings=config is not None)
            self._stack = stack.pop_all()

    def run(self, has_clients: Callable[[], object]) -> None:
        """Until `stop`, or an interrupt. Raises if the link fails in a way that cannot pass."""
        while not self._stopping.wait(_CHECK_EVERY_S):
            self.check()
            if not has_clients():
                self.renew_core()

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
                self._start_recording(None, has_settings=False)

    def renew_core(self) -> None:
        """End a series that began in mid-run, as soon as the robot is idle.

        Only a fresh core can be replayed and have checkpoints. It starts the odometry and the
        history anew, so call this only while no client is connected.
        """
        with suppress(LinkError):
            is_ready = self.robot.connected and not self.robot.health.trouble
            if self._archive.began_mid_run and is_ready and not self._is_in_use():
                self._start_recording(None, has_settings=False)

    def stop(self) -> None:
        """From any thread: make `run` return."""
        self._stopping.set()

    def close(self) -> None:
        with self._stack:
            brake_as_relay(self.owner)

    def _is_in_use(self) -> bool:
        """Whether a fresh core would lose a task, or the history of a fault."""
        robot, owner = self.robot, self.owner
        # A program that is still running may yet extend a route that has been driven to its end.
        has_route = robot.route or (owner.feed.board.run_open and owner.dispatcher.route)
        has_task = has_route or owner.watcher.dock.under_way or robot.health.program_running
        return bool(has_task or robot.state.faults or not robot.state.at_rest)

    def _start_recording(self, start: Pose | None, has_settings: bool) -> None:
        """Begin a fresh core. One that is in use is recorded as it is."""
        robot, owner, board = self.robot, self.owner, self.owner.feed.board
        if start and board.health.pose_known and (robot.route or board.run_open):
            feedback.warn(f"{robot.where}: is in use and knows its pose, so the start is not used")
            start = None
        new_settings = has_settings and not board.run_open and board.running != board.default
        if self._is_in_use() and not (start or new_settings):
            return self._archive.start_mid_run()
        caller = Caller(owner, name="the service")
        try:
            with caller.turn("taking over"):
                board = owner.feed.board  # After a reset, the turn has restored it.
                config = Config(takeover.usual_settings(board))
                origin_m = board.origin_m if start is None else origin_for([start[:2]])
                for note in takeover.notes_on(owner, config.values(), False):
                    feedback.warn(f"{robot.where}: {note}")
                if self._archive.began_mid_run or not self._archive.is_recording:
                    ask = partial(caller.ask, "taking over")
                    takeover.begin(owner, ask, config, start, origin_m, MODE_DRIVE, board.run_open)
        except TrundleError as error:
            if start or new_settings or isinstance(error, LinkError):
                raise
            self._archive.start_mid_run()
        finally:
            caller.abandon()
