"""VDA 5050 messages as a master writes them, the standard's schemas, and a vehicle in lock step."""

import json
import math
import os
import re
from functools import cache
from itertools import count, pairwise
from pathlib import Path

from jsonschema import Draft202012Validator

from trundle_host.bridges.vda5050 import Profile, Vehicle
from trundle_host.bridges.vda5050.factsheet import STEP_S
from trundle_host.bridges.vda5050.mqtt import Headers
from trundle_host.client import Pose, connect
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings

_numbers = count()


@cache
def schema(version, topic):
    """None without the public data. Version 2.0 has no schema of its factsheet."""
    if not (folder := os.environ.get("TRUNDLE_DATA")):
        return None
    if (version, topic) == ("2.0.0", "factsheet"):
        version = "2.1.0"
    path = Path(folder, "vda5050", version, f"{topic}.schema")
    return Draft202012Validator(json.loads(path.read_text("utf-8")))


def validate(topic, message):
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z", message["timestamp"])
    if validator := schema(message["version"], topic):
        validator.validate(message)


def act(kind, blocking="HARD", action_id=None, **parameters):
    return {
        "actionType": kind,
        "actionId": action_id or f"{kind}-{next(_numbers)}",
        "blockingType": blocking,
        "actionParameters": [{"key": key, "value": value} for key, value in parameters.items()],
    }


def at(x, y, actions=(), edge=None, **position):
    """A node, with the fields of the edge that arrives at it."""
    return {"x": x, "y": y} | position, list(actions), edge or {}


def order(points, order_id="o", update=0, first=0, released=math.inf, deviation=0.3):
    """The nodes n0, n1… from `first` on, released up to the index `released`."""
    points = [at(*each) if len(each) == 2 else each for each in points]
    nodes = [
        {
            "nodeId": f"n{index}",
            "sequenceId": 2 * index,
            "released": index <= released,
            "nodePosition": {"mapId": "hall", "allowedDeviationXY": deviation} | position,
            "actions": actions,
        }
        for index, (position, actions, _) in enumerate(points)
    ]
    edges = [
        {
            "edgeId": f"e{index}",
            "sequenceId": 2 * index - 1,
            "released": end["released"],
            "startNodeId": start["nodeId"],
            "endNodeId": end["nodeId"],
            "actions": [],
        }
        | points[index][2]
        for index, (start, end) in enumerate(pairwise(nodes), 1)
    ]
    ids = {"orderId": order_id, "orderUpdateId": update}
    return ids | {"nodes": nodes[first:], "edges": edges[first:]}


def in_version(message, version):
    """An order of `order` with its header, and in version 3 with that version's words."""
    header = {"headerId": next(_numbers), "timestamp": "2026-01-01T00:00:00.00Z"}
    message = header | {"version": version, "manufacturer": "acme", "serialNumber": "1"} | message
    message = json.loads(json.dumps(message))
    if version.startswith("3"):
        for node in message.get("nodes", ()):
            radius_m = node["nodePosition"]["allowedDeviationXY"]
            node["nodePosition"]["allowedDeviationXY"] = {
                "a": 3 * radius_m,
                "b": radius_m,
                "theta": 0,
            }
        for edge in message.get("edges", ()):
            del edge["startNodeId"], edge["endNodeId"]
            if "maxSpeed" in edge:
                edge["maximumSpeed"] = edge.pop("maxSpeed")
    return message


def error_types(state):
    return [each["errorType"] for each in state["errors"]]


def status(state, action):
    listed = state["actionStates"] + state.get("instantActionStates", [])
    found = {each["actionId"]: each["actionStatus"] for each in listed}
    return found.get(action["actionId"])


class Rig:
    """A vehicle on a simulated robot. All that it sends is checked against the schemas."""

    def __init__(self, *overrides, start=(0, 0, 0), log=None, check=True, **profile):
        self.settings = load_settings(None, overrides)
        board = InProcess(self.settings, Pose(*start or (0, 0, 0)))
        if start is None:
            board.reset()
        self.robot = connect(board, self.settings, start=start and Pose(*start), log=log)
        self.profile = Profile("acme", "1", **profile)
        self.sent = {"state": [], "visualization": [], "factsheet": []}
        self.trace = []  # the robot's state at each step
        self._check = check
        self._headers = Headers(self.profile)
        self.vehicle = Vehicle(self.robot, self.settings, self.profile, self._publish)
        self.vehicle.announce()
        self.vehicle.step()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.vehicle.close()
        self.robot.close()

    def _publish(self, topic, message):
        message = json.loads(json.dumps(self._headers.add(topic, message), allow_nan=False))
        if self._check:
            validate(topic, message)
        self.sent[topic].append(message)

    @property
    def state(self):
        return self.sent["state"][-1]

    @property
    def pose(self):
        return self.robot.state.pose

    @property
    def traversed(self):
        """Each lastNodeId in turn, with the first state that had it."""
        firsts = {}
        for state in self.sent["state"]:
            firsts.setdefault(state["lastNodeId"], state)
        return {name: state for name, state in firsts.items() if name}

    def send(self, message, topic="order"):
        """Returns the types of the errors in the answer."""
        payload = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.vehicle.receive(topic, payload)
        return error_types(self.state)

    def instant(self, kind, blocking="HARD", **parameters):
        action = act(kind, blocking, **parameters)
        self.send({"actions": [action]}, "instantActions")
        return action

    def status(self, action):
        return status(self.state, action)

    def step(self, seconds=STEP_S):
        self.robot.sleep(seconds)
        self.vehicle.step()
        self.trace.append(self.robot.state)

    def run(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.step()

    def until(self, done, most_s=120):
        end_s = self.robot.now() + most_s
        while not done():
            assert self.robot.now() < end_s, self.state
            self.step()

    def finish(self):
        """Until the base has been driven. Returns the time that has taken."""
        since_s = self.robot.now()
        self.until(lambda: not any(each["released"] for each in self.state["nodeStates"]))
        return self.robot.now() - since_s

    def stands_still(self, seconds=0.5):
        before = self.robot.state.counts
        self.run(seconds)
        return math.dist(self.robot.state.counts, before) <= 2 and not self.state["driving"]
