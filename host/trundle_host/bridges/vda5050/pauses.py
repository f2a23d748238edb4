"""The vehicle's pauses, among the stops that others make.

The board has a single resume that ends every stop. A resume carries a count of stops, and the board
refuses it if another stop has come since. So a request to go on is kept as the count at that time.
"""

from contextlib import suppress

from trundle_host.bridges.command import UNDER_WAY
from trundle_host.client import Faulted, Refused, Robot, State, TrundleError

_STILL_M_S, _STILL_RAD_S = 0.005, 0.02


def is_stopped(state: State) -> bool:
    """A heavy robot rolls on for a while after its command has reached zero."""
    still = abs(state.measured_v_m_s) < _STILL_M_S and abs(state.measured_w_rad_s) < _STILL_RAD_S
    return state.at_rest and still


class Pauses:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._resume_at: int | None = None  # At this count of stops, the robot may go on.
        # At this count, the protective stop was released, but a pause remains.
        self._released_at: int | None = None

    def is_paused(self, state: State) -> bool:
        paused = "pause" in state.held or (state.activity == "paused" and not state.held)
        return paused and state.stops != self._resume_at

    def is_protective(self, state: State) -> bool:
        ended = state.stops in (self._resume_at, self._released_at)
        return "protective" in state.stop_inputs or ("protective_stop" in state.held and not ended)

    def pause(self) -> None:
        self._resume_at = None
        self._robot.pause()

    def end_pause(self) -> None:
        state = self._robot.state
        if self.is_protective(state):
            raise TrundleError("a protective stop holds; releaseStop ends it")
        if state.faults:
            raise TrundleError("a fault is latched; clearFaults clears it")
        self._resume_at = state.stops

    def end_protective_stop(self, seen: int | None) -> None:
        state = self._robot.state
        if state.stop_inputs:
            raise TrundleError(f"the {state.stop_inputs[0]} stop input is still active")
        if seen not in (None, state.stops):
            raise TrundleError("another stop has come since")
        if self.is_paused(state):
            self._released_at = state.stops
        else:
            self._resume_at = state.stops

    def step(self, state: State, must_stand: bool) -> None:
        """Pause for an instant action that blocks driving, and go on when nothing wants a stop."""
        if must_stand:
            if not state.held and state.activity in UNDER_WAY:
                self._robot.pause()
                self._resume_at = state.stops + 1
        elif state.stops == self._resume_at and not state.faults:
            if state.held or state.activity == "paused":
                with suppress(Refused, Faulted):  # a new stop has won, and the next state says so
                    self._robot.resume(stops=state.stops)
            self.forget()

    def forget(self) -> None:
        """Drop the requests to go on, for example when the link has failed since they were made."""
        self._resume_at = self._released_at = None
