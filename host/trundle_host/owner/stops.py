"""The host's own record of the stops, so that none is lost with the link or with a reset."""

from collections import Counter
from collections.abc import Collection, Mapping

from trundle import codes
from trundle_host.model.entries import fault_names, held_names
from trundle_host.wire.session import Request

RESTORED = "the host, which restored a stop"


class StopLedger:
    def __init__(self) -> None:
        self.count = 0  # It starts as the board's, but never wraps or starts again.
        self.board_count = 0
        self._unanswered: Counter[int] = Counter()
        self._held = self._faults = 0  # the bits of the last tick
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
        self._held, self._faults = tick["held"], tick["faults"]
        if not (self._held or self._faults & codes.FAULT_EMERGENCY_STOP):
            self.asked_by = None

    def restore(self, tick: Mapping[str, int]) -> list[Request]:
        """Given the first tick of a new connection, the stops that the board should hold too."""
        held, faults = self._held & ~tick["held"], self._faults & ~tick["faults"]
        missing = stops_in(held_names(held), fault_names(faults)) | set(+self._unanswered)
        self._unanswered.clear()
        return [self.request(code, RESTORED) for code in sorted(missing)]


def stops_in(held: Collection[str], faults: Collection[str]) -> set[int]:
    """The commands that would bring about these stops, which are named as in `State`."""
    stops = {
        codes.HOLD: "pause" in held,
        codes.PROTECTIVE_STOP: "protective_stop" in held,
        codes.EMERGENCY_STOP: "emergency_stop" in faults,
    }
    return {code for code, holds in stops.items() if holds}
