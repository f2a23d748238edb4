"""A simulation that runs by itself, as a served board must, but faster than life."""

import time
from collections.abc import Callable

from trundle.link import wire
from trundle_host.runtimes.base import Runtime
from trundle_host.runtimes.paced import SelfRunning

_BEAT = bytes([wire.END, wire.VERSION << 4 | wire.BEAT])
_WAIT_S = 0.001


class Unpaced(SelfRunning):
    """Its time stands still while a heartbeat is overdue, so a busy computer causes no fault."""

    def __init__(self, simulation: Runtime, patience_s: float, nap_s: float = 0.0) -> None:
        """It runs `patience_s` beyond the last heartbeat, and sleeps `nap_s` in each tick."""
        super().__init__(simulation)
        self.expects_beats: Callable[[], bool] = lambda: False
        self.idle_nap_s = _WAIT_S  # in each tick with nobody in command
        self._patience_s = patience_s
        self._nap_s = nap_s
        self._beaten_s = 0.0
        self._unsent = b""

    def exchange(self, data: bytes) -> bytes:
        self._unsent += data
        if _BEAT in data or not self.expects_beats():
            self._beaten_s = self.now()
        if self.now() - self._beaten_s > self._patience_s:
            time.sleep(_WAIT_S)
            return b""
        if self._nap_s or not self.expects_beats():
            # Otherwise simulated hours would pass between two missions.
            time.sleep(self._nap_s or self.idle_nap_s)
        data, self._unsent = self._unsent, b""
        return self._simulation.exchange(data)
