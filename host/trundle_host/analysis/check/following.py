"""Which segment of which plan the robot follows, at each tick."""

from itertools import pairwise

import numpy as np

from trundle import codes
from trundle_host.log import Chunk
from trundle_host.log.summary import RunSummary
from trundle_host.log.trips import PlannedSegment


class FollowedSegments:
    def __init__(self, summary: RunSummary) -> None:
        self._summary = summary
        # These are the runs of ticks in the latest chunk that follow one version of one segment.
        self.stretches: list[tuple[slice, PlannedSegment]] = []
        # This marks the latest chunk's ticks whose segment is not in the log.
        self.blind = np.empty(0, bool)
        self.blind_until_s: float | None = None  # the last such tick so far

    def add(self, chunk: Chunk) -> None:
        """Call it after the summary has had the chunk."""
        serials = chunk.ticks["segment"]
        cuts = {0, len(chunk), *(np.flatnonzero(np.diff(serials)) + 1).tolist()}
        for event in chunk.events:
            row = event.tick - chunk.first_tick
            if event.code == codes.EVENT_SEGMENT and event.words["serial"] == serials[row]:
                cuts.add(row)
        holes = self._summary.holes
        self.stretches, self.blind = [], serials != 0
        for start, end in pairwise(sorted(cuts)):
            laid = self.laid(int(serials[start]), chunk.first_tick + start)
            # What was planned before a hole may have been replaced inside it. What a file carries
            # over a hole has the hole's last tick.
            if laid and not (holes and laid.tick < holes[-1].tick - 1):
                self.stretches.append((slice(start, end), laid))
                self.blind[start:end] = False
        if self.blind.any():
            self.blind_until_s = float(chunk.t_s[self.blind][-1])

    def laid(self, serial: int, tick: int) -> PlannedSegment | None:
        """The version of a segment that held at a tick."""
        versions = reversed(self._summary.laid.get(serial, ()))
        return next((laid for laid in versions if laid.tick <= tick), None)
