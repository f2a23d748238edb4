"""A board that is described by its pin numbers, through MicroPython's `machine`."""

from trundle.board import BaseBoard
from trundle.codes import EMERGENCY_PIN, PROTECTIVE_PIN, SLOW_PIN
from trundle.compat import TYPE_CHECKING, const
from trundle.hardware.watchdog import disarm_watchdog

if TYPE_CHECKING:
    from typing import Any

    from trundle.board import Gyro
    from trundle.drivers.base import BaseDriver, Uart
    from trundle.gyros.i2c_chip import I2c

I2C_HZ = const(400_000)
I2C_TIMEOUT_US = const(1000)  # the longest that a stuck bus can delay a transfer


class WiredBoard(BaseBoard):
    """Each stop input is a closed switch to ground, so that a broken wire stops the robot too."""

    # What `trundle flash` expects to find.
    platform: str
    architecture: str
    usb_ids: "tuple[tuple[int, int], ...]"

    motor_uart: int
    motor_tx: int
    motor_rx: int
    left_motor: "tuple[int, int]"  # The two pins of its H-bridge, for `pwm`.
    right_motor: "tuple[int, int]"
    battery: "int | None" = None  # An ADC's pin, behind a divider.
    battery_full_mv: int  # The battery's voltage at the top of that ADC's range.
    left_encoder: "tuple[int, int]"  # A and B; the count rises when A leads
    right_encoder: "tuple[int, int]"
    emergency_stop: "int | None"
    protective_stop: "int | None"
    warning_field: "int | None" = None  # While this input is open, the robot drives slowly.
    stop_button: "int | None" = None  # A push button to ground, for an emergency stop.
    led: "int | str | None"
    led_inverted = False  # It is lit while its pin is low.
    gyro_uart: int  # these three for a BNO085
    gyro_tx: int  # not wired, but a UART takes a pin for it
    gyro_rx: int
    gyro_sda: int  # and these for an MPU-6050 or an LSM6DSO
    gyro_scl: int

    # It is long enough to rebuild the core. A motor controller stops by itself much sooner.
    watchdog_ms = 3000
    uart_buffer_bytes = 256  # for each direction, in MicroPython's driver

    def __init__(self) -> None:
        from machine import WDT, Pin

        self._led = None if self.led is None else Pin(self.led, Pin.OUT, value=self.led_inverted)
        button = self.stop_button
        self._button = None if button is None else Pin(button, Pin.IN, Pin.PULL_UP)
        self._open_watchdog = WDT  # A tick may need it, and cannot import.
        self._emergency, self._protective, self._warning = [
            _closed if number is None else Pin(number, Pin.IN, Pin.PULL_UP)
            for number in (self.emergency_stop, self.protective_stop, self.warning_field)
        ]
        self._watchdog: Any = None

    def open_motor(self, baud: int) -> "Uart":
        return self._open_uart(self.motor_uart, baud, self.motor_tx, self.motor_rx)

    def open_bridge(self, kind: str) -> "BaseDriver":
        raise NotImplementedError

    def open_gyro(self, driver: str) -> "Gyro | None":
        if driver == "mpu6050":
            from trundle.gyros import mpu6050

            return mpu6050.Gyro(self.open_i2c(), self.now_us)
        if driver == "lsm6dso":
            from trundle.gyros import lsm6dso

            return lsm6dso.Gyro(self.open_i2c(), self.now_us)
        from trundle.gyros import bno085

        return bno085.Gyro(self.open_gyro_uart(bno085.BAUD), self.now_us)

    def open_gyro_uart(self, baud: int) -> "Uart":
        return self._open_uart(self.gyro_uart, baud, self.gyro_tx, self.gyro_rx)

    def _open_uart(self, number: int, baud: int, tx: int, rx: int) -> "Uart":
        from machine import UART, Pin

        size = self.uart_buffer_bytes
        uart: Uart = UART(number, baud, tx=Pin(tx), rx=Pin(rx), txbuf=size, rxbuf=size)
        return uart

    def open_i2c(self) -> "I2c":
        """In software, which any pins can do. An ESP32's own I2C waits in steps of 10 ms."""
        from machine import Pin, SoftI2C

        scl, sda = Pin(self.gyro_scl), Pin(self.gyro_sda)
        i2c: I2c = SoftI2C(scl, sda, freq=I2C_HZ, timeout=I2C_TIMEOUT_US)
        return i2c

    def start_watchdog(self) -> None:
        self._watchdog = self._open_watchdog(timeout=self.watchdog_ms)

    def feed_watchdog(self) -> None:
        if self._watchdog:
            self._watchdog.feed()

    def stop_pins(self) -> int:
        pins = EMERGENCY_PIN if self._emergency() else 0
        if self._button is not None and not self._button():
            pins = EMERGENCY_PIN
        if self._warning():
            pins |= SLOW_PIN
        return pins | PROTECTIVE_PIN if self._protective() else pins

    def show(self, lit: int) -> None:
        if self._led is not None:
            self._led(lit ^ self.led_inverted)

    def close(self) -> None:
        self.show(0)
        disarm_watchdog()


def _closed() -> int:
    return 0
