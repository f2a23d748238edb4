"""Laps of a hall for as long as asked, with the heap locked throughout.

The host, the motor controller and the robot are all here, in integers, so that they allocate
nothing either, and can be compiled with the loop. The wheels slip on the way east, so the odometry
frame drifts without bound.
"""

from array import array
from binascii import unhexlify
from struct import pack_into

from trundle import codes, stored
from trundle.board import NAP_US, BaseBoard
from trundle.buffers import copy
from trundle.codes import UNSET
from trundle.compat import micropython
from trundle.config import Config
from trundle.crc import crc16
from trundle.fixed import LARGEST, ONE_Q, cos_q, mul, muldiv, sin_q, wrap_add, wrap_angle, wrap_diff
from trundle.link import wire
from trundle.loop import Loop

# An arc, a short leg, a stop and a long way back, far from the origin.
LAP_X_M = (400, 460, 460, 459, 459, 400)
LAP_Y_M = (-490, -490, -480, -480, -470, -470)
STOP_AT = 4
COUNT_UM = 4
SLIP = 25  # one part in this
ODOMETRY_X_UM = 530_000_000  # 7 m before its wrap
HELD_NODES = 6
GYRO_BIAS_URAD = 5  # in each tick


class Wheel:
    def __init__(self, period_us):
        self.ticks_s = 1_000_000 // period_us
        self.count = LARGEST - 100_000
        self.target = self.speed = self.part = self.wraps = 0

    def roll(self):
        """One tick, with a lag of about as long. Returns the travel."""
        self.speed += (self.target - self.speed) * 2 // 3
        self.part += self.speed
        counts = self.part // self.ticks_s
        self.part -= counts * self.ticks_s
        before, self.count = self.count, wrap_add(self.count, counts)
        self.wraps += counts > 0 and self.count < before
        return counts * COUNT_UM


