"""An rp2 chip's registers, as far as the interrupt's tick uses them, with the simulated robot.

The emulator is kinder than a chip. Here the FIFOs fill, bytes take their time, and PIO holds stale
counts. The offsets are written out again, so that a wrong one in the firmware does not answer.
"""

import math
from collections import deque

from trundle.codes import FULL_DUTY
from trundle_host.sim import make_controller
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.gyro_chips import I2C_GYROS, Bno085

FIFO_BYTES = 32
STEP_US = 250  # of the simulated robot
I2C_BYTE_US = 22.5
PWM_TOP = 6249
SIO, PIO = 0xD000_0000, 0x5020_0000
QUARTERS = (0b01, 0b11, 0b10, 0b00)  # the pins B and A, from the edge at which PIO counts


class Uart:
    def __init__(self, chip, baud):
        self.chip, self.byte_us = chip, 1e7 / baud
        self.leaving, self.coming, self.fifo = deque(), deque(), deque()
        self.lost = 0
        self.masked = False

    def arrive(self, data):
        """The other end starts to send these now."""
        for byte in data:
            start_us = max(self.coming[-1][0] if self.coming else 0, self.chip.time_us)
            self.coming.append((start_us + self.byte_us, byte))

    def departed(self):
        """What has reached the other end, once the line is idle. A hoverboard goes by the gaps."""
        if not self.leaving or self.leaving[-1][0] > self.chip.time_us:
            return b""
        data = bytes(byte for _, byte in self.leaving)
        self.leaving.clear()
        return data

    def read(self, offset):
        while self.coming and self.coming[0][0] <= self.chip.time_us:
            byte = self.coming.popleft()[1]
            if len(self.fifo) == FIFO_BYTES or not self.masked:
                self.lost += 1
            else:
                self.fifo.append(byte)
        if offset == 0x00:
            return self.fifo.popleft()
        assert offset == 0x18
        return 0x10 * (not self.fifo) | 0x20 * self._is_full()

    def write(self, offset, value):
        if offset == 0x38:
            self.masked = value == 0
            return
        assert offset == 0x00 and not self._is_full()
        start_us = max(self.leaving[-1][0] if self.leaving else 0, self.chip.time_us)
        self.leaving.append((start_us + self.byte_us, value))

    def _is_full(self):
        return sum(done_us > self.chip.time_us for done_us, _ in self.leaving) >= FIFO_BYTES


class I2c:
    """A transfer is played when its last command comes, and shows once its bytes have had time."""

    def __init__(self, chip, sensor):
        self.chip, self.sensor = chip, sensor
        self.is_stuck = False  # The chip holds the clock low.
        self.enabled, self.target, self.done_us, self.events = 1, 0, math.inf, 0
        self.commands, self.received = [], deque()

    def read(self, offset):
        is_done = self.chip.time_us >= self.done_us
        if offset == 0x40:
            self.done_us = math.inf
            return 0
        if offset == 0x10:
            assert is_done
            return self.received.popleft()
        return {0x34: self.events * is_done, 0x78: len(self.received) * is_done}[offset]

    def write(self, offset, value):
        if offset == 0x6C:
            self.enabled, self.commands, self.received = value, [], deque()
        elif offset == 0x04:
            assert not self.enabled
            self.target = value
        else:
            assert offset == 0x10 and self.enabled and len(self.commands) < 16
            self.commands.append(value)
            if value & 0x200 and not self.is_stuck:
                self._transfer()

    def _transfer(self):
        written = bytearray(each & 0xFF for each in self.commands if not each & 0x100)
        read = bytearray(len(self.commands) - len(written))
        self.done_us = self.chip.time_us + I2C_BYTE_US * (len(self.commands) + 1 + bool(read))
        self.events = 0x200
        if not self.sensor.answers(self.target):
            self.events |= 0x40
        elif read:
            assert self.commands[1] & 0x400  # The direction changes, which takes a restart.
            self.sensor.readfrom_mem_into(self.target, written[0], read)
            self.received += read
        else:
            self.sensor.writeto(self.target, written)


class Pio:
    """Each FIFO fills just after it is emptied, and then keeps those four words."""

    def __init__(self, chip):
        self.chip = chip
        self.is_stopped = False
        self.fifos = [deque([0] * 4), deque([0] * 4)]
        self.read_us = [0, 0]

    def read(self, offset):
        self._sample()
        if offset == 0x04:
            return sum(0x100 << at for at, fifo in enumerate(self.fifos) if not fifo)
        machine = (0x20, 0x24).index(offset)
        self.read_us[machine] = self.chip.time_us
        return self.fifos[machine].popleft() if self.fifos[machine] else 0x0BAD_0BAD

    def _sample(self):
        robot = self.chip.controller.robot
        wheels = (robot.right, robot.left) if robot.swap_encoders else (robot.left, robot.right)
        for fifo, wheel, read_us in zip(self.fifos, wheels, self.read_us, strict=True):
            word = wheel.count & 0x3FFF_FFFC | QUARTERS[wheel.count & 3]
            samples = 0 if self.is_stopped else int(self.chip.time_us - read_us)  # one in each µs
            fifo.extend([word] * min(samples, 4 - len(fifo)))


