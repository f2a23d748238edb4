"""The console's server: who gets in, what it writes, and its words for the robot."""

import http.client
import json
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
import trustme
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect as open_socket

from benchmarks.service_runs import PATIENT
from support.console import EXAMPLES, console_of
from support.served import serving, until
from trundle_host.client import Edge, Node, Pose, connect
from trundle_host.client.remote.address import Address
from trundle_host.console.access import Access
from trundle_host.errors import TrundleError
from trundle_host.layouts import problems, read_layout
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings import Settings, load_settings
from trundle_host.ui.situation import situation_of


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("logs"), nap_s=0.02) as served:
        yield served


@pytest.fixture
def console(served, tmp_path):
    shutil.copy(EXAMPLES / "site.geojson", tmp_path / "site.json")
    with console_of(served.address, tmp_path / "site.json") as console:
        yield console


@contextmanager
def calling(console, secret=None, tls=None):
    scheme, address = "s" * bool(tls), f"127.0.0.1:{console.port}"
    url, origin = f"ws{scheme}://{address}/rpc", f"http{scheme}://{address}"
    with open_socket(url, origin=origin, ssl=tls, proxy=None, max_queue=None) as link:

        def call(method, **params):
            link.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            return next(filter(lambda message: "id" in message, map(json.loads, link)), None)

        call.hello = call("hello", version=2, secret=secret or console.access.secret)
        call.link = link
        yield call


