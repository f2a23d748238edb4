"""A VDA 5050 vehicle, with the messages that its master gets."""

import math
from contextlib import contextmanager

from compatibility.scenarios.robots import BRISK
from support.vda5050 import Rig, act, at, order


@contextmanager
def _vehicle(run):
    with Rig(*BRISK, check=False) as rig:
        yield rig
    for message in rig.sent["state"] + rig.sent["visualization"] + rig.sent["factsheet"]:
        run.see(message | {"timestamp": None})


def _instant(rig, kind, **parameters):
    action = act(kind, action_id=f"{kind} at {rig.robot.now():.2f}", **parameters)
    rig.send({"actions": [action]}, "instantActions")


def updated(run):
    backwards = {"orientation": math.pi, "orientationType": "TANGENTIAL"}
    corridor = {"corridor": {"leftWidth": 0.3, "rightWidth": 0.4}, "maxSpeed": 0.6}
    points = [(0, 0), (1, 0), (2, 0), at(2, 1, edge=corridor), at(3, 1, theta=0)]
    points += [at(2.5, 1, edge=backwards), at(2.5, 1.5, allowedDeviationXY=0), (3, 1.5)]
    with _vehicle(run) as rig:
        rig.send(order([(5, 5), (6, 5)], "far"))
        rig.send(order(points, released=2))
        rig.run(1)
        rig.send(order(points, update=1, first=2, released=4))
        rig.send(order(points, "other"))
        rig.finish()
        rig.run(0.5)
        rig.send(order(points, update=2, first=4))
        rig.finish()
        rig.run(0.5)


def interrupted(run):
    with _vehicle(run) as rig:
        rig.send(order([(0, 0), (1, 0), (3, 0), (3, 3)]))
        rig.run(1)
        _instant(rig, "startPause")
        rig.run(1)
        _instant(rig, "stopPause")
        rig.run(0.7)
        rig.robot.protective_stop()
        rig.run(0.6)
        _instant(rig, "releaseStop")
        rig.run(0.7)
        rig.robot.emergency_stop()
        rig.run(0.6)
        _instant(rig, "clearFaults")
        rig.run(0.3)
        _instant(rig, "stopPause")
        rig.run(1)
        _instant(rig, "cancelOrder")
        rig.run(1.5)
        _instant(rig, "initPosition", x=9, y=9, theta=0, mapId="hall", lastNodeId="")
        rig.run(0.2)
        rig.send(order([(9.1, 9.1), (10, 9)], "next"))
        rig.finish()


SCENARIOS = [updated, interrupted]
