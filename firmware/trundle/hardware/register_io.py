"""What a tick needs of an rp2 board, without MicroPython, so that it can run in an interrupt."""

from trundle.board import DRIVEN_HANG_MS
from trundle.codes import EMERGENCY_PIN, PROTECTIVE_PIN, SLOW_PIN
from trundle.compat import TYPE_CHECKING, const
from trundle.hardware import register_ports
from trundle.hardware.chips import CLEAR_BITS, NVIC_IPR0, SET_BITS, SIO, chip
from trundle.hardware.h_bridge import HBridge
from trundle.hardware.processor import peek, poke, stack_pointer
from trundle.hardware.register_ports import Encoders, Output, Uart

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from trundle.hardware.rp2 import Rp2Board

GPIO_IN = const(0x04)  # That of pins 32 and up follows it.
WATCHDOG_LOAD = const(0x04)
WATCHDOG_ENABLE = 0x4000_0000
_LARGEST_LOAD = const(0xFF_FFFF)
_NO_PIN = const(-1)
_LEAST_BUFFER_BYTES = const(32)
TICK_STACK_BYTES = const(1280)


class RegisterIo:
    """`board` opens each port as it does for the polled loop, and this then takes the port over."""

    def __init__(self, board: "Rp2Board") -> None:
        self._board = board
        board.uart_buffer_bytes = _LEAST_BUFFER_BYTES  # The UARTs' bytes will bypass MicroPython.
        self._emergency = _pin(board.emergency_stop)
        self._protective = _pin(board.protective_stop)
        self._warning = _pin(board.warning_field)
        self._button = _pin(board.stop_button)
        self._motor_uart: Uart | None = None
        self._gyro_uart: Uart | None = None
        self._opened: list[object] = []  # MicroPython's objects, which it must not collect.
        self._watchdog_ms = int(board.watchdog_ms)
        self._is_watchdog_short = self._was_watchdog_on = False

    def now_us(self) -> int:
        return register_ports.now_us()

    def stop_pins(self) -> int:
        pins = EMERGENCY_PIN if _is_high(self._emergency) else 0
        if self._button != _NO_PIN and not _is_high(self._button):
            pins = EMERGENCY_PIN
        if _is_high(self._warning):
            pins |= SLOW_PIN
        return pins | PROTECTIVE_PIN if _is_high(self._protective) else pins

    def empty_fifos(self) -> None:
        if self._motor_uart is not None:
            self._motor_uart.empty_fifo()
        if self._gyro_uart is not None:
            self._gyro_uart.empty_fifo()

    def has_stack(self) -> bool:
        """An interrupt runs on the stack of the program, and MicroPython leaves it little room."""
        return stack_pointer() - chip().STACK_BOTTOM > TICK_STACK_BYTES

    def favour_timer(self) -> None:
        """Give the timer, which is interrupt 3, the highest priority, so USB cannot delay it."""
        poke(NVIC_IPR0, peek(NVIC_IPR0) & 0x00FF_FFFF)

    def open_motor(self, baud: int) -> Uart:
        self._opened.append(self._board.open_motor(baud))
        self._motor_uart = uart = Uart(self._board.motor_uart, baud)
        return uart

    def open_bridge(self, kind: str) -> HBridge:
        board = self._board
        # These calls make MicroPython set what the watchdog resets. It stays on or off as it was.
        board.shorten_watchdog()
        board.restore_watchdog()
        return HBridge(self, board.left_motor, board.right_motor, kind)

    def open_output(self, number: int, is_pwm: bool) -> "Callable[[int], object]":
        self._opened.append(self._board.open_output(number, is_pwm))
        return Output(number, is_pwm).set

    def open_encoders(self) -> Encoders:
        self._board.start_encoders()
        return Encoders()

    def open_gyro(self, driver: "Any") -> "Any":
        """`driver` is the gyro's class. One on I2C is given the number of its block."""
        board = self._board
        if not driver.UART_BAUD:
            self._opened.append(board.open_i2c())
            return driver(board.gyro_sda // 2 % 2, self.now_us)
        self._opened.append(board.open_gyro_uart(driver.UART_BAUD))
        self._gyro_uart = uart = Uart(board.gyro_uart, driver.UART_BAUD)
        return driver(uart, self.now_us)

    def shorten_watchdog(self) -> None:
        if not self._is_watchdog_short:
            self._is_watchdog_short = True
            self._was_watchdog_on = _is_watchdog_on()
        _load_watchdog(DRIVEN_HANG_MS)
        poke(chip().WATCHDOG + SET_BITS, WATCHDOG_ENABLE)

    def restore_watchdog(self) -> None:
        self._is_watchdog_short = False
        _load_watchdog(self._watchdog_ms)
        if not self._was_watchdog_on:
            poke(chip().WATCHDOG + CLEAR_BITS, WATCHDOG_ENABLE)

    def feed_watchdog(self) -> None:
        """Only the background feeds the long watchdog, so the board resets if that hangs."""
        if not self._is_watchdog_short:
            self._board.feed_watchdog()


def _is_watchdog_on() -> bool:
    return peek(chip().WATCHDOG) & WATCHDOG_ENABLE != 0


def _load_watchdog(timeout_ms: int) -> None:
    counts = 1000 * timeout_ms * chip().WATCHDOG_COUNTS_US
    poke(chip().WATCHDOG + WATCHDOG_LOAD, min(counts, _LARGEST_LOAD))


def _pin(number: "int | None") -> int:
    return _NO_PIN if number is None else int(number)


def _is_high(pin: int) -> bool:
    return pin != _NO_PIN and peek(SIO + GPIO_IN + 4 * (pin >> 5)) >> (pin & 31) & 1 != 0
