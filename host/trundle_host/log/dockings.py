"""The dockings and undockings in a log: when each began, what it saw, and how it ended."""

from collections import Counter
from dataclasses import dataclass, field

from trundle import codes
from trundle.config import Config
from trundle_host.log.model import Chunk
from trundle_host.model.entries import SIGHTING_STATUSES, Entry

_KINDS = {codes.DOCK: "dock", codes.UNDOCK: "undock"}
_STAGES = {codes.DOCK_ENTERING: "dock", codes.DOCK_LEAVING: "undock"}
_DROPS = (codes.CANCEL, codes.ROUTE, codes.BEGIN)


@dataclass
class Docking:
    kind: str  # dock or undock
    started_s: float
    outcome: str = "unfinished"  # or arrived, or cancelled
    ended_s: float | None = None
    tick: int | None = None  # of its end
    error_m: float | None = None  # This is the robot's own estimate, once it has arrived.
    error_rad: float | None = None
    # This is the last fault that stopped it, unless it arrived after that.
    fault: str | None = None
    sightings: Counter[str] = field(default_factory=Counter)


class Dockings:
    """Collects the dockings of a log.

    Give it the accepted commands, the events and the faults in order.
    """

    def __init__(self) -> None:
        self.all: list[Docking] = []
        self.configs: list[Config] = []  # the settings of each

    @property
    def current(self) -> Docking | None:
        return self.all[-1] if self.all and self.all[-1].outcome == "unfinished" else None

    def command(self, entry: Entry, t_s: float, config: Config) -> None:
        current, kind = self.current, _KINDS.get(entry.code)
        if current and kind == current.kind == "dock" and not current.fault:
            return  # It was asked for again.
        if current and (kind or entry.code in _DROPS):
            current.outcome, current.ended_s, current.tick = "cancelled", t_s, entry.tick
        if kind:
            self._begin(kind, t_s, config)

    def event(self, entry: Entry, t_s: float) -> None:
        current, words = self.current, entry.words
        if current and entry.code == codes.EVENT_SIGHTING:
            current.sightings[SIGHTING_STATUSES.get(words["status"], "unknown")] += 1
        elif current and entry.code == codes.EVENT_DOCK:
            self._arrive(current, t_s, entry.tick, words["error_um"] / 1e6)
            current.error_rad = words["error_urad"] / 1e6

    def fault(self, name: str) -> None:
        if current := self.current:
            current.fault = name

    def catch_up(self, chunk: Chunk, config: Config) -> None:
        """Call it before a chunk that follows a hole or begins a file.

        A docking may have begun or ended unrecorded, and the chunk's first tick shows that.
        """
        first, t_s = chunk.ticks[0], float(chunk.t_s[0])
        current, kind = self.current, _STAGES.get(int(first["dock"]))
        has_message = any(
            each.tick == chunk.first_tick for each in (*chunk.commands, *chunk.events)
        )
        if kind and not current:
            self._begin(kind, t_s, config)
        elif current and not has_message and first["dock"] in (codes.DOCK_DOCKED, codes.DOCK_LEFT):
            self._arrive(current, t_s, chunk.first_tick, first["to_next_um"] / 1e6)

    def _begin(self, kind: str, t_s: float, config: Config) -> None:
        self.all.append(Docking(kind, t_s))
        self.configs.append(config)

    @staticmethod
    def _arrive(docking: Docking, t_s: float, tick: int, error_m: float) -> None:
        docking.outcome, docking.ended_s, docking.tick = "arrived", t_s, tick
        docking.error_m, docking.fault = float(error_m), None
