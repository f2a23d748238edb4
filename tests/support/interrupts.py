"""The interrupt's loop on CPython, on a model of the chip, with a timer that really interrupts."""

import math
import random
import struct
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.links import whole
from support.rp2_model import Rp2Model
from trundle import loop_interrupt, program, setup
from trundle.gyros import rate_chip
from trundle.hardware import chips, register_io, register_ports
from trundle.loop_interrupt import InterruptStages
from trundle_host.analysis.replay.verify import verify
from trundle_host.board.compiler import firmware
from trundle_host.board.deploy.bundle import load_board
from trundle_host.client import connect
from trundle_host.errors import LinkError
from trundle_host.log import open_log
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.runtimes.base import Runtime
from trundle_host.runtimes.cpython import MemoryBoard
from trundle_host.runtimes.native import loop_class
from trundle_host.settings import Settings, load_settings
from trundle_host.settings.sources import config_file

USB_FRAME_US = 1000
_PINS = (
    "motor_uart left_motor right_motor emergency_stop protective_stop warning_field stop_button "
    "gyro_uart gyro_sda watchdog_ms"
)


class Board(MemoryBoard):
    """What MicroPython does for the interrupt's loop: it sets each port up, and no more."""

    def __init__(self, chip):
        super().__init__()
        self.chip = chip
        for name in _PINS.split():
            setattr(self, name, getattr(chip.wiring, name, None))

    def sleep_us(self, span_us):
        self.chip.advance(span_us)

    def open_output(self, number, is_pwm):
        self.chip.pwm_pins |= {number} if is_pwm else set()

    def open_gyro_uart(self, baud):
        assert baud == 115_200

    def open_i2c(self):
        pass

    def start_watchdog(self):
        self.chip.watchdog_is_on = True
        self.feed_watchdog()

    def feed_watchdog(self):
        self.chip.watchdog_due_us = self.chip.time_us + 1000 * self.watchdog_ms

    start_encoders = shorten_watchdog = restore_watchdog = open_i2c


