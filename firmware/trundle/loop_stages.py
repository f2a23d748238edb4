"""The stages of a tick: read the board, give the core one tick, and write to both links.

This class and all that it reaches is what `trundle flash` compiles; see docs/compiler.md.
"""

from array import array

from trundle import setup, stored
from trundle.board import NAP_US
from trundle.codes import COUNTS_VALID, HOST_HEARD, MODE_DRIVE, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.config import Config
from trundle.fixed import LARGEST, wrap_add, wrap_diff
from trundle.link import wire
from trundle.link.health import BEAT_US, Health
from trundle.link.inbox import NO_SESSION, Inbox
from trundle.link.requests import Requests
from trundle.link.stream import Stream
from trundle.link.telemetry import UNASKED, Telemetry
from trundle.loop_state import LoopState

if TYPE_CHECKING:
    from trundle.board import BaseBoard, Encoders, Gyro

_LISTEN_MARGIN_US = const(1000)  # an interpreted read of a console can take nearly this long
_LONGEST_RECORDED_US = const(0xFFFF)


class LoopStages(LoopState):
    def __init__(self, board: "BaseBoard") -> None:
        super().__init__(board, wire.COMMAND_WORDS)
        # Looked up once: a board's methods are several base classes away.
        self._clock = board.now_us
        self._stop_pins = board.stop_pins
        port = self.port = board.open_host()
        self._nap_us = int(board.longest_nap_us(port))
        self.stream = Stream(board, port)
        self.inbox = Inbox(port, self.stream, board.frame_bytes)
        self.telemetry = Telemetry(self.stream)
        self.health = Health(self, self.inbox, self.telemetry)
        self.requests = Requests(self, self.inbox, self.telemetry, self.health)
        self.encoders: Encoders | None = None
        self.gyro: Gyro | None = None
        self._beat_in_us = 0
        self._served = False  # a request, in this tick
        self.failure = setup.failure_of(self._configure)  # why the robot can only stand
        self.health.note_start(setup.trouble_of(self.failure))
        self.keep_time()

    def step(self) -> None:
        micropython.heap_lock()
        self.inbox.receive()
        micropython.heap_unlock()
        self.tick()

    def wait(self) -> None:
        """Listen to the host until the next tick is due, so that its bytes delay no motor frame."""
        micropython.heap_lock()
        margin_us = min(_LISTEN_MARGIN_US, self.period_us // 4)
        while True:
            heard = self.inbox.receive()
            if heard:
                self.stream.send()
            early_us = wrap_diff(self._due_us, self._clock())
            if early_us <= margin_us or early_us > self.period_us:
                break
            if not heard:
                nap_us = NAP_US if self.stream.unsent() else self._nap_us
                self.board.sleep_us(min(early_us - margin_us, nap_us))
        if 0 < early_us <= margin_us:
            self.board.sleep_us(early_us)
        elif abs(early_us) > self.period_us // 4:
            self._due_us = self._clock()  # too late to catch up: short ticks would miss replies
        self._due_us = wrap_add(self._due_us, self.period_us)
        micropython.heap_unlock()

    def tick(self) -> None:
        micropython.heap_lock()
        if self.read():
            self.control()
            self.write()
        else:
            self._stand()
        micropython.heap_unlock()

    # The stages of a tick, in order. `control` is `LoopState`'s.

    def read(self) -> bool:
        """Serve the host's request, and read the robot. False if there is no core to drive it."""
        self._started_us = self._clock()
        self._served = self.inbox.request != 0
        if not self.handover.is_done():
            self.give_command(self.handover.take(self.command))
        elif self._served:
            self.requests.serve()
        if self.core is None or self.replayer is not None:
            return False
        self._sense()
        return True

    def write(self) -> None:
        """The motor frame first, and then the tick's record."""
        core = self.core
        assert core is not None and self.driver is not None
        self.driver.send(core.left_counts_s, core.right_counts_s)
        if self.length:
            self.requests.answer()
        else:
            self.telemetry.tick(self, UNASKED)
        self._housekeeping()

    def _sense(self) -> None:
        driver = self.driver
        assert driver is not None
        now_us = self._started_us
        if (now_us - self.now_us) & LARGEST > self.period_us * 3 // 2:
            self.health.count_overrun()
        self.now_us = now_us
        encoders = self.encoders
        if encoders is None:
            flags = driver.poll()
            self.left = driver.left
            self.right = driver.right
        else:
            encoders.read()
            flags = driver.poll() & MOTOR_HEARD | COUNTS_VALID
            self.left = encoders.left
            self.right = encoders.right
        gyro = self.gyro
        if gyro is not None:
            flags |= gyro.poll()
            self.gyro_urad = gyro.angle_urad
        # A host that only watches cannot stand in for the one that has gone silent.
        if (self.requests.in_command and self.inbox.take_heard()) or self.piloted:
            flags |= HOST_HEARD
        self.flags = flags | self._stop_pins()

    def _housekeeping(self) -> None:
        self._beat_in_us -= self.period_us
        # A tick that has served a request is long already, so the beat may wait for the next.
        if self._beat_in_us <= (-self.period_us if self._served else 0):
            self._beat_in_us += BEAT_US
            self.board.feed_watchdog()
            self.health.beat()
        self.stream.send_burst()
        if self.replayer is None:
            tick_us = (self._clock() - self._started_us) & LARGEST
            self.tick_us = min(tick_us, _LONGEST_RECORDED_US)
            self.health.note_tick(tick_us)

    # The start and the end of a run.

    def start_watchdog(self) -> None:
        self.board.start_watchdog()
        self.keep_time()

    def stop_motors(self) -> None:
        if self.driver is not None:
            self.driver.stop()
        driver = self.flashed_driver
        if driver is not None and driver.FRAME_GAP_US:
            self.board.sleep_us(driver.FRAME_GAP_US)  # that stop may have run into the last frame
            driver.stop()

    def close(self, last_words: "bytes | None") -> None:
        """Needs the heap."""
        self.board.close()
        if last_words is not None and self.inbox.session != NO_SESSION:
            self.stream.send_last_words(bytes(last_words))

    def _stand(self) -> None:
        self.board.feed_watchdog()  # a replay's ticks may be far longer than its period
        if self.driver is not None:
            self.driver.poll()
            self.driver.stop()
        self._housekeeping()

    def _configure(self) -> None:
        file = self.stored = stored.load(self.board.config_path)
        config = Config(array("i", file.config.values()))
        self.fit_driver(config)
        assert self.driver is not None
        self.driver.stop()
        if file.counts_from == "pins":
            self.encoders = setup.open_encoders(self.board)
        if config.gyro_driver:
            self.gyro = setup.open_gyro(self.board, config.gyro_driver)
        self.rebuild(config, MODE_DRIVE, 0, 0, 0, 0)
        assert self.core is not None
        self.core.estimate.pose_known = False
