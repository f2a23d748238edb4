"""The commands that take the robot into a dock and out of it."""

from trundle import codes
from trundle_host.model.route import Pose
from trundle_host.owner.caller import Caller
from trundle_host.wire.dock_words import dock_words, sighting_words, undock_words
from trundle_host.wire.session import Request


class DockCommands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._owner = caller.owner
        self._link = caller.link

    def dock(self, marker: Pose, reverse: bool | None = None) -> None:
        self._start("docking", [codes.DOCK, *dock_words(marker, reverse)])

    def undock(self, distance_m: float, reverse: bool | None = None) -> None:
        self._start("undocking", [codes.UNDOCK, *undock_words(distance_m, reverse)])

    def sight(
        self,
        seen: Pose,
        time_s: float,
        sigma_m: float | None = None,
        sigma_rad: float | None = None,
    ) -> None:
        """It never waits."""
        link = self._link
        with link.lock:
            stamp_us = link.session.clock.stamp_us(link.clock.steady_s(time_s))
            words = [codes.SIGHT, stamp_us, *sighting_words(seen, sigma_m, sigma_rad)]
            if link.failure is None and not self._caller.closed:
                self._owner.offer_sighting(Request.command(words))

    def _start(self, what: str, words: list[int]) -> None:
        caller = self._caller
        with caller.turn(what):
            caller.require_ready(True)
            caller.has_driven = True
            caller.ask(what, words, lambda: self._owner.dispatcher.start(None))
            caller.set_off()
