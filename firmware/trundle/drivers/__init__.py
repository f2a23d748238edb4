"""Motor controllers. Each is a module here with a class `Driver`, chosen by `motor.driver`."""

from trundle.compat import TYPE_CHECKING
from trundle.fixed import muldiv

if TYPE_CHECKING:
    from trundle.drivers.base import BaseDriver, Uart


def driver_class(name: str) -> "type[BaseDriver]":
    """Imports that driver alone, since a board keeps code in RAM."""
    found: type[BaseDriver] = __import__("trundle.drivers." + name, None, None, ("Driver",)).Driver
    return found


def make_driver(
    name: str,
    uart: "Uart",
    period_us: int,
    timeout_us: int,
    address: int = 0x80,
    counts_per_1000_revs: int = 4_096_000,
) -> "BaseDriver":
    """The controller is told to stop by itself once it has heard nothing for `timeout_us`."""
    driver = driver_class(name)(uart, period_us, timeout_us, address)
    driver.counts_per_1000_revs = counts_per_1000_revs
    return driver


def slowest_baud(name: str, rate_hz: int) -> int:
    """The lowest baud rate at which a request and its reply take at most 80% of a tick."""
    driver = driver_class(name)
    free_us = 800_000 - driver.EXCHANGE_US * rate_hz  # of each second
    return muldiv(10_000_000, driver.EXCHANGE_BYTES * rate_hz, max(free_us, 1))
