"""What is compiled of the firmware, for a given motor driver, gyro and kind of loop."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from trundle import core, crc, drivers, setup
from trundle.gyros import bno085, i2c_chip, lsm6dso, mpu6050
from trundle.hardware import chips, processor, register_ports
from trundle.hardware.pio_counts import PioCounts
from trundle.hardware.register_io import RegisterIo
from trundle.loop_interrupt import InterruptStages
from trundle.loop_stages import LoopStages
from trundle_host.board.compiler.translator import Source

if TYPE_CHECKING:
    from trundle.drivers.base import BaseDriver

# A user's driver is never compiled: nothing has shown that its arithmetic fits 32 bits.
DRIVERS = ("trundle", "roboclaw", "zlac8015d", "hoverboard", "pwm")
GYROS: dict[str, Any] = {"bno085": bno085.Gyro, "mpu6050": mpu6050.Gyro, "lsm6dso": lsm6dso.Gyro}
CHIPS: dict[str, Any] = {"armv6m": chips.Rp2040, "armv7emsp": chips.Rp2350}

# `Loop`, programs on the board and the benchmark call these.
_METHODS = (
    *("wait", "tick", "step", "keep_time", "start_watchdog", "stop_motors", "close"),
    *("rebuild_again", "open_mailbox", "make_room_for_nodes"),
)
# runtime/interrupt.ll knows the first three by their places.
_INTERRUPT_METHODS = ("interrupt", "halt", "wake", "use_timer", "run_background", "hold", "release")

_INTERPRETED = "compat long_ints setup stored link.heap_queries gyros.i2c_chip"
_INTRINSICS = ("peek", "poke", "stack_pointer", "fence", "wait_for_event")


@dataclass(frozen=True)
class Options:
    """What one build of the tick has in it."""

    driver: str | None  # The motor driver. With None, the loop calls an interpreted one.
    gyro: str | None = None  # With None, the polled loop asks the board for a gyro.
    pio: bool = False  # The board's encoders are counted by Trundle's program for PIO.
    interrupt: bool = False  # The tick runs from a timer. It needs one of our drivers, and `pio`.
    trap_overflow: bool = False  # Raise where a result does not fit 32 bits. This is for tests.


def source(options: Options, architecture: str | None = None) -> Source:
    """The loop's stages, for a board of that architecture or else for this computer."""
    interpreted: tuple[object, ...] = tuple(f"trundle.{name}" for name in _INTERPRETED.split())
    substitutes: dict[Any, Any] = {crc.crc16: crc.board_crc16}
    if options.driver is None:
        interpreted += (drivers.driver_class,)
    else:
        substitutes[drivers.driver_class] = _only(options.driver)
    # The code for bare motors would take a board's RAM. A host may replay any robot's log.
    if architecture is not None and options.driver != "pwm":
        substitutes[core.make_wheel_loop] = _no_wheel_loop
    packages = "trundle", __name__
    # Only a simulated board serves a request without making a tick.
    methods = _METHODS if architecture else (*_METHODS, "serve")
    polled = Source(LoopStages, methods, packages, interpreted, {}, options.trap_overflow)
    if not options.interrupt:
        return replace(polled, substitutes=substitutes | _through_micropython(options))
    assert architecture is not None
    return replace(
        polled,
        root=InterruptStages,
        methods=_INTERRUPT_METHODS + _METHODS,
        substitutes=substitutes | through_registers(options, CHIPS[architecture]),
        intrinsics={getattr(processor, name): name for name in _INTRINSICS},
        interrupts=("interrupt", "halt"),
    )


def through_registers(options: Options, chip: Any) -> dict[Any, Any]:
    """What takes the place of each function that would leave I/O to MicroPython."""
    gyro = GYROS.get(options.gyro or "")
    is_pwm = options.driver == "pwm"

    def this_chip() -> Any:
        return chip

    def open_motor(io: Any, file: Any) -> Any:
        return io.open_bridge(file.bridge) if is_pwm else io.open_motor(file.baud)

    def open_gyro(io: Any, number: int) -> Any:
        return None if gyro is None else io.open_gyro(gyro)

    return {
        chips.chip: this_chip,
        i2c_chip.I2cChip: register_ports.I2cChip,
        setup.open_io: RegisterIo,
        setup.open_motor: open_motor,
        setup.open_encoders: RegisterIo.open_encoders,
        setup.open_gyro: open_gyro,
    }


def _through_micropython(options: Options) -> dict[Any, Any]:
    """The ports stay MicroPython's, but what reads the encoders and the gyro is compiled."""
    gyro = GYROS.get(options.gyro or "")

    def open_encoders(board: Any) -> PioCounts:
        left_machine, right_machine = board.start_encoders()
        return PioCounts(left_machine, right_machine)

    def open_gyro(board: Any, number: int) -> Any:
        assert gyro is not None
        port = board.open_gyro_uart(gyro.UART_BAUD) if gyro.UART_BAUD else board.open_i2c()
        return gyro(port, board.now_us)

    substitutes: dict[Any, Any] = {setup.open_encoders: open_encoders} if options.pio else {}
    return substitutes | ({setup.open_gyro: open_gyro} if gyro else {})


def _only(compiled_name: str) -> Any:
    compiled_class = drivers.driver_class(compiled_name)

    def driver_class(name: str) -> "type[BaseDriver]":
        assert name == compiled_name  # This fails if trundle.cfg was changed without flashing.
        return compiled_class

    return driver_class


def _no_wheel_loop(config: Any, pilot: Any, guard: Any) -> None:
    assert not config.wheel_loop
