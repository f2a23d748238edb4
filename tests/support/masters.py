"""Test masters that keep to the rules of sending of two real fleet managers. They are imitations.

Both react only to states, as the real ones do. So a vehicle that never shows what they wait for
deadlocks them, and one that answers every repeat with a state floods the broker.
"""

import json
import math
import queue
import time
from bisect import bisect
from collections import deque
from itertools import count

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support.vda5050 import act, at, error_types, in_version, order, status, validate

_DEADLOCK_S = 60
_REFUSALS = {"validationError", "orderError", "orderUpdateError", "noRouteError"}


class Master:
    def __init__(self, port):
        self.state = None
        self.heard_s = []  # when each state came
        self.sent = 0
        self._states = queue.SimpleQueue()
        self._names = (f"order-{number}" for number in count())
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe("uagv/v2/acme/1/state")
        client.on_message = self._on_message
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", port)
        client.loop_start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def _on_message(self, _, __, message):
        self.heard_s.append(time.monotonic())
        self._states.put(json.loads(message.payload))

    @property
    def most_states_in_a_second(self):
        return max(
            bisect(self.heard_s, at_s + 1) - index for index, at_s in enumerate(self.heard_s)
        )

    @property
    def pose(self):
        return [self.state["agvPosition"][key] for key in ("x", "y", "theta")]

    def publish(self, message):
        self.sent += 1
        topic = "order" if "nodes" in message else "instantActions"
        self._client.publish(f"uagv/v2/acme/1/{topic}", json.dumps(in_version(message, "2.0.0")))

    def until(self, done):
        end_s = time.monotonic() + _DEADLOCK_S
        while not (self.state and done(self.state)):
            assert time.monotonic() < end_s, f"deadlock at {self.state}"
            self.state = self._states.get(timeout=_DEADLOCK_S)
            validate("state", self.state)
            self.on_state(self.state)

    def instant(self, kind):
        action = act(kind, "NONE")
        self.submit({"actions": [action]})
        self.until(lambda state: status(state, action) in ("FINISHED", "FAILED"))

    def has_ended(self, state, name):
        ended = all(
            each["actionStatus"] in ("FINISHED", "FAILED") for each in state["actionStates"]
        )
        return state["orderId"] == name and ended and not state["nodeStates"]


class OpenTcs(Master):
    """One message at a time, again at each state until the state shows it.

    While a refusal shows it sends nothing new, unless the order is withdrawn.
    """

    def __init__(self, port):
        self._waiting = deque()
        super().__init__(port)

    def submit(self, message):
        if _is_cancel(message):
            self._waiting.clear()
        self._waiting.append(message)
        if len(self._waiting) == 1:
            self._send_first(self.state)

    def on_state(self, state):
        if self._waiting and _shows(state, self._waiting[0]):
            self._waiting.popleft()
        if self._waiting:
            self._send_first(state)

    def _send_first(self, state):
        if _is_cancel(self._waiting[0]) or not _REFUSALS & set(error_types(state)):
            self.publish(self._waiting[0])

    def start(self, places, action=None):
        """It releases one edge at a time, and leaves the mapId empty."""
        self.name, self._update = next(self._names), 0
        self._way = [at(x, y, mapId="") for x, y in [self.pose[:2], *places]]
        if action:
            self._way[-1][1].append(act(action, "NONE"))
        self._release()

    def _release(self):
        edge = self._update
        self.submit(order(self._way, self.name, edge, edge, edge + 1, deviation=0.05))
        self._update += 1

    def finish(self):
        while self._update < len(self._way) - 1:
            self.until(
                lambda state: (
                    (state["orderId"], state["lastNodeSequenceId"]) == (self.name, 2 * self._update)
                )
            )
            self._release()
        self.until(lambda state: not self._waiting and self.has_ended(state, self.name))

    def give_up(self):
        """A refusal ends only with a withdrawal."""
        self.until(lambda state: _REFUSALS & set(error_types(state)))
        self.instant("cancelOrder")


class Isaac(Master):
    """Starts each order at the reported pose, and sends it again at each state with another."""

    def __init__(self, port):
        self._order = self._instant = None
        super().__init__(port)

    def submit(self, message):
        if "nodes" in message:
            self._order = message
        else:
            self._order, self._instant = None, message
        self.publish(message)

    def on_state(self, state):
        if self._instant and not _shows(state, self._instant):
            self.publish(self._instant)
        else:
            self._instant = None
        if self._order and state["orderId"] != self._order["orderId"]:
            self.publish(self._order)

    def start(self, places, action=None):
        """Every waypoint has a theta, which is not wrapped, and none has a deviation."""
        self.name = next(self._names)
        x, y, theta = self.pose
        way = [at(x, y, theta=theta, mapId=""), *(at(*each, theta=math.tau) for each in places)]
        if action:
            way[-1][1].append(act(action))
        self.submit(order(way, self.name, deviation=0))

    def finish(self):
        self.until(lambda state: self.has_ended(state, self.name))

    def give_up(self):
        """It takes no notice of a warning, so the mission times out."""
        end_s = time.monotonic() + 2
        self.until(lambda state: time.monotonic() > end_s)
        assert self.state["orderId"] != self.name
        self._order = None


def _is_cancel(message):
    return any(each["actionType"] == "cancelOrder" for each in message.get("actions", ()))


def _shows(state, message):
    if "nodes" in message:
        return all(state[key] == message[key] for key in ("orderId", "orderUpdateId"))
    shown = status(state, message["actions"][0])
    return shown in ("FINISHED", "FAILED") if _is_cancel(message) else shown is not None
