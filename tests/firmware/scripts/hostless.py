"""A program that drives with no host, on a board whose wheels do exactly as they are told."""

import gc

from trundle import codes
from trundle.board import BaseBoard
from trundle.program import Node, Robot, Stopped


class Silent:
    def any(self):
        return 0

    def write(self, buffer, size):
        return size


class Wheels:
    status = warnings = battery_mv = top_counts_s = 0

    def __init__(self):
        self.left = self.right = self.left_sum = self.right_sum = 0
        self.moving = False
        self.heap = self.allocated = self.moving_ticks = 0

    def poll(self):
        return codes.MOTOR_HEARD | codes.COUNTS_VALID

    def send(self, left, right):
        self.left_sum += left
        self.right_sum += right
        self.left = self.left_sum // 100 & 0x3FFF_FFFF
        self.right = self.right_sum // 100 & 0x3FFF_FFFF
        if self.moving_ticks % 50 == 0:  # counting the heap is slow
            heap = gc.mem_alloc()
            if self.moving and (left or right):
                self.allocated += abs(heap - self.heap)
            self.heap = heap
        self.moving = left != 0 or right != 0
        self.moving_ticks = self.moving_ticks + 1 if self.moving else 0

    def stop(self):
        self.send(0, 0)


class Board(BaseBoard):
    config_path = "hostless.cfg"

    def __init__(self):
        self.clock_us = self.pins = 0

    def open_host(self):
        return Silent()

    def open_motor(self, baud):
        return Silent()

    def now_us(self):
        return self.clock_us

    def sleep_us(self, span_us):
        self.clock_us += span_us

    def stop_pins(self):
        return self.pins


def run(config):
    with open(Board.config_path, "w") as file:
        file.write(config)
    board = Board()
    with Robot(board) as robot:
        wheels = robot.loop.driver = Wheels()
        robot.set_pose(1, 0, 0)
        robot.drive([(1 + step / 10, 0) for step in range(12)] + [Node(2.1, 1, heading_deg=180)])
        board.pins = codes.EMERGENCY_PIN
        try:
            robot.drive([(0, 1)])
        except Stopped as stopped:
            return robot.pose, wheels.allocated, stopped.args
