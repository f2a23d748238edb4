"""Random orders from a master that releases late, repeats itself, pauses and cancels."""

import math
import random

import pytest
from shapely import LineString, Point

from support.vda5050 import Rig, act, at, error_types, order
from trundle_host.bridges.vda5050 import action

DEVIATIONS_M = (0, 0.05, 0.3)


@action()
def beep(context):
    """End at once."""


def random_way(rng, x, y):
    way, course = [at(x, y)], 0
    for _ in range(rng.randint(1, 5)):
        course += rng.choice([0, 0.01, math.pi / 2, math.pi, rng.uniform(-3, 3)])
        length_m = rng.choice([0, 0.01, 0.1, 0.6, 1.2])
        x, y = x + length_m * math.cos(course), y + length_m * math.sin(course)
        place = {"allowedDeviationXY": rng.choice(DEVIATIONS_M)}
        if rng.random() < 0.15:
            place["theta"] = rng.uniform(-3, 3)
        actions = [act("beep", rng.choice(["NONE", "SOFT", "HARD"]))] * (rng.random() < 0.2)
        edge = {"orientation": math.pi * (rng.random() < 0.2)}
        way.append(at(x, y, actions, edge, **place))
    return way


def drive(rig, rng, name):
    way = random_way(rng, *rig.pose[:2])
    places = [(place["x"], place["y"]) for place, *_ in way]
    base, last = rng.randrange(len(way)), len(way) - 1
    sent = [order(way, name, released=base)]
    assert rig.send(sent[0]) == []
    seen = len(rig.sent["state"])
    end_s = rig.robot.now() + 200
    while rig.state["nodeStates"]:
        assert rig.robot.now() < end_s, rig.state
        rig.step()
        released = LineString([places[0], *places[: base + 1]])
        assert released.distance(Point(rig.pose[:2])) < max(DEVIATIONS_M)
        assert rig.state["lastNodeSequenceId"] <= 2 * base or rig.state["nodeStates"][0]["released"]
        luck = rng.random()
        if luck < 0.015 and base < last:
            first, base = base, rng.randint(base, last)
            sent.append(order(way, name, len(sent), first, base))
            assert rig.send(sent[-1]) == []
        elif luck < 0.02:
            rig.send(rng.choice(sent))
        elif luck < (0.1 if rig.state["paused"] else 0.025):
            rig.instant("stopPause" if rig.state["paused"] else "startPause")
        elif luck > 0.999:
            cancel = rig.instant("cancelOrder")
            rig.until(lambda cancel=cancel: rig.status(cancel) == "FINISHED")
            return
        assert set(error_types(rig.state)) <= {"orderUpdateError"}, rig.state
    assert math.dist(rig.pose[:2], places[-1]) < 0.03
    visits = {}
    for state in rig.sent["state"][seen - 1 :]:
        if all(each["sequenceId"] for each in state["nodeStates"]):
            visits.setdefault(state["lastNodeSequenceId"] // 2, state["agvPosition"])
    assert list(visits) == list(range(len(way)))
    for (place, *_), pose in zip(way[1:], list(visits.values())[1:], strict=True):
        off_m = math.dist((place["x"], place["y"]), (pose["x"], pose["y"]))
        assert off_m <= max(place["allowedDeviationXY"], 0.03) + 0.02, (place, pose)
        off_rad = math.remainder(place.get("theta", pose["theta"]) - pose["theta"], math.tau)
        assert abs(off_rad) < 0.06, (place, pose)
    rig.instant("stopPause")
    rig.until(lambda: all(each["actionStatus"] == "FINISHED" for each in rig.state["actionStates"]))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 100))]
)
def test_every_order_ends_and_the_robot_keeps_to_the_base(seed):
    rng = random.Random(seed)
    with Rig(actions=[beep], check=False) as rig:
        for name in "abc":
            drive(rig, rng, name)
