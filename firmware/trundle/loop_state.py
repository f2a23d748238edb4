"""The present core, and the inputs of its tick."""

import gc
from array import array

from trundle.codes import BEGIN
from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING, const, micropython
from trundle.core import Core
from trundle.drivers import make_driver, slowest_baud
from trundle.fixed import MICRO, wrap_add

if TYPE_CHECKING:
    from typing import Protocol

    from trundle.board import BaseBoard
    from trundle.config import Config
    from trundle.drivers.base import BaseDriver, Uart
    from trundle.stored import Stored

    CoreSnapshot = tuple[Config, int, int, int, int, int]  # the arguments of Core

    class Player(Protocol):
        before: CoreSnapshot | None
        played: int

        def play(self) -> int: ...


_DEFAULT_PERIOD_US = const(10_000)


class LoopState:
    """The part of the loop that the host link reads and changes."""

    def __init__(self, board: "BaseBoard", command_words: int) -> None:
        self.board = board
        self.core: Core | None = None
        self.driver: BaseDriver | None = None
        self.stored: Stored | None = None  # the board's file
        self.running = array("i")  # the present core's configuration
        self.cores = 0  # how many have been built since the reset
        self._motor: Uart | None = None
        self._driver_fits = (0, 0, 0)
        self.replayer: Player | None = None  # a log stands in for the board
        self.piloted = False  # a program on the board stands in for the host
        self.period_us = _DEFAULT_PERIOD_US

        # The inputs of the present tick.
        self.now_us = self.left = self.right = self.flags = self.gyro_urad = 0
        self.command = array("i", [0] * command_words)
        self.length = 0

        self.tick_us = 0  # how long the last tick took
        self._started_us = self._due_us = 0

    def control(self) -> None:
        core = self.core
        assert core is not None
        length = self.length
        if length and self.command[0] == BEGIN:
            length = 0  # it has made this core, and is only here to be recorded
        core.tick(
            self.now_us, self.left, self.right, self.flags, self.command, length, self.gyro_urad
        )

    def rebuild(
        self, config: "Config", mode: int, x_um: int, y_um: int, heading_urad: int, latches: int
    ) -> None:
        """Needs the heap. A board has no room for two cores, so the old one goes first."""
        self.core = None
        if ON_MICROPYTHON:
            gc.collect()
        self.core = Core(config, mode, x_um, y_um, heading_urad, latches)
        self.running = array("i", config.values())
        self.cores = wrap_add(self.cores, 1)
        self.period_us = config.period_us
        self.keep_time()

    def baud_allows(self, period_us: int) -> bool:
        """Whether the motor link can keep up with such ticks. Needs the heap."""
        file = self.stored
        assert file is not None
        return period_us >= file.config.period_us or file.baud >= slowest_baud(
            file.driver, MICRO // period_us
        )

    def fit_driver(self, config: "Config") -> None:
        """Have a driver for this period, motor timeout and encoder resolution."""
        wanted = config.period_us, config.motor_timeout_us, config.counts_per_1000_revs
        if wanted == self._driver_fits:
            return
        file = self.stored
        assert file is not None
        if self._motor is None:
            self._motor = self.board.open_motor(file.baud)
        period_us, timeout_us, counts_per_1000_revs = wanted
        self.driver = make_driver(
            file.driver, self._motor, period_us, timeout_us, file.address, counts_per_1000_revs
        )
        self._driver_fits = wanted

    def snapshot(self) -> "CoreSnapshot | None":
        """What `restore` needs to make a core like the present one. Needs the heap."""
        core = self.core
        if core is None:
            return None
        return core.config, core.mode, core.x_um, core.y_um, core.heading_urad, core.latches()

    def restore(self, snapshot: "CoreSnapshot | None") -> None:
        self.core = None
        if snapshot is not None:
            micropython.heap_unlock()
            self.rebuild(*snapshot)
            micropython.heap_lock()

    def keep_time(self) -> None:
        """After a pause that was meant, and is no overrun."""
        self.now_us = self._started_us = self.board.now_us()
        self._due_us = wrap_add(self.now_us, self.period_us)
        self.board.feed_watchdog()
