"""The host's own record of the stops, so that none is lost with the link or with a reset."""

from collections import Counter
from collections.abc import Mapping

from trundle import codes
from trundle_host.wire.session import Request


class StopLedger:
    def __init__(self) -> None:
        self.count = 0  # unlike the board's, it never wraps or starts again
        self.board_count = 0
        self._unanswered: Counter[int] = Counter()
        self._holding: set[int] = set()

    def request(self, code: int) -> Request:
        """Until the board answers it, every new connection asks for this stop again."""
        self._unanswered[code] += 1
        return Request.command([code], on_accept=lambda: self._unanswered.subtract([code]))

    def on_tick(self, tick: Mapping[str, int], new_core: bool) -> None:
        if not new_core:
            self.count += (tick["stops"] - self.board_count) & codes.STOPS_MASK
        self.board_count = tick["stops"]
        self._holding = _holding(tick)

    def restore(self, tick: Mapping[str, int]) -> list[Request]:
        """Given the first tick of a new connection, the stops that the board should hold too."""
        missing = (self._holding - _holding(tick)) | set(+self._unanswered)
        self._unanswered.clear()
        return [self.request(code) for code in sorted(missing)]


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
