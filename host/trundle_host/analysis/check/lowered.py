"""The limits on acceleration at each tick, which a client may have lowered for a load."""

import numpy as np

from trundle import codes
from trundle_host.log import Chunk, Entry, Log
from trundle_host.log.carry import in_order

_NAMES = ("accel_um_s2", "brake_um_s2", "lateral_um_s2")


class LoweredLimits:
    """Of the latest chunk, in the core's units: `accel`, `brake` and `lateral`."""

    def __init__(self, log: Log) -> None:
        self._configured: list[int] = [getattr(log.config, name) for name in _NAMES]
        self._now = self._configured
        self.accel, self.brake, self.lateral = np.empty((3, 0))

    def add(self, chunk: Chunk) -> None:
        for entry, is_event in chunk.carried:
            self._note(entry, is_event)
        limits = np.tile(np.array(self._now, float), (len(chunk), 1))
        if any(entry.code == codes.LIMIT_ACCELERATION for entry in chunk.commands):
            for entry, is_event in in_order(chunk):
                if self._note(entry, is_event):
                    limits[entry.tick - chunk.first_tick :] = self._now
        self.accel, self.brake, self.lateral = limits.T

    def _note(self, entry: Entry, is_event: bool) -> bool:
        if is_event or entry.code != codes.LIMIT_ACCELERATION:
            return False
        asked = (entry.words.get(name, codes.UNSET) for name in _NAMES)
        self._now = [
            min(word, most) if word > 0 else most
            for word, most in zip(asked, self._configured, strict=True)
        ]
        return True
