"""The host's own record of the stops, so that none is lost with the link or with a reset."""

from collections import Counter
from collections.abc import Mapping

from trundle import codes
from trundle_host.owner.events import State
from trundle_host.wire.session import Request

RESTORED = "the host, which restored a stop"


class StopLedger:
    def __init__(self) -> None:
        self.count = 0  # It starts as the board's, but never wraps or starts again.
        self.board_count = 0
        self._unanswered: Counter[int] = Counter()
        self._holding: set[int] = set()
        self.asked_by: str | None = None  # who asked for the latest stop, while any holds

    def request(self, code: int, asker: str) -> Request:
        """Until the board answers it, every new connection asks for this stop again.

        The log keeps `asker` as the command's label.
        """

        def accepted() -> None:
            self._unanswered.subtract([code])
            self.asked_by = asker

        self._unanswered[code] += 1
        return Request.command([code], asker, accepted)

    def is_current(self, count: int) -> bool:
        """It is compared as the board's count wraps, since an earlier owner may have given it."""
        return (count - self.count) & codes.STOPS_MASK == 0

    def on_reset(self) -> None:
        self.board_count = 0

    def lost_by_reset(self) -> int:
        return (self.count - self.board_count) & codes.STOPS_MASK

    def on_restored(self, lost: int) -> None:
        self.board_count = (self.board_count + lost) & codes.STOPS_MASK

    def on_tick(self, tick: Mapping[str, int]) -> None:
        self.count += (tick["stops"] - self.board_count) & codes.STOPS_MASK
        self.board_count = tick["stops"]
        self._holding = _holding(tick)
        if not self._holding:
            self.asked_by = None

    def restore(self, tick: Mapping[str, int]) -> list[Request]:
        """Given the first tick of a new connection, the stops that the board should hold too."""
        missing = (self._holding - _holding(tick)) | set(+self._unanswered)
        self._unanswered.clear()
        return [self.request(code, RESTORED) for code in sorted(missing)]


def stops_in(state: State) -> list[int]:
    """The commands that would bring about the stops of this state."""
    stops = {
        codes.HOLD: "pause" in state.held,
        codes.PROTECTIVE_STOP: "protective_stop" in state.held,
        codes.EMERGENCY_STOP: "emergency_stop" in state.faults,
    }
    return [code for code, holds in stops.items() if holds]


def _holding(tick: Mapping[str, int]) -> set[int]:
    """The commands that would bring about the stops of this tick."""
    if not (tick["held"] or tick["faults"]):
        return set()
    stops = {
        codes.HOLD: tick["held"] & ~codes.HELD_PROTECTIVE,
        codes.PROTECTIVE_STOP: tick["held"] & codes.HELD_PROTECTIVE,
        codes.EMERGENCY_STOP: tick["faults"] & codes.FAULT_EMERGENCY_STOP,
    }
    return {code for code, holds in stops.items() if holds}
