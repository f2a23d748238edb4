"""A driver and a simulated controller, joined by a wire that a test can tamper with."""

from trundle.drivers import make_driver
from trundle_host.model.route import Pose
from trundle_host.settings import load_settings
from trundle_host.sim import make_controller


class Wire:
    """The board's end of a UART. Reading more than has arrived would block a real one."""

    def __init__(self):
        self.arrived = bytearray()
        self.written = bytearray()

    def any(self):
        return len(self.arrived)

    def readinto(self, buffer, size):
        assert 0 < size <= min(len(self.arrived), len(buffer))
        buffer[:size] = self.arrived[:size]
        del self.arrived[:size]
        return size

    def write(self, buffer, size):
        self.written += buffer[:size]
        return size

    def take(self):
        data = bytes(self.written)
        self.written.clear()
        return data


class MotorLink:
    def __init__(self, driver, *overrides):
        self.settings = load_settings(None, [f"motor.driver={driver}", *overrides])
        self.config = config = self.settings.config()
        self.controller = make_controller(self.settings, Pose(0, 0, 0))
        self.robot = self.controller.robot
        self.wire = Wire()
        address = self.settings.motor.address
        times = config.period_us, config.motor_timeout_us
        self.driver = make_driver(driver, self.wire, *times, address, config.counts_per_1000_revs)

    def exchange(self, left=0, right=0, out=bytes, back=bytes):
        """Send, let a tick pass, and poll. `out` and `back` may change the bytes on the way."""
        self.driver.send(left, right)
        reply = self.controller.exchange(out(self.wire.take()), self.config.period_us)
        self.wire.arrived += back(reply)
        return self.driver.poll()

    def run(self, ticks, left=0, right=0, **tampering):
        return [self.exchange(left, right, **tampering) for _ in range(ticks)]


def lose(data):
    return b""


def noisy(chance, share=0.1):
    """Drops, flips or repeats one byte in that share of the pieces."""

    def damage(data):
        data = bytearray(data)
        if data and chance.random() < share:
            at = chance.randrange(len(data))
            flipped = bytes([data[at] ^ 1 << chance.randrange(8)])
            data[at : at + 1] = chance.choice([b"", flipped, data[at : at + 1] * 2])
        return bytes(data)

    return damage


def cutting(start, count=40):
    """Drops that many bytes, from the one with this number."""
    passed = 0

    def cut(data):
        nonlocal passed
        kept = bytes(byte for at, byte in enumerate(data, passed) if not 0 <= at - start < count)
        passed += len(data)
        return kept

    return cut
