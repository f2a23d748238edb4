"""A small fleet manager that keeps VDA 5050 vehicles busy, and counts its orders."""

import json
import queue
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from trundle_host.bridges.vda5050.broker import Broker
from trundle_host.bridges.vda5050.fleet import MANUFACTURER
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.client import Node
from trundle_host.common.json_type import Json
from trundle_host.errors import TrundleError

_ORDER_EDGES = 6
_RELEASED_AHEAD = 2
_DEVIATION_M = 0.25
_PATIENCE_S = 300.0  # for all the vehicles to start, and for the last orders to end

_Inbox = queue.SimpleQueue[tuple[float, bytes | bytearray]]  # each state, with when it came


@dataclass
class Tally:
    orders: int = 0
    finished: int = 0
    updates: int = 0
    states: int = 0
    missed_states: int = 0  # by the gaps in headerId
    errors: set[str] = field(default_factory=set)
    latencies_s: list[float] = field(default_factory=list)  # from an order until `driving`


@dataclass
class _Job:
    order_id: str
    way: Sequence[Node]
    sent_s: float | None  # until the vehicle has moved
    update_id: int = -1
    released: int = 0  # the index of the base's last node


class Dispatcher:
    """Sends each vehicle on random walks. It never sends a message twice, so a loss would show."""

    def __init__(
        self,
        onward: Mapping[str, Sequence[Node]],
        starts: Mapping[str, Node],
        map_id: str,
        version: str,
    ) -> None:
        """`onward` has the nodes that each node's edges lead to, and `starts` each vehicle's."""
        self.tally = Tally()
        self._onward = onward
        self._places = dict(starts)
        self._map_id = map_id
        self._version = version
        self._jobs: dict[str, _Job] = {}
        self._header_ids: dict[str, int] = {}
        self._random = {serial: random.Random(serial) for serial in starts}
        self._client = Client(CallbackAPIVersion.VERSION2)

    def run(self, broker: Broker, seconds: float) -> Tally:
        """Give orders for `seconds`, once every vehicle has reported, and let the last ones end."""
        client = self._client
        inbox: _Inbox = queue.SimpleQueue()
        client.on_message = lambda _, __, message: inbox.put((time.monotonic(), message.payload))
        client.connect(broker.host, broker.port)
        client.subscribe([(self._topic(serial, "state"), 0) for serial in self._places])
        client.loop_start()
        try:
            end_s = time.monotonic() + _PATIENCE_S
            while len(self._header_ids) < len(self._places):
                if time.monotonic() > end_s:
                    raise TrundleError("not every vehicle has come online")
                self._take(inbox)
            end_s = time.monotonic() + seconds
            while (now_s := time.monotonic()) < end_s + (_PATIENCE_S if self._jobs else 0):
                for serial in self._places.keys() - self._jobs.keys() if now_s < end_s else ():
                    self._start(serial)
                self._take(inbox)
        finally:
            client.disconnect()
            client.loop_stop()
        return self.tally

    def _topic(self, serial: str, name: str) -> str:
        return Profile(MANUFACTURER, serial, self._version).topic(name)

    def _take(self, inbox: _Inbox) -> None:
        with suppress(queue.Empty):
            heard_s, payload = inbox.get(timeout=0.1)
            self._on_state(json.loads(payload), heard_s)

    def _on_state(self, state: Json, heard_s: float) -> None:
        serial, header_id, tally = state["serialNumber"], state["headerId"], self.tally
        tally.states += 1
        tally.missed_states += header_id - self._header_ids.get(serial, header_id - 1) - 1
        tally.errors |= {f"{serial}: {each['errorDescription']}" for each in state["errors"]}
        self._header_ids[serial] = header_id
        job = self._jobs.get(serial)
        if job is None or state["orderId"] != job.order_id:
            return
        if state["driving"] and job.sent_s is not None:
            tally.latencies_s.append(heard_s - job.sent_s)
            job.sent_s = None
        last = state["lastNodeSequenceId"] // 2 if job.sent_s is None else 0
        if not state["nodeStates"] and last == len(job.way) - 1:
            tally.finished += 1
            self._places[serial] = self._jobs.pop(serial).way[-1]
        elif job.released < min(last + _RELEASED_AHEAD, len(job.way) - 1):
            tally.updates += 1
            self._release(serial, job, last + _RELEASED_AHEAD)

    def _start(self, serial: str) -> None:
        way = [self._places[serial]]
        while len(way) <= _ORDER_EDGES and (choices := self._onward[way[-1].id]):
            new = [node for node in choices if node not in way]
            way.append(self._random[serial].choice(new or choices))
        if len(way) > 1:
            self.tally.orders += 1
            job = self._jobs[serial] = _Job(f"order-{self.tally.orders}", way, time.monotonic())
            self._release(serial, job, _RELEASED_AHEAD)

    def _release(self, serial: str, job: _Job, upto: int) -> None:
        numbered = list(enumerate(job.way))[job.released :]
        job.update_id, job.released = job.update_id + 1, upto
        place = {"mapId": self._map_id, "allowedDeviationXY": _DEVIATION_M}
        nodes = [
            {"nodeId": node.id, "sequenceId": 2 * at, "released": at <= upto, "actions": []}
            | {"nodePosition": {"x": node.x, "y": node.y} | place}
            for at, node in numbered
        ]
        edges = [
            {"edgeId": f"{a.id}-{b.id}", "sequenceId": 2 * at - 1, "released": at <= upto}
            | {"startNodeId": a.id, "endNodeId": b.id, "actions": []}
            for (_, a), (at, b) in pairwise(numbered)
        ]
        order = {"orderId": job.order_id, "orderUpdateId": job.update_id}
        payload = json.dumps(order | {"nodes": nodes, "edges": edges})
        self._client.publish(self._topic(serial, "order"), payload)
