"""What is compiled of the firmware, for a given motor driver and gyro."""

from typing import TYPE_CHECKING, Any

from trundle import core, crc, drivers, setup
from trundle.gyros import bno085, lsm6dso, mpu6050
from trundle.hardware.pio_counts import PioCounts
from trundle.loop_stages import LoopStages
from trundle_host.board.compiler.translator import Source

if TYPE_CHECKING:
    from trundle.drivers.base import BaseDriver
    from trundle.hardware.wired import WiredBoard

# A user's driver is never compiled: nothing has shown that its arithmetic fits 32 bits.
DRIVERS = ("trundle", "roboclaw", "zlac8015d", "hoverboard", "pwm")
GYROS = ("bno085", "mpu6050", "lsm6dso")

# `Loop`, programs on the board and the benchmark call these.
_METHODS = "wait tick step keep_time start_watchdog stop_motors close rebuild_again"
_STAGES = "read control write"

_INTERPRETED = "compat long_ints setup stored link.heap_queries gyros.i2c_chip"


def source(
    driver: str | None,
    gyro: str | None = None,
    trap_overflow: bool = False,
    pio: bool = False,
    wheel_loop: bool = True,
) -> Source:
    """The loop's stages, with the driver of that name or with any that is interpreted.

    Args:
        driver: The motor driver to compile in. With None, the loop calls an interpreted one.
        gyro: The gyro's driver to compile in. With None, the loop asks the board for a gyro.
        trap_overflow: Raise where a result does not fit 32 bits. This is for tests.
        pio: The board's encoders are Trundle's `PioEncoders`, so compile their reading in.
        wheel_loop: False leaves out the code for bare motors, which would take a board's RAM.
    """
    interpreted: tuple[object, ...] = tuple(f"trundle.{name}" for name in _INTERPRETED.split())
    substitutes: dict[Any, Any] = {crc.crc16: crc.board_crc16}
    if driver is None:
        interpreted += (drivers.driver_class,)
    else:
        substitutes[drivers.driver_class] = _only(driver)
    if gyro is not None:
        openers = _open_bno085, _open_mpu6050, _open_lsm6dso
        substitutes[setup.open_gyro] = openers[GYROS.index(gyro)]
    if not wheel_loop:
        substitutes[core.make_wheel_loop] = _no_wheel_loop
    if pio:
        substitutes[setup.open_encoders] = _open_pio_counts
    methods = f"{_METHODS} {_STAGES}".split()
    return Source(
        LoopStages, methods, ("trundle", __name__), interpreted, substitutes, trap_overflow
    )


def _only(compiled_name: str) -> Any:
    compiled_class = drivers.driver_class(compiled_name)

    def driver_class(name: str) -> "type[BaseDriver]":
        assert name == compiled_name  # or trundle.cfg was changed without flashing
        return compiled_class

    return driver_class


def _no_wheel_loop(config: Any, pilot: Any, guard: Any) -> None:
    assert not config.wheel_loop


def _open_pio_counts(board: Any) -> PioCounts:
    encoders = board.open_encoders()
    return PioCounts(encoders.left_machine, encoders.right_machine)


def _open_bno085(board: "WiredBoard", number: int) -> bno085.Gyro:
    return bno085.Gyro(board.open_gyro_uart(bno085.BAUD), board.now_us)


def _open_mpu6050(board: "WiredBoard", number: int) -> mpu6050.Gyro:
    return mpu6050.Gyro(board.open_i2c(), board.now_us)


def _open_lsm6dso(board: "WiredBoard", number: int) -> lsm6dso.Gyro:
    return lsm6dso.Gyro(board.open_i2c(), board.now_us)
