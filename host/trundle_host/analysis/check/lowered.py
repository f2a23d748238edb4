"""What a client may have changed for a load, at each tick: the accelerations and the footprint."""

from collections.abc import Iterator

import numpy as np

from trundle import codes
from trundle_host.log import Chunk, Log
from trundle_host.log.carry import in_order
from trundle_host.log.model import Message
from trundle_host.model.footprint import Footprint

_NAMES = ("accel_um_s2", "brake_um_s2", "lateral_um_s2")
_CHANGES = (codes.LIMIT_ACCELERATION, codes.SET_FOOTPRINT)


class LoweredLimits:
    """`accel`, `brake` and `lateral` have the limit at each tick of the latest chunk, in µm/s²."""

    def __init__(self, log: Log) -> None:
        self._configured: list[int] = [getattr(log.config, name) for name in _NAMES]
        self._now = self._configured
        self.accel, self.brake, self.lateral = np.empty((3, 0))
        self._own = Footprint.of(log.config)
        self._footprints = {0: self._own}  # by the row of the chunk from which each holds
        self._rows = 0

    def add(self, chunk: Chunk) -> None:
        self._footprints, self._rows = {0: self.footprint_at(self._rows)}, len(chunk)
        for message in chunk.carried:
            self._note(message, 0)
        limits = np.tile(np.array(self._now, float), (len(chunk), 1))
        if any(entry.code in _CHANGES for entry in chunk.commands):
            for message in in_order(chunk):
                row = message.entry.tick - chunk.first_tick
                if self._note(message, row):
                    limits[row:] = self._now
        self.accel, self.brake, self.lateral = limits.T

    def footprint_at(self, row: int) -> Footprint:
        return self._footprints[max(first for first in self._footprints if first <= row)]

    def footprints(self) -> Iterator[tuple[slice, Footprint]]:
        """Each stretch of the chunk's rows that has one footprint."""
        ends = [*self._footprints, self._rows][1:]
        for (first, footprint), end in zip(self._footprints.items(), ends, strict=True):
            yield slice(first, end), footprint

    def _note(self, message: Message, row: int) -> bool:
        """True if the limits on acceleration have changed."""
        entry = message.entry
        if message.is_command(codes.SET_FOOTPRINT):
            self._footprints[row] = Footprint.of_load(entry.words) or self._own
        if not message.is_command(codes.LIMIT_ACCELERATION):
            return False
        asked = (entry.words.get(name, codes.UNSET) for name in _NAMES)
        self._now = [
            min(word, most) if word > 0 else most
            for word, most in zip(asked, self._configured, strict=True)
        ]
        return True
