"""What whoever flashes a robot should know about its hardware, before they trust it."""

from trundle.drivers import driver_class
from trundle.hardware.esp32 import Esp32Board
from trundle.hardware.rp2 import Rp2Board
from trundle.hardware.wired import WiredBoard
from trundle.link.packing import TICK_SIZE
from trundle_host.board.deploy.bundle import BoardFile
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings

_I2C_PINS = ("gyro_sda", "gyro_scl")
_GYRO_PINS = {
    "bno085": ("gyro_uart", "gyro_tx", "gyro_rx"),
    "mpu6050": _I2C_PINS,
    "lsm6dso": _I2C_PINS,
}
_FRAMING_BYTES = 14  # around a tick's record, with the usual number of escapes
_TIGHT_SHARE = 0.6  # The share of a tick. An interpreted tick may take the rest before it writes.


def require_motor_pins(board: BoardFile, settings: Settings) -> None:
    wiring, name = board.wiring, settings.motor.driver
    if not issubclass(wiring, WiredBoard):
        return
    if name == "pwm" and wiring.open_bridge is WiredBoard.open_bridge:
        raise TrundleError(f"{board.path}: motor.driver pwm needs an RP2040 or an RP2350")
    needed: tuple[str, ...] = ()
    if name == "pwm" and wiring.open_bridge is Rp2Board.open_bridge:
        needed = ("left_motor", "right_motor")
    elif name != "pwm" and wiring.open_motor is WiredBoard.open_motor:
        needed = ("motor_uart", "motor_tx", "motor_rx")
    if missing := [pin for pin in needed if not hasattr(wiring, pin)]:
        pins = ", ".join(missing)
        raise TrundleError(f"{board.path}: motor.driver {name} needs {pins} in its Board")


def require_gyro_pins(board: BoardFile, settings: Settings) -> None:
    name = settings.gyro.driver
    if issubclass(board.wiring, WiredBoard) and board.wiring.open_gyro is WiredBoard.open_gyro:
        missing = [pin for pin in _GYRO_PINS.get(name, ()) if not hasattr(board.wiring, pin)]
        if missing:
            raise TrundleError(f"{board.path}: a {name} needs {', '.join(missing)} in its Board")


def cautions(board: BoardFile, settings: Settings) -> list[str]:
    found = (_late_stop(settings), _tight_link(settings), _slow_console(board, settings))
    return [text for text in found if text]


def _late_stop(settings: Settings) -> str | None:
    name, asked_us = settings.motor.driver, settings.config().motor_timeout_us
    real_us = driver_class(name).stops_after_us(asked_us)
    if real_us - asked_us < 1000:
        return None
    speed_m_s = settings.limits.speed_m_s
    coasts = ", and then it coasts" if name == "hoverboard" else ""
    return (
        f"If the board dies, the {name} drives on for {real_us / 1e6:g} s, not the "
        f"{asked_us / 1e6:g} s of safety.motor_timeout_s. "
        f"That is {real_us / 1e6 * speed_m_s:.2f} m at {speed_m_s:g} m/s{coasts}."
    )


def _tight_link(settings: Settings) -> str | None:
    motor = settings.motor
    share = driver_class(motor.driver).EXCHANGE_BYTES * 10 / motor.baud * settings.loop.rate_hz
    if share <= _TIGHT_SHARE:
        return None
    return (
        f"At {motor.baud} baud the motor link fills {share:.0%} of a tick. After a long tick, "
        "replies may come too late and raise motor_silent; a higher motor.baud avoids that."
    )


def _slow_console(board: BoardFile, settings: Settings) -> str | None:
    if not issubclass(board.wiring, Esp32Board):
        return None
    fastest_hz = board.wiring.console_baud // 10 // (TICK_SIZE + _FRAMING_BYTES)
    if settings.loop.rate_hz <= fastest_hz:
        return None
    return f"An ESP32's console carries about {fastest_hz} ticks a second, so logs will have holes."
