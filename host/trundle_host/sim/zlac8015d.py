"""A ZLAC8015D on Modbus RTU, as far as its maker's RS-485 guide describes what Trundle uses."""

from functools import partial
from struct import pack, unpack, unpack_from

from trundle_host.settings import Settings
from trundle_host.sim.controller import Controller
from trundle_host.sim.robot import SimulatedRobot

_READ, _WRITE_ONE, _WRITE_MANY = 0x03, 0x06, 0x10
_NO_SUCH_FUNCTION, _NO_SUCH_REGISTER = 1, 2

LINK_LOSS_MS, MODE, CONTROL, STEPS_PER_RPM = 0x2000, 0x200D, 0x200E, 0x2022
RAMPS_MS, TARGETS, _READINGS = 0x2080, 0x2088, 0x20A1
_SPEED_MODE = 3
_RELEASED, _ENABLED, _STOPPED = 0x00, 0x40, 0x80  # in the status word
_STATE_AFTER = {5: _STOPPED, 7: _RELEASED, 8: _ENABLED}  # each control word
_GAP_US = 1750


def _crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [entry >> 1 ^ (0xA001 if entry & 1 else 0) for entry in table]
    return table


_CRC_TABLE = _crc_table()


def _with_crc(data: bytes) -> bytes:
    crc = 0xFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRC_TABLE[crc & 0xFF ^ byte]
    return data + crc.to_bytes(2, "little")


class Zlac8015dController(Controller):
    """It stores its ramps but ignores them. Delete one of `registers` to get an older drive."""

    def __init__(self, robot: SimulatedRobot, settings: Settings) -> None:
        super().__init__(robot, settings)
        self.address = settings.motor.address
        self.stop_input = False  # its own emergency stop input
        self.registers = {STEPS_PER_RPM: 1}
        self._counts_per_rev = settings.robot.counts_per_rev
        self._last_byte_us = -_GAP_US
        self._deaf = False  # until the bus has been silent
        self._power_up()

    def restart(self) -> None:
        super().restart()
        self._power_up()

    def receive(self, data: bytes) -> None:
        if not data:
            return
        if self.robot.time_us - self._last_byte_us >= _GAP_US:
            self._unread.clear()
            self._deaf = False
        self._last_byte_us = self.robot.time_us
        super().receive(data)

    def advance(self, dt_us: int) -> None:
        if self.stop_input:
            self._state = _STOPPED
            self.robot.command(0, 0)
        super().advance(dt_us)

    def release(self) -> None:
        """Let go of both shafts, as its own tool or another master can make it."""
        self._state = _RELEASED
        self.robot.command(0, 0)

    def _power_up(self) -> None:
        self._state = _RELEASED
        self.timeout_us = 1_000_000
        self.registers |= {LINK_LOSS_MS: 1000, MODE: 0, CONTROL: 0, TARGETS: 0, TARGETS + 1: 0}
        self.registers |= {RAMPS_MS + index: 500 for index in range(4)}

    def _parse(self, unread: bytearray) -> int:
        if self._deaf:
            return len(unread)
        if len(unread) < 8:
            return 0
        size = 9 + unread[6] if unread[1] == _WRITE_MANY else 8
        if len(unread) < size:
            return 0
        self._deaf = True
        frame = bytes(unread)
        if frame[0] == self.address and frame == _with_crc(frame[: size - 2]):
            self._obey(frame)
        return len(unread)

    def _obey(self, frame: bytes) -> None:
        function, first, count = unpack_from(">BHH", frame, 1)
        if function == _READ:
            self._heard(partial(self._read, range(first, first + count)))
        elif function in (_WRITE_ONE, _WRITE_MANY):
            data = frame[4:6] if function == _WRITE_ONE else frame[7:-2]
            values = dict(enumerate(unpack(f">{len(data) // 2}H", data), first))
            if values.keys() <= self.registers.keys():
                self._write(values)
                self._heard(partial(_with_crc, frame[:6]))
            else:
                self._heard(partial(self._refusal, function, _NO_SUCH_REGISTER))
        else:
            self._heard(partial(self._refusal, function, _NO_SUCH_FUNCTION))

    def _write(self, values: dict[int, int]) -> None:
        registers = self.registers
        registers |= values
        self.timeout_us = 1000 * registers.get(LINK_LOSS_MS, 0)
        if CONTROL in values and not self.stop_input:
            self._state = _STATE_AFTER.get(values[CONTROL], self._state)
        step_counts_s = self._counts_per_rev / 60 / registers.get(STEPS_PER_RPM, 1)
        first, second = unpack(">hh", pack(">HH", registers[TARGETS], registers[TARGETS + 1]))
        if values.keys() & {TARGETS, TARGETS + 1}:
            self._drive(first * step_counts_s, second * step_counts_s)
        elif CONTROL in values:
            self._turn_motors(first * step_counts_s, second * step_counts_s)

    def _turn_motors(self, first_counts_s: float, second_counts_s: float) -> None:
        runs = self._state == _ENABLED and self.registers[MODE] == _SPEED_MODE
        self.robot.command(first_counts_s * runs, second_counts_s * runs)

    def _read(self, wanted: range) -> bytes:
        # Voltage, status, halls and temperatures, each motor's faults, and the counts.
        status = self._state << 8 | self._state
        faults = self.status & 0xFF00, self.status & 0x00FF
        readings = pack(">HH4xHHII", round(self.battery_mv / 10), status, *faults, *self._counts())
        known = self.registers | dict(enumerate(unpack(">10H", readings), _READINGS))
        if not all(register in known for register in wanted):
            return self._refusal(_READ, _NO_SUCH_REGISTER)
        data = pack(f">{len(wanted)}H", *(known[register] for register in wanted))
        return _with_crc(bytes((self.address, _READ, len(data))) + data)

    def _refusal(self, function: int, code: int) -> bytes:
        return _with_crc(bytes((self.address, function | 0x80, code)))
