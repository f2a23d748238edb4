"""The wires between an emulated chip and the simulated robot."""

from collections import deque
from typing import Any

from trundle.fixed import LARGEST, wrap_diff
from trundle.hardware.rp2 import Rp2Board
from trundle_host.model.route import Pose
from trundle_host.settings.sections import MotorSection
from trundle_host.sim import Controller
from trundle_host.sim.emulator.chip import Chip, OnDemandPio
from trundle_host.sim.emulator.motor_wires import BridgeWires, UartWires

_STEP_US = 100  # how stale the encoder pins may be
_TRUTH_STEPS = 50_000
_TIMER_LOW = 0x4005_4028  # the register behind `time.ticks_us`
_PHASES = ((0, 0), (1, 0), (1, 1), (0, 1))  # A and B, turning forward
_PIO_STEPS = 24  # two samples


class EncoderPins:
    """Puts quadrature edges on two pins of an rp2040py chip."""

    def __init__(self, mcu: Any, pio: OnDemandPio, pins: tuple[int, int]) -> None:
        self._pio = pio
        self._a, self._b = (mcu.gpio[number] for number in pins)
        self._count = 0
        self._set()

    def turn_to(self, count: int) -> None:
        while self._count != count:
            self._count += 1 if count > self._count else -1
            self._set()

    def _set(self) -> None:
        a, b = _PHASES[self._count % 4]
        self._a.set_input_value(a)
        self._b.set_input_value(b)
        self._pio.run(_PIO_STEPS)


class Wires:
    """Encoders, closed stop switches, and the motors."""

    def __init__(
        self, chip: Chip, board: type[Rp2Board], controller: Controller, motor: MotorSection
    ):
        self._chip = chip
        self._controller = controller
        self._started_us = chip.time_us
        self._encoders = [
            EncoderPins(chip.mcu, chip.pio[0], pins)
            for pins in (board.left_encoder, board.right_encoder)
        ]
        # A pin that the board does not have is None.
        self.emergency_stop = _input(chip, board.emergency_stop, False)
        self.protective_stop = _input(chip, board.protective_stop, False)
        self.stop_button = _input(chip, board.stop_button, True)
        self.motors: BridgeWires | UartWires
        if motor.driver == "pwm":
            self.motors = BridgeWires(chip, board, controller, motor.bridge)
        else:
            self.motors = UartWires(chip, board, controller, motor.baud)

        self._truth: deque[tuple[int, Pose]] = deque(maxlen=_TRUTH_STEPS)
        self._stepper = chip.alarm(self._step)
        self._step()

    def truth(self, now_us: int) -> Pose | None:
        """Where the robot was when its encoder pins last changed before that board time."""
        truth = self._truth
        while len(truth) > 1 and wrap_diff(now_us, truth[1][0]) >= 0:
            truth.popleft()
        return truth[0][1] if 0 <= wrap_diff(now_us, truth[0][0]) <= 2 * _STEP_US else None

    def _step(self) -> None:
        robot = self._controller.robot
        self._controller.advance(self._chip.time_us - self._started_us - robot.time_us)
        wheels = (robot.right, robot.left) if robot.swap_encoders else (robot.left, robot.right)
        for pins, wheel in zip(self._encoders, wheels, strict=True):
            pins.turn_to(wheel.count)
        self._truth.append((self._chip.mcu.read_uint32(_TIMER_LOW) & LARGEST, robot.pose))
        self.motors.step()
        self._stepper.schedule(1000 * _STEP_US)


def _input(chip: Chip, number: int | None, level: bool) -> Any:
    if number is None:
        return None
    chip.mcu.gpio[number].set_input_value(level)
    return chip.mcu.gpio[number]
