"""What joins an emulated chip to the simulated motors: a UART, or the pins of an H-bridge."""

from collections import deque

from trundle.codes import FULL_DUTY
from trundle.hardware.rp2 import Rp2Board
from trundle_host.sim import Controller
from trundle_host.sim.emulator.chip import Chip

_PWM_FUNCTION, _PWM_ENABLED = 4, 1
_FIRST_ADC_PIN = 26
_WATCHDOG_CONTROL, _WATCHDOG_ENABLED = 0x4005_8000, 1 << 30


class UartWires:
    """A motor link on which each byte takes its time."""

    def __init__(self, chip: Chip, board: type[Rp2Board], controller: Controller, baud: int):
        self._controller = controller
        self._uart = chip.mcu.uart[board.motor_uart]
        self._uart.on_byte = self._written
        self._byte_ns = 10e9 / baud
        self._outgoing: deque[int] = deque()
        self._incoming: deque[bytes] = deque()
        self._byte_sent = chip.alarm(self._at_controller)
        self._reply_sent = chip.alarm(self._at_board)

    def signs_of_life(self) -> int:
        """The firmware's first word to the motors is a stop; then it builds its core, and ticks."""
        return self._controller.speed_frames

    def step(self) -> None:
        self._send_replies()  # a hoverboard's come unasked

    def _written(self, byte: int) -> None:
        if not self._outgoing:
            self._byte_sent.schedule(self._byte_ns)
        self._outgoing.append(byte)

    def _at_controller(self) -> None:
        self._controller.receive(bytes((self._outgoing.popleft(),)))
        if self._outgoing:
            self._byte_sent.schedule(self._byte_ns)
        self._send_replies()

    def _send_replies(self) -> None:
        if reply := self._controller.reply():
            if not self._incoming:
                self._reply_sent.schedule(len(reply) * self._byte_ns)
            self._incoming.append(reply)

    def _at_board(self) -> None:
        # Whole, because the emulated UART has no FIFO threshold and would interrupt for each byte.
        for byte in self._incoming.popleft():
            self._uart.feed_byte(byte)
        if self._incoming:
            self._reply_sent.schedule(len(self._incoming[0]) * self._byte_ns)


class BridgeWires:
    """Reads each motor's duty from the PWM's registers, and shows the battery to the ADC."""

    def __init__(self, chip: Chip, board: type[Rp2Board], controller: Controller, kind: str):
        self.duties = (0.0, 0.0)
        self._mcu = chip.mcu
        self._board = board
        self._controller = controller
        self._kind = kind
        self._watched_steps = 0

    def signs_of_life(self) -> int:
        """Pins at rest show nothing, but the firmware starts its watchdog just before it ticks."""
        return self._watched_steps

    def step(self) -> None:
        board = self._board
        self._watched_steps += bool(self._mcu.read_uint32(_WATCHDOG_CONTROL) & _WATCHDOG_ENABLED)
        duties = self._duty(*board.left_motor), self._duty(*board.right_motor)
        if duties != self.duties:
            self.duties = duties
            self._controller.robot.command(duties[0] * FULL_DUTY, duties[1] * FULL_DUTY)
        if board.battery is not None:
            reading = min(4096 * self._controller.battery_mv // board.battery_full_mv, 4095)
            self._mcu.adc.channel_values[board.battery - _FIRST_ADC_PIN] = reading

    def _duty(self, first: int, second: int) -> float:
        if self._kind == "two_pwm":
            return self._high_share(first) - self._high_share(second)
        return self._high_share(second) * (1 - 2 * self._high_share(first))

    def _high_share(self, number: int) -> float:
        pin = self._mcu.gpio[number]
        channel = self._mcu.pwm.channels[number // 2 % 8]
        if pin.function_select == _PWM_FUNCTION and channel.csr & _PWM_ENABLED:
            return float(min((channel.cc >> 16 * (number % 2) & 0xFFFF) / (channel.top + 1), 1))
        return float(bool(pin.output_enable and pin.output_value))