class InterruptedBoard(Runtime):
    """It stands in for MicroPython's timer and scheduler, and for the compiler's runtime."""

    where = "a model of an rp2"

    def __init__(self, monkeypatch, folder, settings, board="pico"):
        wiring = load_board(board).wiring
        table = firmware.CHIPS[wiring.architecture]
        self.chip = Rp2Model(table, wiring, settings, ORIGIN)
        self.controller = self.chip.controller
        self.board = Board(self.chip)
        self.board.config_path = str(folder / "trundle.cfg")
        (folder / "trundle.cfg").write_bytes(config_file(settings))
        self.stack_bytes = 4000  # that the program leaves
        self.loop = self.failure = None
        self._due_us, self._period_us = math.inf, 0
        self._scheduled = []
        self._in_interrupt = False
        self._stand_in_for_the_compiler(monkeypatch, settings, table)

    def start(self):
        """As `Loop.run` begins."""
        self.loop = self._make_loop(self.board)
        assert self.loop.failure is None
        self.block(50_000)  # A board takes at least this long to build its core.
        self.loop.start_watchdog()
        self.loop.start_timer()
        return self

    def exchange(self, data):
        self.board.host.incoming += data
        end_us = self.chip.time_us + USB_FRAME_US
        while self.chip.time_us < end_us:
            self.loop.run_background()
            self.block(min(end_us, self._due_us) - self.chip.time_us)
        assert self.failure is None, self.failure
        return self.board.host.take()

    def now(self):
        return self.chip.time_us / 1e6

    def known_pose(self):
        return Pose(*self.controller.robot.pose)

    def close(self):
        pass

    def block(self, span_us):
        """Time passes in code that runs nothing which is scheduled, as in a collection."""
        end_us = self.chip.time_us + span_us
        while self._due_us <= end_us and not self._in_interrupt:
            self.chip.advance(max(self._due_us - self.chip.time_us, 0))
            self._due_us += self._period_us
            self._interrupt()
        self.chip.advance(max(end_us - self.chip.time_us, 0))

    def sleep(self, seconds):
        """As `time.sleep` on a board."""
        for _ in range(round(seconds * 1000)):
            self.block(1000)
            while self._scheduled:
                self._scheduled.pop()(0)

    @contextmanager
    def stalling(self, seed, share=0.01, longest_us=4000):
        """Each line of the background takes time, and a few take so long that a tick comes."""
        dice = random.Random(seed)

        def trace(frame, event, argument):
            module = frame.f_globals["__name__"]
            if self._in_interrupt or not module.startswith(_BACKGROUND):
                return None
            if event == "line" and not self._is_late_tick(frame):
                self.block(dice.uniform(0, longest_us) if dice.random() < share else 0.1)
            return trace

        usual = sys.gettrace()
        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(usual)

    def _is_late_tick(self, frame):
        while frame is not None and frame.f_code.co_name != "_make_tick":
            frame = frame.f_back
        return frame is not None

    def _interrupt(self):
        self._in_interrupt = True
        try:
            self.loop.interrupt()
        except Exception as error:
            self.failure = error
            self.loop.halt()
        self.loop.wake()
        self._in_interrupt = False

    def _make_loop(self, board):
        self.loop = loop_class(InterruptStages)(board)
        self.loop._address, self.loop._bridge = 0, SimpleNamespace()
        return self.loop

    def _start_timer(self, period, tick_hz, callback, hard):
        assert tick_hz == 1_000_000 and hard
        self._period_us, self._due_us = period, self.chip.time_us + period

    def _stop_timer(self):
        self._due_us = math.inf

    def _raise_failure(self):
        if self.failure is not None:
            raise self.failure

    def _stand_in_for_the_compiler(self, monkeypatch, settings, table):
        def peek(address):
            self.block(0)
            return self.chip.peek(address)

        gyro = settings.gyro.driver
        options = firmware.Options(settings.motor.driver, gyro, pio=True, interrupt=True)
        replaced = firmware.through_registers(options, table) | {
            register_io.peek: peek,
            register_io.poke: self.chip.poke,
            register_io.stack_pointer: lambda: table.STACK_BOTTOM + self.stack_bytes,
            loop_interrupt.wait_for_event: lambda: self.block(self._due_us - self.chip.time_us),
        }
        by_id = {id(thing): stand_in for thing, stand_in in replaced.items()}
        for module in (setup, chips, register_io, register_ports, rate_chip, loop_interrupt):
            for name, thing in list(vars(module).items()):
                if id(thing) in by_id:
                    monkeypatch.setattr(module, name, by_id[id(thing)])
        timer = SimpleNamespace(init=self._start_timer, deinit=self._stop_timer)
        code = SimpleNamespace(timer_handler=lambda *_: None, raise_failure=self._raise_failure)
        monkeypatch.setitem(sys.modules, "machine", SimpleNamespace(Timer=lambda: timer))
        monkeypatch.setitem(sys.modules, "trundle.compiled", SimpleNamespace(code=code))
        schedule = staticmethod(lambda function, _: self._scheduled.append(function))
        monkeypatch.setattr("trundle.compat.micropython.schedule", schedule, raising=False)
        monkeypatch.setattr(program, "Loop", self._make_loop)


@cache
def tuned(kit):
    with connect("cpython", load_settings(None, [f"robot.kit={kit}"])) as robot:
        return [f"robot.kit={kit}", *(f"{name}={value}" for name, value in robot.tune().items())]


def drive_while_interrupted(seed):
    """A drive with requests all the way, while ticks come in the middle of the background.

    Returns its log, which is whole and replays.
    """
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "run.mcap")
        with pytest.MonkeyPatch.context() as monkeypatch:
            board = InterruptedBoard(monkeypatch, Path(folder), Settings()).start()
            try:
                with connect(board, start=ORIGIN, log=log) as robot, board.stalling(seed):
                    robot.follow([(step / 100, 0) for step in range(21)])
                    while robot.state.activity != "arrived":
                        assert robot.history.latest().position_m[0] < 0.21
                        assert robot.now() < 10 and not robot.state.faults
            except (LinkError, struct.error) as error:  # The host cannot read the stream.
                raise AssertionError(f"the record is damaged: {error}") from error
        assert verify(open_log(log), "cpython").identical, "the record is damaged"
        return whole(log)


# All that runs beside a tick, but for the loops over single bytes.
_BACKGROUND = (
    *(f"trundle.link.{name}" for name in ("stream", "inbox", "requests", "telemetry", "health")),
    *("trundle.loop", "trundle.program"),
)
