"""A working shift: route after route on one core, each changed at random while it is driven."""

import math
import random

import pytest

from support import judge
from support.rig import Rig
from trundle import codes
from trundle_host.model.route import Edge, Node

pytestmark = pytest.mark.compiled_tick


def onward(choose, start, count):
    nodes, x, y = [], start.x, start.y
    for _ in range(count):
        course = choose.choice([0, math.pi / 2, choose.uniform(-math.pi, math.pi)])
        length = choose.choice([0, 0.05, 0.3, 0.7, 1.5])
        x, y = round(x + length * math.cos(course), 6), round(y + length * math.sin(course), 6)
        heading = choose.choice([None] * 7 + [45])
        fallback = choose.choice([None, "chord", "stop"])
        edge = Edge(reverse=choose.random() < 0.15)
        nodes.append(Node(x, y, fallback=fallback, heading_deg=heading, edge=edge))
    return nodes


def meddle(rig, choose):
    deed = choose.choice(["extend", "replace", "replace", "pause", "limit"])
    if deed == "extend":
        rig.extend(onward(choose, rig.nodes[-1], choose.randint(1, 3)))
    elif deed == "replace" and not rig.queue:
        after = choose.randrange(max(rig.passed, 0), len(rig.nodes))
        refusal = rig.send(codes.REPLACE, after)
        assert refusal in (codes.ACCEPTED, codes.REFUSED_TOO_LATE)
        if refusal == codes.ACCEPTED:
            del rig.nodes[after + 1 :]
            rig.extend(onward(choose, rig.nodes[-1], choose.randint(0, 3)))
    elif deed == "pause":
        rig.send(codes.PAUSE)
        rig.wait(choose.uniform(0, 1)).send(codes.RESUME)
    elif deed == "limit":
        rig.send(codes.LIMIT_SPEED, choose.choice([300_000, codes.UNSET]))


def work_a_shift(seed):
    choose = random.Random(seed)
    rig = Rig(f"loop.queue_nodes={choose.choice([4, 8, 32])}")
    for _ in range(3):
        here = Node(rig.core.x_um / 1e6, rig.core.y_um / 1e6)
        rig.follow([here, *onward(choose, here, choose.randint(1, 4))]).wait(0.02)
        for _ in range(choose.randint(1, 5)):
            meddle(rig.wait(choose.choice([0.01, 0.1, choose.uniform(0, 2)])), choose)
        rig.wait(0.01).finish()
        assert rig.passed == len(rig.nodes) - 1
        assert judge.goal_error(rig)[0] <= 0.003
    judge.assert_within_limits(rig)
    assert judge.path_error_m(rig) <= 0.01


@pytest.mark.parametrize("seed", range(12))
def test_a_shift(seed):
    work_a_shift(seed)


@pytest.mark.soak
def test_many_shifts():
    for seed in range(12, 500):
        work_a_shift(seed)
