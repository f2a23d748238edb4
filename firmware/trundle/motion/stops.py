"""Stops that hold until a resume that was asked for after them.

Every stop is counted. A resume carries the count that its sender had seen, so one that a later stop
has overtaken is refused, however long it was queued or wherever it came from.
"""

from trundle.codes import (
    EMERGENCY_PIN,
    HELD_PAUSE,
    HELD_PROTECTIVE,
    PROTECTIVE_PIN,
    SHIFT_HELD,
    SHIFT_STOPS,
    STOPS_MASK,
    UNSET,
)


class Stops:
    def __init__(self, latches: int) -> None:
        self.held = latches >> SHIFT_HELD & (HELD_PAUSE | HELD_PROTECTIVE)
        self.count = latches >> SHIFT_STOPS & STOPS_MASK
        self._pins = 0

    def latches(self) -> int:
        """The stops and their count, packed so that the next core can hold the same ones."""
        return self.held << SHIFT_HELD | self.count << SHIFT_STOPS

    def add(self, held: int) -> None:
        """Count a stop. For an emergency stop `held` is 0, because its fault holds the robot."""
        self.held |= held
        self.count = (self.count + 1) & STOPS_MASK

    def watch_pins(self, flags: int) -> None:
        pins = flags & (EMERGENCY_PIN | PROTECTIVE_PIN)
        if pins & ~self._pins:
            self.add(HELD_PROTECTIVE if pins & PROTECTIVE_PIN else 0)
        self._pins = pins

    def overtook(self, seen: int) -> bool:
        """Whether a stop has come since a sender saw this count. The count may be left out."""
        return seen != UNSET and seen != self.count
