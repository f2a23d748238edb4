"""The PIO program, instruction by instruction, on rp2040py's model. It needs no image."""

import random
import runpy
import sys
from unittest.mock import patch

import pytest

from trundle.fixed import LARGEST, wrap_diff

pytest.importorskip("rp2040py", reason="the emulator extra is not installed")

from support.pio import board_modules
from trundle.hardware.pio_counts import PioCounts
from trundle_host.sim.emulator.chip import OnDemandPio
from trundle_host.sim.emulator.wires import EncoderPins

LEFT, RIGHT = (2, 3), (4, 5)
PHASES = ((0, 0), (1, 0), (1, 1), (0, 1))


class Bench:
    def __init__(self, start=0):
        self.mcu, modules = board_modules()
        pio = OnDemandPio(self.mcu.pio[0])
        self.left, self.right = (EncoderPins(self.mcu, pio, pins) for pins in (LEFT, RIGHT))
        self.left.turn_to(start)
        with patch.dict(sys.modules, modules):
            self.module = runpy.run_module("trundle.hardware.pio_encoders")
        self.encoders = PioCounts(self.module["start"](0, LEFT), self.module["start"](1, RIGHT))
        self.clock(100)
        self.zero = self.read()

    def clock(self, cycles):
        for _ in range(cycles):
            self.mcu.pio[0].step()

    def read(self):
        self.encoders.read()
        self.clock(100)  # until the next tick, by when the FIFO has filled with stale words
        return self.encoders.left, self.encoders.right

    def moved(self):
        return tuple(map(wrap_diff, self.read(), self.zero))


@pytest.mark.parametrize("start", range(4))
def test_counts_every_edge_either_way_from_any_phase(start):
    bench = Bench(start)
    chance = random.Random(start)
    left = right = 0
    for _ in range(300):
        left += chance.randint(-5, 5)
        right += chance.randint(-9, 7)
        bench.left.turn_to(start + left)
        bench.right.turn_to(right)
        assert bench.moved() == (left, right)


def test_wraps_as_a_small_int():
    bench = Bench()
    bench.left.turn_to(-50)
    assert LARGEST - 50 <= bench.read()[0] <= LARGEST


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("cycles", "keeps_up"), [(12, True), (5, False)])
def test_takes_an_edge_every_twelve_cycles(step, cycles, keeps_up):
    bench = Bench()
    for count in range(0, 401 * step, step):
        for pin, level in zip(LEFT, PHASES[count % 4], strict=True):
            bench.mcu.gpio[pin].set_input_value(level)
        bench.clock(cycles)
    bench.clock(24)
    assert (bench.moved()[0] == 400 * step) == keeps_up


@pytest.mark.parametrize("start", range(4))
def test_a_chattering_edge_adds_nothing(start):
    bench = Bench(start)
    chance = random.Random(start)
    for flip in range(1, 501):
        for pin, level in zip(LEFT, PHASES[(start + flip % 2) % 4], strict=True):
            bench.mcu.gpio[pin].set_input_value(level)
        bench.clock(chance.randint(1, 15))
    bench.clock(24)
    assert bench.moved() == (0, 0)


def test_pins_must_be_neighbours():
    with pytest.raises(ValueError, match="pin after"):
        Bench().module["start"](0, (2, 9))
