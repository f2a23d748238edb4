"""A copy of the board's core that follows its recorded inputs, to give each file a checkpoint."""

import time
from typing import Any

import numpy as np

from trundle import codes
from trundle.core import Core
from trundle_host.analysis.replay.checkpoint import checkpoint_of
from trundle_host.analysis.replay.player import first_core, play
from trundle_host.common import feedback
from trundle_host.log import Chunk, Meta

_MOST_LOAD = 0.25  # of one processor
_MOST_BEHIND_S = 2.0  # It gives up once it has used this much processor time beyond that share.


class ShadowCore:
    """It starts with a run's first tick, and ends for good at a hole or at any difference."""

    def __init__(self, meta: Meta, period_s: float) -> None:
        self._core: Core | None = None
        self._next_tick: int | None = 0
        self._period_s = period_s
        self._behind_s = 0.0
        if meta.core_revision != codes.CORE_REVISION:
            self._give_up("the board's firmware is of another version")

    def checkpoint(self, tick: int) -> dict[str, Any] | None:
        """The core's state before that tick, if it is known."""
        return checkpoint_of(self._core) if self._core and tick == self._next_tick else None

    def follow(self, chunk: Chunk) -> None:
        if chunk.first_tick != self._next_tick:
            self._core = self._next_tick = None
            return
        started_s = time.thread_time()
        self._core = self._core or first_core(chunk.commands[0])
        played, self._next_tick = play(self._core, chunk), chunk.end_tick
        allowed_s = _MOST_LOAD * len(chunk) * self._period_s
        self._behind_s = max(self._behind_s + time.thread_time() - started_s - allowed_s, 0)
        if played.events != chunk.events or not np.array_equal(played.ticks, chunk.ticks):
            self._give_up(f"a replay of this run differs from the board near tick {chunk.end_tick}")
        elif self._behind_s > _MOST_BEHIND_S:
            self._give_up("this computer is too slow to replay the run as it is recorded")

    def _give_up(self, why: str) -> None:
        self._core = self._next_tick = None
        feedback.warn(f"{why}, so its later files can be replayed only with those before them")
