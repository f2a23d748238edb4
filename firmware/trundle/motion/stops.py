"""Stops that hold until a resume that was asked for after them.

Every stop is counted. A resume carries the count that its sender had seen, so one that a later stop
has overtaken is refused, however long it was queued or wherever it came from.

There is one exception. Where the robot is set to resume by itself, a stop that only the protective
input has caused ends once that input has been clear for long enough.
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
    def __init__(self, latches: int, resume_after_ms: int) -> None:
        self.held = latches >> SHIFT_HELD & (HELD_PAUSE | HELD_PROTECTIVE)
        self.count = latches >> SHIFT_STOPS & STOPS_MASK
        self.resume_after_ms = resume_after_ms  # It is UNSET if the robot never resumes by itself.
        self.ends_by_itself = False  # The present stop will end without a resume.
        self._pins = 0
        self._clear_ms = self._clear_us = 0  # For how long the protective input has been clear.

    def latches(self) -> int:
        """The stops and their count, packed so that the next core can hold the same ones."""
        return self.held << SHIFT_HELD | self.count << SHIFT_STOPS

    def add(self, held: int) -> None:
        """Count a stop. For an emergency stop `held` is 0, because its fault holds the robot."""
        self.held |= held
        self.count = (self.count + 1) & STOPS_MASK
        self.ends_by_itself = False

    def end(self) -> None:
        self.held = 0
        self.ends_by_itself = False

    def resume_after(self, after_ms: int) -> None:
        """With UNSET, even the stop that holds now waits for a resume."""
        self.resume_after_ms = after_ms
        self.ends_by_itself = self.ends_by_itself and after_ms != UNSET

    def watch_pins(self, flags: int) -> None:
        pins = flags & (EMERGENCY_PIN | PROTECTIVE_PIN)
        if pins & ~self._pins:
            only_pins = self.ends_by_itself or not self.held
            self.add(HELD_PROTECTIVE if pins & PROTECTIVE_PIN else 0)
            self.ends_by_itself = only_pins and self.held != 0 and self.resume_after_ms != UNSET
        self._pins = pins
        if pins & PROTECTIVE_PIN:
            self._clear_ms = self._clear_us = 0

    def count_clear_time(self, dt_us: int) -> None:
        """Call this in each tick of a stop that ends by itself. It may end that stop."""
        if self._pins & PROTECTIVE_PIN:
            return
        if self._clear_ms >= self.resume_after_ms:
            self.end()
        else:
            self._clear_us += dt_us
            self._clear_ms += self._clear_us // 1000
            self._clear_us %= 1000

    def overtook(self, seen: int) -> bool:
        """Whether a stop has come since a sender saw this count. The count may be left out."""
        return seen != UNSET and seen != self.count
