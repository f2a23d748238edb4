"""The present core, and the inputs of its tick."""

from array import array

from trundle import setup
from trundle.codes import BEGIN, COMMAND_WORDS
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.core import Core
from trundle.drivers import make_driver, slowest_baud
from trundle.fixed import MICRO, wrap_add
from trundle.handover import CoreSnapshot, Handover

if TYPE_CHECKING:
    from typing import Protocol

    from trundle.board import BaseBoard
    from trundle.config import Config
    from trundle.drivers.base import BaseDriver, Uart
    from trundle.mailbox import Mailbox
    from trundle.stored import Stored

    class Player(Protocol):
        before: "CoreSnapshot | None"
        played: int

        def play(self) -> int: ...


_DEFAULT_PERIOD_US = const(10_000)


class LoopState:
    """The part of the loop that the host link reads, and changes through these methods."""

    def __init__(self, board: "BaseBoard") -> None:
        self.board = board
        self.io = setup.open_io(board)
        self.timing = int(board.timing)
        self.core: Core | None = None
        self.driver: BaseDriver | None = None
        # This is `driver` too, unless a program has replaced that with an object of its own.
        self.flashed_driver: BaseDriver | None = None
        self.has_wheel_loop = False  # This and the next four are from the board's file.
        self._driver_name: str | None = None
        self._flashed_period_us = self._baud = self._motor_address = 0
        self.running = array("i")  # the present core's configuration
        self.cores = 0  # how many have been built since the reset
        self.handover = Handover()
        self._motor: Uart | None = None
        self._driver_period_us = self._driver_timeout_us = self._driver_counts = 0
        self.replayer: Player | None = None  # a log stands in for the board
        self.program: Mailbox | None = None  # a program on the board stands in for the host
        self.period_us = _DEFAULT_PERIOD_US

        # The inputs of the present tick.
        self.now_us = self.left = self.right = self.flags = self.gyro_urad = 0
        self.command = array("i", [0] * COMMAND_WORDS)
        self.length = 0

        self.tick_us = 0  # how long the last tick took
        self._started_us = self._due_us = 0

    def give_command(self, length: int) -> None:
        """The next tick takes so many words of `command`; 0 once it has been recorded."""
        self.length = length

    def give_inputs(self, flags: int, words: "array[int]") -> None:
        """In place of the board's: the time, both counts and the gyro's angle."""
        self.flags = flags
        self.now_us, self.left, self.right, self.gyro_urad = words

    def control(self) -> None:
        core = self.core
        assert core is not None
        length = self.length
        if length and self.command[0] == BEGIN:
            length = 0  # BEGIN has already built this core. It is here only to be recorded.
        core.tick(
            self.now_us, self.left, self.right, self.flags, self.command, length, self.gyro_urad
        )

    def rebuild(
        self, config: "Config", mode: int, x_um: int, y_um: int, heading_urad: int, latches: int
    ) -> None:
        """Needs the heap. A board has no room for two cores, so the old one goes first."""
        self.before_long_job()
        self.core = None
        setup.collect()
        self.core = Core(config, mode, x_um, y_um, heading_urad, latches)
        self.running = config.words
        self.cores = wrap_add(self.cores, 1)
        self.period_us = config.period_us
        self.keep_time()

    def before_long_job(self) -> None:
        if self.flashed_driver is not None:
            self.flashed_driver.before_long_job()

    def open_motor(self, file: "Stored", config: "Config") -> None:
        """`config` is the file's. The file itself is not kept, as it takes much RAM."""
        self._driver_name, self._baud, self._motor_address = file.driver, file.baud, file.address
        self._flashed_period_us, self.has_wheel_loop = config.period_us, config.wheel_loop != 0
        self._motor = setup.open_motor(self.io, file)
        self.fit_driver(config)

    def baud_allows(self, period_us: int) -> bool:
        """Whether the motor link can keep up with such ticks. Needs the heap."""
        assert self._driver_name is not None
        return period_us >= self._flashed_period_us or self._baud >= slowest_baud(
            self._driver_name, MICRO // period_us
        )

    def fit_driver(self, config: "Config") -> None:
        """Have a driver for this period, motor timeout and encoder resolution."""
        period_us, timeout_us = config.period_us, config.motor_timeout_us
        counts = config.counts_per_1000_revs
        if (
            period_us == self._driver_period_us
            and timeout_us == self._driver_timeout_us
            and counts == self._driver_counts
        ):
            return
        assert self._driver_name is not None and self._motor is not None
        self.driver = self.flashed_driver = make_driver(
            self._driver_name, self._motor, period_us, timeout_us, self._motor_address, counts
        )
        self._driver_period_us, self._driver_timeout_us = period_us, timeout_us
        self._driver_counts = counts

    def snapshot(self) -> "CoreSnapshot | None":
        """What `restore` needs to make a core like the present one. Needs the heap."""
        return None if self.core is None else CoreSnapshot(self.core)

    def restore(self, snapshot: "CoreSnapshot | None") -> None:
        self.core = None
        if snapshot is not None:
            micropython.heap_unlock()
            x_um, y_um, heading_urad = snapshot.x_um, snapshot.y_um, snapshot.heading_urad
            self.rebuild(snapshot.config, snapshot.mode, x_um, y_um, heading_urad, snapshot.latches)
            self.handover.prepare(snapshot, snapshot.config, False)
            micropython.heap_lock()

    def rebuild_again(self) -> None:
        """Needs the heap. `trundle flash` tries this, to see that the board has the room."""
        snapshot = self.snapshot()
        micropython.heap_lock()
        self.restore(snapshot)
        micropython.heap_unlock()

    def start_replay(self, replayer: "Player") -> None:
        self.replayer = replayer
        self.core = None
        self.tick_us = 0

    def end_replay(self) -> None:
        if self.replayer is not None:
            self.restore(self.replayer.before)
            self.replayer = None

    def keep_time(self) -> None:
        """Restart the timing after a deliberate pause, so that it is not seen as an overrun."""
        self.now_us = self._started_us = self.io.now_us()
        self._due_us = wrap_add(self.now_us, self.period_us)
        self.io.feed_watchdog()
