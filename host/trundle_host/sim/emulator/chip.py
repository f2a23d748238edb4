"""An RP2040 running a stock MicroPython image in rp2040py. Its time passes only in `run`."""

from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from littlefs import LittleFS, UserContext
from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.device.load_flash import load_uf2
from rp2040py.execute_batch import execute_batch
from rp2040py.simulator import Simulator
from rp2040py.usb.cdc import USBCDC
from rp2040py.utils.logging import ConsoleLogger, LogLevel

from trundle_host.errors import TrundleError

# Where a Pico's MicroPython keeps its files.
_BLOCK_BYTES = 4096
_BLOCKS = 352
_FILES = slice(0xA0000, 0xA0000 + _BLOCKS * _BLOCK_BYTES)

_BOOT_US = 2_000_000
_PIO_PAGES = (0x50200, 0x50300)
_PIO_FIFO_STATUS = 4


class OnDemandPio:
    """A PIO block that runs when a pin changes or its FIFO is looked at.

    rp2040py would step it with the processor: at half the speed, and not at all in a sleep.
    """

    def __init__(self, block: Any) -> None:
        self.block = block

    def __getattr__(self, name: str) -> Any:
        return getattr(self.block, name)

    def run(self, steps: int) -> None:
        for machine in self.block.machines:
            for _ in range(steps if machine.enabled else 0):
                machine.step()

    def read_uint32(self, offset: int) -> Any:
        if offset == _PIO_FIFO_STATUS:
            self.run(8)
        return self.block.read_uint32(offset)


class Chip:
    """The chip, its flash, and the host's end of its USB serial port."""

    def __init__(self, image: Path, files: Mapping[str, bytes]) -> None:
        self._simulator = Simulator()
        self.mcu: Any = self._simulator.rp2040
        self.mcu.logger = ConsoleLogger(LogLevel.ERROR)
        self.mcu.load_bootrom(BOOTROM_B1)
        try:
            load_uf2(image, self.mcu)
        except OSError as error:
            raise TrundleError(f"{image}: {error.strerror}") from None
        except ValueError:
            raise TrundleError(f"{image}: not a .uf2 image") from None
        self.mcu.flash[_FILES] = _file_system(files)
        for uart in self.mcu.uart:
            _mend_uart(uart)
        self.pio = [OnDemandPio(block) for block in self.mcu.pio]
        self.mcu.pio = []
        self.mcu.peripherals.update(zip(_PIO_PAGES, self.pio, strict=True))

        self.output = bytearray()  # what the board has written to USB; take it from the front
        self.resets = 0
        self._input = bytearray()
        self._room = 0  # in the USB buffer that the board has offered, if any
        self._usb: Any = USBCDC(self.mcu.usb_ctrl)
        self._usb.on_serial_data = self.output.extend
        self._serve_endpoint: Any = self.mcu.usb_ctrl.on_endpoint_read
        self.mcu.usb_ctrl.on_endpoint_read = self._offered
        self.mcu.watchdog.on_watchdog_trigger = self._reset
        self._pause = self.alarm(self._stop)

        self.mcu.leave_reset()
        while not self._usb.dtr:
            if self.time_us > _BOOT_US:
                raise TrundleError(f"{image}: does not boot; it must be MicroPython for RPI_PICO")
            self.run(10_000)

    @property
    def time_us(self) -> int:
        return int(self.mcu.clock.nanos) // 1000

    def alarm(self, callback: Callable[[], None]) -> Any:
        """A one-shot on emulated time: `schedule(nanoseconds)` sets it."""
        return self.mcu.clock.create_alarm(callback)

    def run(self, duration_us: float) -> None:
        self._pause.schedule(1000 * duration_us)
        self._simulator.stopped = False
        while not self._simulator.stopped:
            execute_batch(self._simulator, 1)

    def write(self, data: bytes) -> None:
        self._input += data
        self._deliver()

    def files(self) -> dict[str, bytes]:
        """What is in the board's file system now."""
        system = _littlefs(bytearray(self.mcu.flash[_FILES]))
        system.mount()
        found = {}
        for folder, _, names in system.walk("/"):
            for name in names:
                path = str(PurePosixPath(folder, name))
                with system.open(path, "rb") as file:
                    found[path.lstrip("/")] = file.read()
        return found

    def _stop(self) -> None:
        self._simulator.stopped = True

    def _reset(self) -> None:
        self.resets += 1
        self._input.clear()
        self._room = 0
        self.mcu.pio = [pio.block for pio in self.pio]
        self.mcu.enter_reset(from_watchdog=True)
        self.mcu.pio = []
        self.mcu.leave_reset()

    def _offered(self, endpoint: int, size: int) -> None:
        # rp2040py answers every offer at once with an empty packet: an interrupt each 10 µs that
        # no real host causes. So hold the offer until there is something to send.
        if endpoint == self._usb._out_endpoint:
            self._room = size
            self._deliver()
        else:
            self._serve_endpoint(endpoint, size)

    def _deliver(self) -> None:
        if self._room and self._input:
            packet = bytes(self._input[: self._room])
            del self._input[: self._room]
            self._room = 0
            self.mcu.usb_ctrl.endpoint_read_done(self._usb._out_endpoint, packet)


def _mend_uart(uart: Any) -> None:
    """rp2040py raises the transmit interrupt for ever, so `machine.UART()` would never return."""
    uart.check_interrupts = lambda: uart.rp2040.set_interrupt(
        uart.irq, bool(uart._interrupt_status & uart._interrupt_mask)
    )


def _littlefs(flash: bytearray) -> LittleFS:
    return LittleFS(
        context=UserContext(buffer=flash),
        block_size=_BLOCK_BYTES,
        block_count=_BLOCKS,
        prog_size=256,
        mount=False,
    )


def _file_system(files: Mapping[str, bytes]) -> bytearray:
    flash = bytearray(b"\xff" * _BLOCKS * _BLOCK_BYTES)
    system = _littlefs(flash)
    system.format()
    system.mount()
    for path, data in files.items():
        system.makedirs(str(PurePosixPath("/", path).parent), exist_ok=True)
        with system.open(path, "wb") as file:
            file.write(data)
    system.unmount()
    return flash
