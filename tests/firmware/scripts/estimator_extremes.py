"""Seeded counts, times, fixes and queries, from ordinary to absurd, with the heap locked."""

from array import array

from trundle.codes import GYRO_HEARD, GYRO_SATURATED, UNSET
from trundle.compat import micropython
from trundle.config import Config
from trundle.estimate.estimator import Estimator
from trundle.fixed import LARGEST, ONE_Q, clamp, wrap_add
from trundle.link import queries, query_codes
from trundle.outbox import Outbox
from trundle.poses.track import Track


class Dice:
    def __init__(self, seed):
        self.state = seed
        self.sum = 0

    def below(self, top):
        self.state = (self.state * 1021 + 221_591) % 1_048_573
        return self.state % top

    def any(self, bits=30):
        """A number of any size up to that many bits, of either sign."""
        size = (self.below(1 << 15) << 15 | self.below(1 << 15)) >> (30 - bits)
        if not self.below(8):
            size = LARGEST >> (30 - bits)
        elif self.below(2):
            size >>= self.below(bits)
        return size if self.below(2) else -size

    def note(self, word):
        self.sum = (self.sum * 31 + (word & 0x7FFF) + (word >> 15 & 0x7FFF)) % 16_777_213


class Board:
    def __init__(self, config, seed, reject_jumps):
        self.at_rest = False
        self.estimator = Estimator(config, 499_000_000, -499_000_000, 3_000_000, reject_jumps)
        self.estimator.tracks.append(Track("lift", 7, 400_000_000))
        self.dice = Dice(seed)
        self.outbox = Outbox()
        self.queries = queries.Queries()
        self.request = array("i", [0] * 16)
        self.reply = array("i", [0] * query_codes.MOST_WORDS)
        self.statuses = array("i", [0] * 12)
        self.fates = array("i", [0] * 6)

    def drive(self, ticks):
        dice, estimator = self.dice, self.estimator
        now_us, left, right = LARGEST - 50_000, 5, LARGEST - 5
        left_step = right_step = gyro_urad = 0
        for tick in range(ticks):
            wild = tick // 500 % 3 == 2
            if not dice.below(40):
                left_step = dice.any(29 if wild else 7)
                right_step = left_step if dice.below(2) else dice.any(29 if wild else 7)
            now_us = wrap_add(now_us, abs(dice.any(29)) if wild and not dice.below(9) else 10_000)
            left, right = wrap_add(left, left_step), wrap_add(right, right_step)
            estimator.preserve = tick // 300 % 7 == 6
            gyro_urad = wrap_add(gyro_urad, dice.any(29 if wild else 12))
            heard = GYRO_HEARD * (dice.below(9) > 0) | GYRO_SATURATED * (not dice.below(400))
            estimator.read_gyro(heard, gyro_urad, 10_000, not dice.below(2))
            if dice.below(50):
                estimator.update(now_us, left, right)
            else:
                estimator.wait(now_us)
            if not dice.below(4):
                self.fix(wrap_add(now_us, 20_000 - dice.below(100_000)), 28 if wild else 15)
            if not dice.below(700):
                estimator.set_pose(dice.any(28), dice.any(28), dice.any(24))
            for _ in range(dice.below(3)):
                self.outbox.size = 0
                estimator.work(self.outbox)
            self.ask(now_us)
            dice.note(estimator.estimate.sigma_um)
            dice.note(estimator.estimate.x_um)
            dice.note(estimator.estimate.y_um)
            dice.note(estimator.estimate.heading_urad)
            dice.note(estimator.estimate.blind_um)

    def fix(self, stamp_us, bits):
        dice, estimator, outbox = self.dice, self.estimator, self.outbox
        outbox.size = 0
        x_um = estimator.estimate.x_um + dice.any(bits) if dice.below(30) else dice.any()
        y_um = estimator.estimate.y_um + dice.any(bits)
        heading_urad = estimator.estimate.heading_urad + dice.any(min(bits, 24))
        weight_q = UNSET if dice.below(3) else ONE_Q >> dice.below(3)
        sigma_um = UNSET if dice.below(2) else abs(dice.any(23))
        sigma_urad = UNSET if dice.below(2) else abs(dice.any(21))
        heading_urad = heading_urad if dice.below(4) else UNSET
        source = 0 if dice.below(4) else dice.below(6)
        estimator.fix(
            stamp_us, x_um, y_um, heading_urad, weight_q, outbox, sigma_um, sigma_urad, source
        )
        dice.note(estimator.estimate.sigma_um)
        self.fates[outbox.data[2]] += 1
        for index in range(outbox.size):
            dice.note(outbox.data[index])

    def ask(self, now_us):
        dice, request = self.dice, self.request
        request[0] = code = dice.below(query_codes.OPEN + 1)
        for index in range(1, 11):
            request[index] = dice.any()
        if dice.below(8):
            first = 1 if code == query_codes.FRAMES else 2
            request[1] = dice.below(2) - 1
            for index in range(2):
                at = first + 2 * index
                request[at] = wrap_add(now_us, -abs(dice.any(29 if dice.below(2) else 21)))
                request[at + 1] = self.estimator.lap - (request[at] > now_us)
            if code == query_codes.PUSH:
                request[2], request[3] = now_us, self.estimator.lap
                for index in range(4, 7):
                    request[index] = clamp(dice.any(), -500_000_000, 500_000_000)
        size = self.queries.answer(self, request, queries._LENGTHS[code], self.reply)
        self.statuses[self.reply[0]] += 1
        for index in range(size):
            dice.note(self.reply[index])


def run(cases):
    results = []
    for values, seed, reject_jumps, ticks in cases:
        board = Board(Config(values), seed, reject_jumps)
        micropython.heap_lock()
        try:
            board.drive(ticks)
        finally:
            micropython.heap_unlock()
        results.append([board.dice.sum, list(board.fates), list(board.statuses)])
    return results
