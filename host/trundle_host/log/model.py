"""What a log holds. Positions are in the board's frame: add `Meta.origin_m` for the map's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trundle import codes, layouts
from trundle_host.model.entries import Entry

FORMAT = 2

TICKS_TOPIC = "/trundle/ticks"
META_TOPIC = "/trundle/meta"
COMMANDS_TOPIC = "/trundle/commands"
EVENTS_TOPIC = "/trundle/events"
STATUS_TOPIC = "/trundle/status"
END_TOPIC = "/trundle/end"

INPUTS = layouts.INPUTS.split()
OUTPUTS = layouts.OUTPUTS.split()

# tick_us is how long the tick before took, I/O included; 0 where time is simulated in steps.
TICK = np.dtype([(name, "<i4") for name in (*INPUTS, *OUTPUTS, "tick_us")])


class Moment(NamedTuple):
    """Something that happened at one tick, such as a fault."""

    t_s: float
    tick: int
    text: str


class Message(NamedTuple):
    """A command or an event. The two are numbered apart, so a code alone does not say which."""

    entry: Entry
    from_core: bool  # It is True for an event, and False for a command.

    def is_command(self, *wanted: int) -> bool:
        return not self.from_core and self.entry.code in wanted

    def is_event(self, *wanted: int) -> bool:
        return self.from_core and self.entry.code in wanted

    def at_tick(self, tick: int) -> Self:
        return self._replace(entry=replace(self.entry, tick=tick))


@dataclass(frozen=True)
class Meta:
    where: str = ""  # where the firmware ran
    real_drive: bool = False
    title: str = ""  # what was run, such as the route's file
    origin_m: tuple[float, float] = (0.0, 0.0)  # of the board's frame, on the map
    graph_edges: Sequence[Sequence[float]] = ()  # x0, y0, x1, y1 on the map, for drawing
    started_unix_s: float | None = None  # the wall clock at this file's first tick, if real
    core_revision: int = codes.CORE_REVISION
    format: int = FORMAT
    floor: dict[str, Any] | None = None  # the occupancy map that the route was planned on
    sim: dict[str, Any] = field(default_factory=dict)  # the `sim` settings of a simulated run
    # A run that is recorded in several files:
    series: str = ""  # This is the same in all files of the run, and differs from run to run.
    part: int = 0
    first_tick: int = 0
    carried: Sequence[dict[str, Any]] = ()  # the commands and events of the route in progress
    checkpoint: dict[str, Any] | None = None  # the core's state before `first_tick`, for replay
    series_number: int = 0  # rises by one with each series in a folder, whatever the clock says
    gap: str = ""  # why nothing was recorded just before this file; see `gaps.py`
    # The status words that tell one core of a board from every other:
    boot_id: int | None = None
    cores: int | None = None


@dataclass(frozen=True)
class Status:
    """The board's health, about once a second. `words` has the names of `layouts.STATUS`."""

    tick: int
    board: str
    words: dict[str, int]


@dataclass
class Chunk:
    """Consecutive ticks, and all that happened in them. Ticks are numbered from BEGIN, at 0."""

    first_tick: int
    t_s: NDArray[np.float64]
    ticks: NDArray[np.void]  # of TICK
    truth: NDArray[np.float64] | None = None  # rows of x_m, y_m, heading_rad; NaN where unknown
    commands: list[Entry] = field(default_factory=list)
    events: list[Entry] = field(default_factory=list)
    statuses: list[Status] = field(default_factory=list)
    lost: int = 0  # the hole before it: how many ticks are missing just before `first_tick`
    # Only a chunk that was read has these:
    gap: str = ""  # what caused that hole, if it lies between two files; see `gaps.py`
    # These messages are older than the chunk, but no earlier chunk had them.
    carried: list[Message] = field(default_factory=list)
    unix_zero_s: float | None = None  # the wall clock at `t_s` 0, by this chunk's own file
    run: int = 0  # In a shift, this is the index of the chunk's run.

    @classmethod
    def blank(cls, first_tick: int, count: int) -> Self:
        """A chunk of zeros, whose inputs the caller fills in."""
        return cls(first_tick, np.zeros(count), np.zeros(count, TICK))

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def end_tick(self) -> int:
        return self.first_tick + len(self.ticks)

    def time_of(self, entry: Entry | Status) -> float:
        return float(self.t_s[entry.tick - self.first_tick])


def join(chunks: Sequence[Chunk]) -> Chunk:
    """Join chunks that follow each other with no hole."""
    if len(chunks) == 1:
        return chunks[0]
    truth = None
    if any(chunk.truth is not None for chunk in chunks):
        truth = np.concatenate(
            [np.full((len(c), 3), np.nan) if c.truth is None else c.truth for c in chunks]
        )
    return replace(
        chunks[0],
        t_s=np.concatenate([chunk.t_s for chunk in chunks]),
        ticks=np.frombuffer(bytearray().join(chunk.ticks.tobytes() for chunk in chunks), TICK),
        truth=truth,
        commands=[entry for chunk in chunks for entry in chunk.commands],
        events=[entry for chunk in chunks for entry in chunk.events],
        statuses=[status for chunk in chunks for status in chunk.statuses],
    )
