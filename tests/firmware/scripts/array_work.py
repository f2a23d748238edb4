"""A figure of eight across the wraps of the clock and of the frame, and the array work on it."""

import math
from array import array

from trundle.config import Config
from trundle.estimate.estimator import Estimator
from trundle.fixed import LARGEST, ONE_Q
from trundle.link import queries, query_codes
from trundle.outbox import Outbox

START_US = LARGEST + 1 - 38_000_000


class Board:
    """Its robot goes 1% further than odometry says, and turns 2% further and 5 mrad a metre."""

    def __init__(self, values):
        self.at_rest = False
        self.estimator = estimator = Estimator(Config(values), 535_000_000, 0, 0)
        estimator.set_pose(0, 0, 0)
        outbox = Outbox()
        left = right = 0
        x_m = y_m = heading_rad = 0.0
        for tick in range(4000):
            bend = (0, 20, 0, -20)[tick // 500 % 4]
            if tick:
                left, right = left + 80 - bend, right + 80 + bend
                step_m = 80 * math.pi * 0.1 / 4096
                turn_rad = 1.02 * 2 * bend * math.pi * 0.1 / 4096 / 0.3 + 0.005 * step_m
                x_m += 1.01 * step_m * math.cos(heading_rad + turn_rad / 2)
                y_m += 1.01 * step_m * math.sin(heading_rad + turn_rad / 2)
                heading_rad += turn_rad
            now_us = (START_US + 10_000 * tick) & LARGEST
            estimator.update(now_us, left, right)
            if tick % 20 == 0:
                outbox.size = 0
                pose = round(x_m * 1e6), round(y_m * 1e6), round(heading_rad * 1e6)
                estimator.fix(now_us, pose[0], pose[1], pose[2], ONE_Q, outbox)

    def query(self, words):
        reply = array("i", [0] * query_codes.MOST_WORDS)
        size = queries.Queries().answer(self, array("i", words), len(words), reply, True)
        return list(reply[:size])


def run(arguments):
    board = Board(arguments["config"])
    return [board.query(words) for words in arguments["requests"]]
