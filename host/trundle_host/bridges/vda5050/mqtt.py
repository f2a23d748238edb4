"""The vehicle's link to its broker, on Eclipse Paho."""

import json
import queue
import socket
import ssl
import sys
import threading
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from trundle_host.bridges.vda5050.broker import Broker
from trundle_host.bridges.vda5050.factsheet import STEP_S
from trundle_host.bridges.vda5050.messages import MOST_BYTES
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.vehicle import Vehicle
from trundle_host.common import feedback
from trundle_host.common.closing import Closing
from trundle_host.common.json_type import Json
from trundle_host.errors import TrundleError, cause_of

_KEEP_ALIVE_S = 10  # a broker sends the last will after one and a half of these
_LONGEST_RETRY_S = 4
_WAITING_MESSAGES = 100
_PATIENCE_S = 2.0  # for room among them, and for the broker to take the farewell
_CONNECTED = "connected"


class Headers:
    """Numbers each topic's messages, and says who sent them."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._sent: Counter[str] = Counter()

    def add(self, topic: str, message: Json) -> Json:
        self._sent[topic] += 1
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if topic == "visualization" and self._profile.major >= 3:
            message = {"referenceStateHeaderId": max(self._sent["state"] - 1, 0)} | message
        return {
            "headerId": self._sent[topic] - 1,
            "timestamp": stamp,
            "version": self._profile.version,
            "manufacturer": self._profile.manufacturer,
            "serialNumber": self._profile.serial,
        } | message


class BrokerConnection(Closing):
    """Connects to `broker` as the vehicle of `profile`, and again whenever the link breaks."""

    def __init__(self, broker: Broker, profile: Profile) -> None:
        self._broker = broker
        self._profile = profile
        self._headers = Headers(profile)
        self._inbox: queue.Queue[tuple[str, bytes]] = queue.Queue(_WAITING_MESSAGES)
        self._refusal: str | None = None  # one that trying again will not change
        self._was_connected = False
        self._warned = False
        name = f"{profile.interface}-{profile.manufacturer}-{profile.serial}"
        client = self._client = Client(CallbackAPIVersion.VERSION2, name)
        if broker.user is not None:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        broken = "CONNECTIONBROKEN" if profile.major == 2 else "CONNECTION_BROKEN"
        will = self._encode("connection", {"connectionState": broken})
        client.will_set(profile.topic("connection"), will, qos=1, retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message

    def publish(self, topic: str, message: Json) -> None:
        """While the broker is away a message is dropped, since the next state says it all again."""
        if self._client.is_connected():
            payload = self._encode(topic, message)
            self._client.publish(self._profile.topic(topic), payload, retain=topic == "factsheet")

    def run(self, vehicle: Vehicle, until: threading.Event | None = None) -> None:
        """Serve `vehicle` until the event is set. Raises if the broker refuses the first try."""
        self._client.connect_async(self._broker.host, self._broker.port, _KEEP_ALIVE_S)
        self._client.loop_start()
        try:
            while not (until and until.is_set()):
                if self._refusal:
                    raise TrundleError(f"{self._broker}: {self._refusal}")
                try:
                    topic, payload = self._inbox.get(timeout=STEP_S)
                except queue.Empty:
                    vehicle.step()
                    continue
                if topic == _CONNECTED:
                    self._say("ONLINE")
                    vehicle.announce()
                    feedback.say(f"Online at {self._broker} as {self._profile.topic('#')}")
                else:
                    vehicle.receive(topic, payload)
        finally:
            vehicle.close()

    def close(self) -> None:
        self._warned = True
        if self._client.is_connected():
            with suppress(RuntimeError):  # the link broke just now, so the will speaks instead
                self._say("OFFLINE").wait_for_publish(_PATIENCE_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _say(self, connection_state: str) -> MQTTMessageInfo:
        payload = self._encode("connection", {"connectionState": connection_state})
        return self._client.publish(self._profile.topic("connection"), payload, qos=1, retain=True)

    def _encode(self, topic: str, message: Json) -> str:
        return json.dumps(self._headers.add(topic, message), separators=(",", ":"), default=str)

    # Paho calls the rest in its own thread.

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, __: Any) -> None:
        if reason.is_failure:
            self._on_error(
                f"the broker says: {str(reason).lower()}", reason != "Server unavailable"
            )
            return
        self._was_connected, self._warned = True, False
        if isinstance(link := client.socket(), socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        names = ["order", "instantActions", *(["zoneSet"] if self._profile.major >= 3 else [])]
        client.subscribe([(self._profile.topic(name), 0) for name in names])
        self._deliver(_CONNECTED, b"")

    def _on_connect_fail(self, client: Client, _: Any) -> None:
        error = sys.exception()
        if isinstance(error, ssl.SSLCertVerificationError):
            self._on_error(f"its certificate is not trusted: {error.verify_message}", True)
        else:
            self._on_error(cause_of(error) if isinstance(error, OSError) else "no answer")

    def _on_disconnect(self, *_: Any) -> None:
        self._on_error("the connection has ended")

    def _on_error(self, cause: str, lasting: bool = False) -> None:
        if lasting and not self._was_connected:
            self._refusal = cause
        elif not (self._warned or self._refusal):
            self._warned = True
            feedback.warn(f"{self._broker}: {cause}; trying again")

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        topic = message.topic.rpartition("/")[2]
        if message.retain:
            # It would come again with every connection, however long ago it was meant.
            feedback.warn(f"A message that the broker had retained on {topic} is ignored.")
        else:
            self._deliver(topic, bytes(message.payload[: MOST_BYTES + 1]))

    def _deliver(self, topic: str, payload: bytes) -> None:
        with suppress(queue.Full):
            self._inbox.put((topic, payload), timeout=_PATIENCE_S)
