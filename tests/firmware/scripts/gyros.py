"""Plays recorded bytes to a gyro's driver with the heap locked, and gives back all that it said."""

from trundle.compat import micropython
from trundle.gyros import bno085, lsm6dso, mpu6050


class Bus:
    """Both a UART and an I2C bus. `data` is what has arrived, or else the chip's registers."""

    def __init__(self):
        self.data = b""
        self.time_us = 0
        self.error = OSError(5)

    def now_us(self):
        return self.time_us

    def any(self):
        return len(self.data)

    def readinto(self, buffer, size):
        for index in range(size):
            buffer[index] = self.data[index]
        return size

    def readfrom_mem_into(self, chip, register, buffer):
        self.writeto(chip, buffer)
        for index in range(len(buffer)):
            buffer[index] = self.data[register + index]

    def writeto(self, chip, buffer):
        if not self.data:
            raise self.error


def run(arguments):
    name, ticks = arguments
    bus = Bus()
    gyro = {"bno085": bno085, "mpu6050": mpu6050, "lsm6dso": lsm6dso}[name].Gyro(bus, bus.now_us)
    rows = []
    for time_us, data in ticks:
        bus.time_us, bus.data = time_us, bytes.fromhex(data)
        micropython.heap_lock()
        flags = gyro.poll()
        micropython.heap_unlock()
        rows.append([flags, gyro.angle_urad])
    return rows