class Plant:
    """Also the board's motor port, and its gyro."""

    def __init__(self, config):
        self.track_um = config.track_um
        self.left, self.right = Wheel(config.period_us), Wheel(config.period_us)
        self.x_um, self.y_um, self.heading_urad = LAP_X_M[0] * 10**6, LAP_Y_M[0] * 10**6, 0
        self.angle_urad = 0
        self.speeds = array("i", [0, 0])
        self.flipped = bytearray(8)
        self.slips = True
        self.left_ppm = self.right_ppm = 0  # Each wheel is this much larger than its setting.
        self.noise = 0  # The largest error of a fix, in µm and in µrad.
        self.drawn = 1

    def error(self):
        self.drawn = self.drawn * 75 % 65_537
        return muldiv(self.drawn - 32_768, self.noise, 32_768)

    def roll(self):
        left_um, right_um = self.left.roll(), self.right.roll()
        left_um = muldiv(left_um, 1_000_000 + self.left_ppm, 1_000_000)
        right_um = muldiv(right_um, 1_000_000 + self.right_ppm, 1_000_000)
        turn_urad = muldiv(right_um - left_um, 1_000_000, self.track_um)
        course_urad = self.heading_urad + turn_urad // 2
        east_um = mul(left_um + right_um, cos_q(course_urad) // 2)
        self.x_um += east_um - (max(east_um, 0) // SLIP if self.slips else 0)
        self.y_um += mul(left_um + right_um, sin_q(course_urad) // 2)
        self.heading_urad = wrap_angle(self.heading_urad + turn_urad)
        self.angle_urad = wrap_add(self.angle_urad, turn_urad + GYRO_BIAS_URAD)

    def poll(self):
        return codes.GYRO_HEARD

    def any(self):
        return 18

    def readinto(self, buffer, size):
        pack_into(">HIIIH", buffer, 0, 0x5A01, self.left.count, self.right.count, 0, 24_000)
        pack_into(">H", buffer, 16, crc16(buffer, 0, 16, 0))
        return size

    def write(self, buffer, size):
        for index in range(8):
            self.flipped[index] = buffer[11 - index]
        wire.read_words(self.speeds, 2, self.flipped, 0)
        self.right.target, self.left.target = self.speeds[0], self.speeds[1]
        return size


class Host:
    """Also the board's host port. It acknowledges everything, unread."""

    def __init__(self):
        self.words = array("i", [0] * codes.COMMAND_WORDS)
        self.frame, self.out = bytearray(512), bytearray(1024)
        self.size = self.requests = 0

    def send(self, kind, offset, length=0):
        self.requests += kind != wire.ACK
        pack_into("<BHB", self.frame, 0, wire.VERSION << 4 | kind, offset, self.requests & 0xFF)
        size = wire.write_words(self.frame, 4, self.words, length)
        self.size = wire.encode(self.frame, size - (kind == wire.ACK), self.out)

    def any(self):
        return self.size

    def readinto(self, buffer, size):
        self.size = 0
        return copy(buffer, 0, self.out, 0, size)

    def write(self, buffer, size):
        return size


class Board(BaseBoard):
    frame_bytes = 512

    def __init__(self, host, robot):
        self.host, self.robot = host, robot
        self.clock_us = LARGEST - 5_000_000

    def open_host(self):
        return self.host

    def open_motor(self, baud):
        return self.robot

    def open_gyro(self, driver):
        return self.robot

    def writable(self, host):
        return True

    def longest_nap_us(self, host):
        return NAP_US

    def now_us(self):
        return self.clock_us


class Day:
    def __init__(self):
        self.config = config = Config(array("i", stored.load(Board.config_path).config.values()))
        self.host = Host()
        self.robot = robot = Plant(config)
        self.board = Board(self.host, robot)
        self.loop = loop = Loop(self.board)
        self.sent = self.passed = self.fixes = self.driven_m = self.driven_um = 0
        self.clock_wraps = self.odometry_wraps = self.odometry_lap = self.stream_wraps = 0
        self.pose_error_um = self.path_error_um = self.speed_step_um_s = self.turn_step_urad_s = 0
        self.host.send(wire.HELLO, 0)
        self.step()
        for command in (
            [codes.BEGIN, codes.MODE_DRIVE, ODOMETRY_X_UM, 0, 0, 0] + config.values(),  # noqa: RUF005
            [codes.SET_POSE, robot.x_um, robot.y_um, 0],
            [codes.ROUTE],
            [codes.RESUME],
        ):
            for index, word in enumerate(command):
                self.host.words[index] = word
            self.host.send(wire.COMMAND, loop.stream.sent, len(command))
            for _ in range(4):  # A new core is first given what the old one knew.
                self.step()

    def step(self):
        board = self.board
        before_us, board.clock_us = board.clock_us, wrap_add(board.clock_us, self.config.period_us)
        self.clock_wraps += board.clock_us < before_us
        self.robot.roll()
        self.loop.step()

    def speak(self, tick):
        words, robot, length = self.host.words, self.robot, 0
        if tick % 4 == 0:
            length = 6
            words[0], words[1] = codes.FIX, self.board.clock_us
            words[5] = UNSET if self.config.gyro_driver else ONE_Q  # the filter, or none
            words[2], words[3] = robot.x_um + robot.error(), robot.y_um + robot.error()
            words[4] = robot.heading_urad + robot.error()
        elif self.sent - self.passed < HELD_NODES:
            length = 10
            at = self.sent % len(LAP_X_M)
            words[0], words[1] = codes.NODE, self.sent
            words[2], words[3] = LAP_X_M[at] * 10**6, LAP_Y_M[at] * 10**6
            words[4] = codes.NODE_MORE | codes.NODE_STOP * (at == STOP_AT)
            words[5] = words[6] = words[7] = words[8] = words[9] = UNSET
            self.sent += 1
        self.host.send(wire.COMMAND if length else wire.ACK, self.loop.stream.sent, length)

    def tick(self, tick):
        core, robot, stream = self.loop.core, self.robot, self.loop.stream
        v_um_s, w_urad_s = core.v_um_s, core.w_urad_s
        odom_x_um, offset = core.odom_x_um, stream.sent
        self.speak(tick)
        self.step()
        if abs(odom_x_um) > 500_000_000:
            self.odometry_lap += (odom_x_um > 0) - (core.odom_x_um > 0)
            self.odometry_wraps = max(self.odometry_wraps, self.odometry_lap)
        self.stream_wraps += stream.sent < offset
        self.driven_um += muldiv(core.v_um_s, self.config.period_us, 1_000_000)
        self.driven_m += self.driven_um // 1_000_000
        self.driven_um %= 1_000_000
        off_um = abs(wrap_diff(core.x_um, robot.x_um)) + abs(core.y_um - robot.y_um)
        self.pose_error_um = max(self.pose_error_um, off_um)
        self.path_error_um = max(self.path_error_um, abs(core.path_error_um))
        self.speed_step_um_s = max(self.speed_step_um_s, abs(core.v_um_s - v_um_s))
        self.turn_step_urad_s = max(self.turn_step_urad_s, abs(core.w_urad_s - w_urad_s))
        data, at = core.outbox.data, 0
        while at < core.outbox.size:
            self.fixes += data[at] == codes.EVENT_FIX and data[at + 2] == codes.FIX_ACCEPTED
            if data[at] == codes.EVENT_PASSED:
                self.passed = data[at + 6] | data[at + 7] << 8 | data[at + 8] << 16
            at += 2 + 4 * data[at + 1]

    def last(self, ticks: int):
        for tick in range(ticks):
            self.tick(tick)


def run(arguments):
    config_hex, ticks = arguments
    with open(Board.config_path, "wb") as file:
        file.write(unhexlify(config_hex))
    day = Day()
    micropython.heap_lock()
    try:
        day.last(ticks)
    finally:
        while micropython.heap_unlock():  # wasm hangs if it ends with its heap locked
            pass
    return summary(day)


def summary(day):
    names = "passed fixes driven_m clock_wraps odometry_wraps stream_wraps pose_error_um"
    names += " path_error_um speed_step_um_s turn_step_urad_s"
    result = {name: getattr(day, name) for name in names.split()}
    result["counter_wraps"] = min(day.robot.left.wraps, day.robot.right.wraps)
    result["requests"] = day.host.requests
    result["faults"] = day.loop.core.faults
    result["lost_ticks"] = day.loop.telemetry.lost_ticks
    return result
