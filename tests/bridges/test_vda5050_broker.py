"""`trundle vda5050` and `trundle fleet` as processes, against a real Mosquitto on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support.peers import PATIENCE_S, require_peer, trundle_process, wait_until
from support.scripts import require
from support.vda5050 import act, at, error_types, in_version, order, validate
from trundle_host.bridges.vda5050.broker import PASSWORD, USER
from trundle_host.bridges.vda5050.fleet import find_mosquitto, local_broker
from trundle_host.client import connect
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings.sources import EXAMPLES

NAMES = ("--manufacturer", "acme", "--serial", "1")
# A busy machine must not look like a board in trouble.
PATIENT = [f"--set=safety.{name}_s=2" for name in ("host_timeout", "motor_timeout", "overrun")]


@pytest.fixture
def mosquitto():
    require_peer(find_mosquitto(), "Mosquitto is not installed")


@pytest.fixture
def broker(mosquitto):
    with local_broker() as (broker, _):
        yield broker


class Listener:
    """Keeps what the vehicles send, and can send to acme/1."""

    def __init__(self, port, prefix="uagv/v2"):
        self.heard = []
        self.prefix = prefix
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _, __, message: self.heard.append(message)
        self.client.connect("127.0.0.1", port)
        topics = ("state", "visualization", "factsheet", "connection")
        self.client.subscribe([(f"{prefix}/+/+/{topic}", 1) for topic in topics])
        self.client.loop_start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
        for message in self.heard:
            validate(message.topic.rpartition("/")[2], json.loads(message.payload))

    def on(self, topic):
        return [json.loads(each.payload) for each in self.heard[:] if each.topic.endswith(topic)]

    def state(self, holds=lambda state: True):
        return wait_until(lambda: next(filter(holds, self.on("state")[::-1]), None))

    def connections(self, count):
        wait_until(lambda: len(self.on("connection")) >= count)
        return [each["connectionState"] for each in self.on("connection")]

    def send(self, message, topic="order", **options):
        payload = message if isinstance(message, bytes) else json.dumps(message)
        topic = f"{self.prefix}/acme/1/{topic}"
        self.client.publish(topic, payload, **options).wait_for_publish(PATIENCE_S)


def vehicle(broker, *more, on="cpython", **options):
    arguments = "vda5050", "--on", on, "--broker", broker, *NAMES, *more
    return trundle_process(*arguments, stdout=PIPE, stderr=PIPE, **options)


def test_an_independent_master_drives_orders_to_their_ends(broker, tmp_path, cli):
    modules = Path(sys.prefix, "vda5050/node_modules")
    require_peer(shutil.which("node") and modules.is_dir(), "vda-5050-lib is not installed")
    way = [(0, 0), (0.8, 0), at(0.8, 0.6, [act("pick", loadId="box")]), (0.8, 0.8)]
    orders = {
        "first": order(way, "first", released=1),
        "update": order(way, "first", update=1, first=1),
        "distant": order([(5, 5), (6, 5)], "distant"),
        "long": order([(0.8, 0.8), (0.8, 100)], "long"),
    }
    master = ["node", Path(__file__).parent / "peers/master.js", str(broker), json.dumps(orders)]
    log = tmp_path / "run.mcap"
    with Listener(broker.port) as listener:
        with vehicle(broker, "--actions", EXAMPLES / "actions.py", "-o", log) as process:
            environment = os.environ | {"NODE_PATH": str(modules)}
            ran = subprocess.run(
                master, env=environment, capture_output=True, text=True, timeout=PATIENCE_S
            )
        assert listener.connections(2) == ["ONLINE", "OFFLINE"] and process.returncode == 0
    assert (ran.returncode, ran.stderr) == (0, ""), "it also says there what fails its schemas"
    seen = ran.stdout.splitlines()
    passed = [line for line in seen if line.startswith(("node", "edge"))]
    assert [line.split()[1] for line in passed] == ["n0", "e1", "n1", "e2", "n2", "e3", "n3", "n0"]
    picks = [line for line in seen if line.startswith("pick")]
    assert picks == ["pick WAITING", "pick RUNNING false", "pick FINISHED"]
    assert seen.index("pick FINISHED") < seen.index("node n3")
    assert seen[-6:-3] == ["node n3", "first done", "distant orderError"]
    ends = ["startPause FINISHED", "stopPause FINISHED", "long cancelled", "cancelOrder FINISHED"]
    assert set(ends) <= set(seen)
    assert listener.on("state")[-1]["loads"][0]["loadId"] == "box"
    assert cli("replay", log, "--on", "cpython").code == 0


def test_without_its_broker_the_robot_finishes_the_base_and_later_goes_on(mosquitto):
    way = [(0, 0), (0.5, 0), (0.8, 0)]
    with local_broker() as (broker, server), vehicle(broker, "--protocol", "2.1.0") as process:
        with Listener(broker.port) as listener:
            listener.state()
            listener.send(order(way, released=1))
            listener.state(lambda state: state["driving"])
            server.kill()
        server.wait()
        assert any("trying again" in line for line in process.stderr)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2.5)  # the time that the base takes
        with local_broker(broker.port), Listener(broker.port) as listener:
            state = listener.state(lambda state: not state["driving"])
            assert (state["lastNodeId"], state["errors"]) == ("n1", [])
            assert state["agvPosition"]["x"] == pytest.approx(0.5, abs=0.005)
            listener.send(order(way, update=1, first=1))
            listener.state(lambda state: state["lastNodeId"] == "n2")
            process.kill()
            assert listener.connections(2)[-2:] == ["ONLINE", "CONNECTIONBROKEN"]
            assert listener.on("factsheet")[0]["version"] == "2.1.0"


def test_version_3_has_its_own_topics_and_will(broker):
    with (
        Listener(broker.port, "vda5050/v3") as listener,
        vehicle(broker, "--protocol", "3.0.0") as process,
    ):
        listener.state()
        listener.send({"zoneSet": {}}, "zoneSet")
        assert error_types(listener.state(lambda state: state["errors"])) == [
            "UNSUPPORTED_PARAMETER"
        ]
        listener.send(in_version(order([(0, 0), (0.1, 0)]), "3.0.0"))
        listener.state(lambda state: state["lastNodeId"] == "n1")
        process.kill()
        assert listener.connections(2) == ["ONLINE", "CONNECTION_BROKEN"]


def test_it_takes_its_pose_from_fixes_and_its_clearances_from_a_map(broker, tmp_path):
    fixes = tmp_path / "fixes.tum"
    fixes.touch()
    options = "--map", EXAMPLES / "map.yaml", "--fixes", fixes
    with Listener(broker.port) as listener, vehicle(broker, *options) as process:
        assert process.stdout.readline().startswith("Waiting for a first fix")
        fixes.write_text(f"{time.time()} 0.1 0 0 0 0 0 1\n")
        assert listener.state()["agvPosition"]["x"] == 0.1
        listener.send(order([(0.1, 0), (0.1, -100)], "through the wall"))
        (error,) = listener.state(lambda state: state["errors"])["errors"]
        assert error["errorType"] == "orderError" and "map" in error["errorDescription"]
        listener.send(order([(0.1, 0), (0.3, 0)]))
        assert listener.state(lambda state: state["lastNodeId"] == "n1")["errors"] == []


def test_on_a_serial_port_it_drives_and_reports_a_board_that_is_gone(broker):
    require("unix")
    with (
        VirtualBoard() as board,
        Listener(broker.port) as listener,
        vehicle(broker, "--start", "0,0,0", *PATIENT, on=board.port),
    ):
        listener.state()
        listener.send(order([(0, 0), (0.2, 0)]))
        assert listener.state(lambda state: state["lastNodeId"] == "n1")["errors"] == []
        assert board.controller.robot.pose[0] == pytest.approx(0.2, abs=0.01)
        board.close()
        listener.state(lambda state: error_types(state) == ["robotUnreachable"])
        listener.send(order([(0.2, 0), (1, 0)], "next"))
        assert listener.state(lambda state: "orderError" in error_types(state))["orderId"] == "o"


def test_behind_the_service_another_programs_stop_holds(broker, tmp_path):
    serve = "serve", "--on", "cpython", "--logs", tmp_path
    with trundle_process(*serve, stdout=PIPE) as service, Listener(broker.port) as listener:
        address = service.stdout.readline().strip()
        with (
            vehicle(broker, "--start", "0,0,0", *PATIENT, on=address),
            connect(address, take_over=False) as guard,
        ):
            listener.state()
            guard.protective_stop()
            listener.send(order([(0, 0), (0.2, 0)]))
            state = listener.state(lambda state: state["orderId"])
            assert error_types(state) == ["protectiveStop"]
            guard.sleep(0.5)
            assert guard.state.pose.x_m == 0
            guard.resume()
            assert listener.state(lambda state: state["lastNodeId"] == "n1")["errors"] == []


def test_a_retained_or_a_huge_order_moves_nothing(broker):
    with Listener(broker.port) as listener:
        listener.send(order([(0, 0), (1, 0)]), retain=True, qos=1)
        with vehicle(broker):
            listener.state()
            listener.send(json.dumps(order([(0, 0), (1, 0)])).encode() + b" " * 20_000_000)
            state = listener.state(lambda state: state["errors"])
    assert (error_types(state), state["orderId"]) == (["validationError"], "")


@contextmanager
def tls_broker(folder):
    """It has a certificate for 127.0.0.1 alone, and one user."""
    require_peer(shutil.which("openssl"), "openssl is not installed")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    make += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    for command in make, "mosquitto_passwd -c -b users robot s3cret":
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    files = {"certfile": "ca.pem", "keyfile": "key.pem", "password_file": "users"}
    lines = [
        f"user {getpass.getuser()}",
        *(f"{key} {folder / name}" for key, name in files.items()),
    ]
    with local_broker(config="\n".join(lines)) as (broker, _):
        yield broker.port


def test_tls_is_verified_and_the_password_is_never_shown(mosquitto, tmp_path, cli, monkeypatch):
    def refusal(host, *more):
        url = f"mqtts://{host}:{port}"
        return cli("vda5050", "--on", "cpython", "--broker", url, *NAMES, *more).refusal()

    trust, log = ("--ca", tmp_path / "ca.pem"), tmp_path / "run.mcap"
    monkeypatch.setenv(USER, "robot")
    with tls_broker(tmp_path) as port:
        monkeypatch.setenv(PASSWORD, "s3cret?")
        wrong = refusal("127.0.0.1", *trust)
        assert "not authorized" in wrong
        monkeypatch.setenv(PASSWORD, "s3cret")
        assert "not trusted: self-signed" in refusal("127.0.0.1")
        assert "not trusted: Hostname mismatch" in refusal("localhost", *trust)
        with vehicle(f"mqtts://127.0.0.1:{port}", *trust, "-o", log) as process:
            said = process.stdout.readline()
            assert said.startswith("Online at mqtts://")
            process.terminate()
            said += "".join(process.communicate(timeout=PATIENCE_S))
    assert "s3cret" not in wrong + said + log.read_bytes().decode("latin-1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--broker", "mqtt://robot:s3cret@127.0.0.1:1"], "must not hold a login"),
        (["--broker", "127.0.0.1:1"], "mqtt://HOST:PORT"),
        (["--broker", "mqtt://127.0.0.1:99999"], "mqtt://HOST:PORT"),
        (["--ca", "ca.pem"], "certificates are for TLS"),
        (["--protocol", "1.1.0"], "2.0.0, 2.1.0 or 3.0.0"),
        (["--serial", "a/#"], "may hold only"),
        (["--manufacturer", "a+"], "part of a topic"),
        (["--battery", "28,20"], "full voltage"),
        (["--actions", "nowhere.py"], "no such file"),
    ],
)
def test_a_bad_option_gets_one_line(cli, arguments, cause):
    options = {"--broker": "mqtt://127.0.0.1:1", "--manufacturer": "acme", "--serial": "1"}
    options |= [arguments]
    line = cli("vda5050", *(f"{name}={value}" for name, value in options.items())).refusal()
    assert cause in line and "s3cret" not in line


def test_the_example_fleet_stands_on_its_graph_and_leaves_nothing_behind(mosquitto):
    with trundle_process("fleet", "--vehicles", 2, "--port", 0, stdout=PIPE) as process:
        port = int(process.stdout.readline().rpartition(":")[2])
        with Listener(port) as listener:
            places = [
                listener.state(lambda state, s=serial: state["serialNumber"] == s)["agvPosition"]
                for serial in ("agv1", "agv2")
            ]
            process.terminate()
            assert listener.connections(4) == ["ONLINE", "ONLINE", "OFFLINE", "OFFLINE"]
        assert process.wait(PATIENCE_S) == 0
    assert [(each["x"], each["y"], each["mapId"]) for each in places] == [
        (0, 0, "map"),
        (0, 5, "map"),
    ]
    socket.create_server(("127.0.0.1", port)).close()


def test_the_fleet_does_not_join_a_broker_that_is_not_its_own(broker, cli):
    assert "choose another with --port" in cli("fleet", "--port", broker.port).refusal()


def test_the_benchmark_finishes_its_orders(mosquitto, tmp_path, cli):
    points = [
        {"properties": {"id": name}, "geometry": {"type": "Point", "coordinates": [name / 4, 0]}}
        for name in range(4)
    ]
    edges = [
        {"properties": {"startid": name, "endid": name + 1}, "geometry": {"type": "LineString"}}
        for name in range(3)
    ]
    (tmp_path / "line.geojson").write_text(json.dumps({"features": points + edges}))
    result = cli("fleet", tmp_path / "line.geojson", "--vehicles", 1, "--port", 0, "--benchmark", 1)
    words = " ".join(result.out.split())
    assert result.code == 0 and "orders 1 sent, 0 lost updates 1" in words
    assert "order to motion median" in words