class Rp2Model:
    """`table` is the firmware's table of the chip, which its own test holds to the SDK's."""

    def __init__(self, table, wiring, settings, start):
        self.table, self.wiring, self.settings = table, wiring, settings
        self.time_us = 0.0
        self.controller = make_controller(settings, start)
        self.gyro = SimulatedGyro(settings)
        self.sensor = I2C_GYROS.get(settings.gyro.driver, Bno085)(self.gyro)
        self.motor_uart = Uart(self, settings.motor.baud or 1)
        self.gyro_uart = Uart(self, 115_200)
        self.i2c, self.pio = I2c(self, self.sensor), Pio(self)
        self.high_inputs = {wiring.stop_button} - {None}
        self.high_outputs, self.pwm_levels, self.pwm_pins = set(), {}, set()
        self.watchdog_is_on, self.watchdog_due_us = False, math.inf
        self.timer_priority = 0x80
        self.duties = (0, 0)
        self._blocks = {PIO: self.pio}
        if hasattr(wiring, "motor_uart"):
            self._blocks[(table.UART0, table.UART1)[wiring.motor_uart]] = self.motor_uart
            self._blocks[(table.UART0, table.UART1)[wiring.gyro_uart]] = self.gyro_uart
        self._blocks[(table.I2C0, table.I2C1)[wiring.gyro_sda // 2 % 2]] = self.i2c

    def advance(self, span_us):
        end_us = self.time_us + span_us
        while (step_us := self.controller.robot.time_us + STEP_US) <= end_us:
            self.time_us = step_us
            self._step()
        self.time_us = end_us

    @property
    def watchdog_has_fired(self):
        return self.watchdog_is_on and self.time_us > self.watchdog_due_us

    def peek(self, address):
        self.advance(0.05)
        address &= 0xFFFF_FFFF
        table = self.table
        if address == table.TIMER + 0x28:
            self.advance(0.5)
            return int(self.time_us)
        if address in (SIO + 4, SIO + 8):
            first = 8 * (address - SIO - 4)
            return sum(1 << pin - first for pin in self.high_inputs if 0 <= pin - first < 32)
        if address == 0xE000_E400:
            return self.timer_priority << 24 | 0x80_8080
        if address == table.WATCHDOG:
            return self.watchdog_is_on << 30
        if address & ~0xFFF == table.PWM:
            pwm_slice, offset = divmod(address & 0xFFF, 0x14)
            return {0x0C: self.pwm_levels.get(pwm_slice, 0), 0x10: PWM_TOP}[offset]
        return self._blocks[address & ~0xFFF].read(address & 0xFFF)

    def poke(self, address, value):
        self.advance(0.05)
        address &= 0xFFFF_FFFF
        table = self.table
        if address & ~0xFF == SIO:
            self._write_outputs(address - SIO, value)
        elif address == 0xE000_E400:
            assert value & 0xFF_FFFF == 0x80_8080
            self.timer_priority = value >> 24
        elif address == table.WATCHDOG + 4:
            self.watchdog_due_us = self.time_us + value / table.WATCHDOG_COUNTS_US
        elif address in (table.WATCHDOG + 0x2000, table.WATCHDOG + 0x3000):
            assert value == 1 << 30
            self.watchdog_is_on = address == table.WATCHDOG + 0x2000
        elif address & ~0xFFF == table.PWM:
            pwm_slice, offset = divmod(address & 0xFFF, 0x14)
            assert offset == 0x0C
            self.pwm_levels[pwm_slice] = value & 0xFFFF_FFFF
        else:
            self._blocks[address & ~0xFFF].write(address & 0xFFF, value)

    def _write_outputs(self, offset, value):
        is_set = offset - self.table.GPIO_OUT_SET in (0, 4)
        first = 8 * (offset - (self.table.GPIO_OUT_SET if is_set else self.table.GPIO_OUT_CLR))
        assert first in (0, 32)
        pins = {first + bit for bit in range(32) if value >> bit & 1}
        self.high_outputs = self.high_outputs | pins if is_set else self.high_outputs - pins

    def _step(self):
        controller, robot = self.controller, self.controller.robot
        if self.settings.motor.driver == "pwm":
            self.duties = self._duty(*self.wiring.left_motor), self._duty(*self.wiring.right_motor)
            robot.command(*(duty * FULL_DUTY for duty in self.duties))
        controller.receive(self.motor_uart.departed())
        heading_rad = robot.heading_rad
        controller.advance(STEP_US)
        self.motor_uart.arrive(controller.reply())
        if self.settings.gyro.driver != "none":
            rate_rad_s = (robot.heading_rad - heading_rad) * 1e6 / STEP_US
            self.gyro_uart.arrive(self.sensor.advance(rate_rad_s, STEP_US) or b"")

    def _duty(self, first, second):
        if self.settings.motor.bridge == "two_pwm":
            return self._high_share(first) - self._high_share(second)
        return self._high_share(second) * (1 - 2 * self._high_share(first))

    def _high_share(self, pin):
        if pin not in self.pwm_pins:
            return pin in self.high_outputs
        pwm_slice = pin // 2 % 8 if pin < 32 else 8 + pin // 2 % 4
        return (self.pwm_levels.get(pwm_slice, 0) >> 16 * (pin % 2) & 0xFFFF) / (PWM_TOP + 1)
