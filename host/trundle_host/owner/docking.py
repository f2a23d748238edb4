"""What the host knows of a way into a dock or out of it. All of it comes from the board's ticks."""

import math
from collections.abc import Mapping

from trundle import codes
from trundle_host.model.entries import Entry
from trundle_host.owner.events import Arrived

UNDER_WAY = (codes.DOCK_ENTERING, codes.DOCK_LEAVING)
_ENDS = {codes.DOCK_DOCKED: "dock", codes.DOCK_LEFT: "undock"}  # in place of a node's name


class DockWatch:
    def __init__(self) -> None:
        self.under_way = False  # It may be paused.
        self.arrival: Arrived | None = None

    def on_event(self, entry: Entry, time_s: float) -> list[Arrived]:
        words = entry.words
        errors = words["error_um"] / 1e6, words["error_urad"] / 1e6
        self.arrival = Arrived(time_s, _ENDS.get(words["stage"], "dock"), *errors)
        return [self.arrival]

    def on_tick(self, tick: Mapping[str, int], time_s: float, new_core: bool) -> list[Arrived]:
        stage = tick["dock"]
        self.under_way = stage in UNDER_WAY
        if stage not in _ENDS or (new_core and tick["state"] == codes.STATE_IDLE):
            self.arrival = None
        elif tick["state"] == codes.STATE_ARRIVED and self.arrival is None:
            # The board's own event fell into a hole, or came before this host did.
            self.arrival = Arrived(time_s, _ENDS[stage], tick["to_next_um"] / 1e6, math.nan)
            return [self.arrival]
        return []