def get(console, path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", console.port)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_the_page_holds_nothing_of_the_site_and_is_all_that_is_served(console):
    status, page, headers = get(console)
    assert status == 200 and headers["X-Frame-Options"] == "DENY"
    assert console.access.secret not in page and "packing" not in page
    assert get(console, "/site.json")[0] == 404
    assert get(console, Host=f"localhost:{console.port}")[0] == 200
    assert get(console, Host=f"elsewhere.invalid:{console.port}")[0] == 403


@pytest.mark.parametrize("origin", [None, "null", "http://elsewhere.invalid", "http://127.0.0.1"])
def test_only_its_own_page_may_connect(console, origin):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(f"ws://127.0.0.1:{console.port}/rpc", origin=origin, proxy=None).__enter__()


def test_the_secret_is_needed_and_new_and_the_ticket_works_once(console):
    assert Access().secret != console.access.secret
    with calling(console, "wröng") as call:
        assert call.hello["error"]["message"] == "the secret is wrong"
        with pytest.raises(ConnectionClosed):
            call.link.recv()
    ticket = console.access.ticket
    with calling(console, ticket) as call:
        assert call.hello["result"]["secret"] == console.access.secret
    with calling(console, ticket) as call:
        assert "error" in call.hello


def test_another_address_needs_tls():
    for host, cause in [("robot.invalid", "add --cert"), ("0.0.0.0", "give the name")]:
        with pytest.raises(TrundleError, match=cause):
            Access(host)


def test_it_serves_with_a_certificate(served, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    pem = tmp_path / "both.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with console_of(served.address, access=Access(certificate=pem)) as console:
        assert console.url.startswith("https://127.0.0.1:")
        with calling(console, tls=trust) as call:
            assert call("console.site")["result"]["robot"] == "test robot"


def test_bad_messages_get_errors_and_the_page_stays_connected(console):
    with calling(console) as call:
        assert call("console._present_settings")["error"]["code"] == -32601
        assert call("console.way", to="dock")["error"]["code"] == -32602
        assert "nodes.A" in call("console.survey", layout={"nodes": {"A": {}}})["error"]["message"]
        assert call("console.view")["result"]["situation"]["doing"] == "Idle, with no route"


def test_it_saves_only_its_file_in_that_files_format_and_never_over_a_newer_one(console, tmp_path):
    path = tmp_path / "site.json"
    with calling(console) as call:
        read = call("console.read_layout")["result"]
        params = {key: read[key] for key in ("layout", "sealed", "revision")}
        params["layout"]["nodes"]["A"]["x"] = 3.0
        assert "error" in call("console.save_layout", **params, path=str(tmp_path / "other.lif"))
        assert call("console.save_layout", **params)["result"]["warnings"] == []
        assert json.loads(path.read_text())["type"] == "FeatureCollection"
        params["layout"]["nodes"]["A"]["x"] = 2.0
        assert "changed elsewhere" in call("console.save_layout", **params)["error"]["message"]
    assert read_layout(path).nodes["A"].x == 3.0
    assert list(tmp_path.iterdir()) == [path]


def test_a_survey_plans_again_only_what_has_changed(monkeypatch):
    layout, config = read_layout(EXAMPLES / "site.geojson"), Settings().config()
    first = problems.LayoutSurvey(layout, config, None)
    assert first.problems() == []
    corner = first.corners["A", "B", "C"]
    assert (corner.corner.kind, corner.outline[0]) == ("arc", pytest.approx((-0.5, 0), abs=1e-3))
    monkeypatch.setattr(problems, "select", None)
    again = problems.LayoutSurvey(layout, config, None, first.trials)
    assert again.problems() == [] and again.corners == first.corners


def test_the_verb_refuses_bad_input_in_one_line(cli, served, tmp_path):
    def refusal(*arguments):
        return cli("console", "--port", 0, *arguments).refusal()

    (tmp_path / "bad.lif").write_text("{")
    assert "bad.lif" in refusal(tmp_path / "bad.lif")
    assert "name it .geojson" in refusal(tmp_path / "new.txt")
    assert "PEM certificate" in refusal("--cert", tmp_path / "bad.lif")
    assert "no service is there" in refusal("--on", f"unix:{tmp_path}/none")
    assert "trundle serve" in refusal("--on", served.on, "--start", "0,0,0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in cli("console", "--port", taken.getsockname()[1]).refusal()


def test_on_a_port_it_lets_programs_in_and_brakes_the_robot_as_it_ends():
    with VirtualBoard(load_settings(None, PATIENT)) as board:
        verb = "console", "--on", board.port, "--start", "1,2,0", "--port", "0"
        command = sys.executable, "-m", "trundle_host", *verb
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                with connect(str(Address.named(board.port)), take_over=False) as robot:
                    robot.follow([(1, 2), (50, 2)])
                    until(lambda: robot.state.v_m_s > 0.1)
                    process.terminate()
                    assert process.wait() == 0
            finally:
                process.kill()
        with connect(board.port, take_over=False) as robot:
            assert (robot.state.activity, robot.state.faults) == ("idle", ())
            assert robot.state.pose.x_m > 1


def test_the_situation_says_why_the_robot_stands_or_is_slow():
    route = [
        Node(0, 0, "A"),
        Node(3, 0, "B"),
        Node(3, 2, "C", wait_s=1),
        Node(3, 3, "D", edge=Edge(speed_m_s=0.4), hold=True),
        Node(3, 5, "E"),
    ]
    said = {}
    with connect("cpython", start=Pose(0, 0, 0)) as robot:
        robot.follow(route)
        while robot.state.activity != "arrived":
            robot.sleep(0.2)
            now = situation_of(robot, robot.outlook())
            said |= dict.fromkeys((now.doing.partition(",")[0], *now.why))
            robot.release()
        robot.limit_speed(0.25)
        robot.protective_stop()
        stopped = situation_of(robot, robot.outlook())
    assert [text for text in said if "braking for a" not in text] == [
        "Driving to E",
        "It is slowed by a curve.",
        "Waiting at C on the way to E",
        "This node asks for a wait of 1 s.",
        "This stretch allows 0.4 m/s.",
        "Holding at D on the way to E",
        "This node holds the robot until someone releases it.",
        "It is braking for its destination.",
        "Arrived at E",
    ]
    assert "It is braking for a stop at C." in said
    assert (stopped.doing, stopped.level) == ("Protective stop", "attention")
    assert stopped.why[0].startswith("The stop was asked for by ")
    assert stopped.why[-1] == "Its speed is capped at 0.25 m/s."


def test_monitor_leads_with_the_destination(cli, served):
    with connect(served.on, take_over=False) as robot:
        robot.follow([Node(0, 0, "dock"), Node(5, 0, "[red]pick")], go=False)
        lines = cli("monitor", "--on", served.on, "--seconds", 0).out.splitlines()
        robot.cancel()
    assert lines[0] == "Waiting to go on the way to [red]pick, 5.0 m to go"
