"""Plays recorded replies to a driver with the heap locked, and gives back all that it did."""

from trundle.compat import micropython
from trundle.drivers import make_driver


class Uart:
    def __init__(self):
        self.arrived = b""
        self.written = bytearray(32)
        self.size = 0

    def any(self):
        return len(self.arrived)

    def readinto(self, buffer, size):
        for index in range(size):
            buffer[index] = self.arrived[index]
        return size

    def write(self, buffer, size):
        for index in range(size):
            self.written[index] = buffer[index]
        self.size = size


def run(arguments):
    name, address, counts_per_1000_revs, ticks = arguments
    uart = Uart()
    driver = make_driver(name, uart, 10_000, 100_000, address, counts_per_1000_revs)
    rows = []
    for left, right, reply in ticks:
        uart.arrived = bytes.fromhex(reply)
        uart.size = 0
        micropython.heap_lock()
        driver.send(left, right)
        flags = driver.poll()
        micropython.heap_unlock()
        health = [driver.status, driver.warnings, driver.battery_mv, driver.top_counts_s]
        rows.append([uart.written[: uart.size].hex(), flags, driver.left, driver.right, health])
    return rows
