"""`trundle serve`, in this process: one commander, many watchers, and bad messages."""

import inspect
import json
import math
import os
import pickle
import stat
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from socket import SO_SNDBUF, SOL_SOCKET

import jsonschema
import numpy as np
import pytest

from support.floors import room, write_map
from support.links import CORNER, HOME, small_board, whole
from support.served import RawClient, serving, until
from trundle import codes
from trundle_host.analysis.check import check_log
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import (
    Arrived,
    CornerDecided,
    Curve,
    Edge,
    Fault,
    Faulted,
    LinkError,
    Node,
    NodePassed,
    Pose,
    Refused,
    Robot,
    TrundleError,
    connect,
)
from trundle_host.client.remote import rpc
from trundle_host.client.remote.address import Address
from trundle_host.files.readers.maps import read_map
from trundle_host.log import open_log
from trundle_host.log.model import join
from trundle_host.log.series import open_runs
from trundle_host.owner.table import COMMANDS
from trundle_host.service import peer
from trundle_host.service.folder import Folder, Rotation

BRISK = ("limits.accel_m_s2=2", "limits.brake_m_s2=2", "loop.rate_hz=50")
FAR = [(0, 0), (400, 0)]
TICK = b'{"jsonrpc":"2.0","method":"tick"'

COMMANDER = """
import sys
from trundle_host.client import Node, connect
robot = connect(sys.argv[1])
robot.follow([Node(step / 10, 0, f"n{step}") for step in range(61)])
robot.wait()
"""


@pytest.fixture
def served(tmp_path):
    with serving(tmp_path / "logs", small_board(*BRISK)) as served:
        yield served


def watch(served):
    return connect(served.on, take_over=False)


def runs(folder):
    """Each series as one chunk. None may have a hole, nor a gap before the next."""
    chunks = [list(run.chunks()) for run in sorted(open_runs([folder]), key=lambda run: run.path)]
    assert not any(chunk.lost for run in chunks for chunk in run)
    joined = [join(run) for run in chunks]
    assert len(set(np.diff(np.concatenate([run.ticks["now_us"] for run in joined])))) == 1
    return joined


@pytest.mark.parametrize("scheme", ["unix", "loopback"])
def test_a_client_drives_as_on_a_port_while_another_watches(tmp_path, scheme, cli):
    with serving(tmp_path / "logs", small_board(*BRISK), scheme) as served, watch(served) as other:
        assert stat.S_IMODE(served.address.path.stat().st_mode) == 0o600
        with connect(served.on, start=HOME, log=tmp_path / "own.mcap") as robot:
            route = [Node(0, 0, "A"), Node(1, 0, "B", edge=Edge(0.8)), Node(np.float32(1), 1, "C")]
            robot.follow(route, go=False)
            assert other.route == route
            robot.resume()
            events = list(robot.events())
            assert [e.node for e in events if isinstance(e, NodePassed)] == ["A", "B", "C"]
            assert [e.corner.kind for e in events if isinstance(e, CornerDecided)] == ["arc"]
            assert robot.wait() == events[-1] == other.wait()
            assert other.poll() == events
            assert len(other.history.dump()) > 50
            assert (robot.in_command, other.in_command) == (True, False)
        assert "arrived" in cli("monitor", "--on", served.on, "--seconds", 0).out
    assert not served.address.path.exists()
    own, kept = whole(tmp_path / "own.mcap"), runs(tmp_path / "logs")[-1]
    assert (own.ticks == kept.ticks[: len(own)]).all()
    assert verify(open_log(tmp_path / "own.mcap"), "cpython").identical
    assert cli("replay", tmp_path / "logs", "--on", "cpython").code == 0


def test_a_killed_commander_stops_the_robot_and_a_second_client_finishes_its_route(tmp_path):
    board = small_board()
    truth = board.controller.robot
    with serving(tmp_path, board) as served, watch(served) as second:
        with subprocess.Popen([sys.executable, "-c", COMMANDER, served.on]) as first:
            try:
                until(lambda: truth.v_m_s > 0.99)
            finally:
                with served.service.owner.link.lock:  # so that time stands still
                    first.kill()
                    first.wait()
                    killed_at_m = truth.pose.x_m
        with pytest.raises(Faulted, match="host_silent"):
            second.wait()
        until(lambda: truth.v_m_s < 1e-4)
        stood_at_m = truth.pose.x_m
        assert 1.0 < stood_at_m - killed_at_m <= 1.57  # docs/safety.md

        second.clear()
        second.resume()
        assert second.wait().node == "n60"  # the board holds only 32 of them
        passed = [event.node for event in second.poll() if isinstance(event, NodePassed)]
        assert passed == [f"n{step}" for step in range(61)]
    ticks = runs(tmp_path)[-1].ticks
    stop = ticks[ticks["faults"] == codes.FAULT_HOST_SILENT]
    assert (stop["v_um_s"][0] > 980_000, stop["v_um_s"][-1]) == (True, 0)
    assert stop["x_um"][-1] / 1e6 == pytest.approx(stood_at_m, abs=0.01)


def test_watchers_are_no_heartbeat_for_a_commander_that_hangs_and_it_can_be_replaced(served):
    served.runtime.expects_beats = lambda: False
    with watch(served) as other, closing(RawClient(served.address)) as hung:
        assert hung.call("follow", nodes=[{"x": 2, "y": 0}])["result"] is None
        while not other.state.faults:
            other.query([1])
        assert other.state.faults == ("host_silent",)
        until(lambda: not served.service.owner.commander.is_alive())
        other.cancel()
        assert other.in_command


def test_any_client_may_stop_and_resume_but_only_one_commands(served, cli):
    with connect(served.on) as robot, watch(served) as other:
        robot.follow(FAR)
        until(lambda: robot.state.v_m_s > 0.5)
        for second_commander in (
            lambda: connect(served.on),
            lambda: other.follow(CORNER),
            lambda: other.extend(CORNER),
            lambda: other.jog(0.1, 0),
            lambda: other.limit_speed(0.1),
            other.cancel,
        ):
            with pytest.raises(Refused, match=rf"process {os.getpid()}\) is in command"):
                second_commander()
        assert (robot.state.activity, robot.route[-1].x) == ("driving", 400)

        before = robot.state.stops
        other.protective_stop()
        with pytest.raises(Refused, match="a stop came after"):
            robot.resume(before)
        robot.wait_for_rest()
        assert cli("resume", "--on", served.on).out == f"Resumed on {served.on}.\n"
        until(lambda: robot.state.v_m_s > 0.5)
        other.pause()
        robot.resume()  # at once: it has heard of the other's stop
        other.emergency_stop()
        with pytest.raises(Faulted) as raised:
            robot.resume()
        assert raised.value.faults == ("emergency_stop",)
        with watch(served) as late:
            assert [event.name for event in late.poll() if isinstance(event, Fault)]


def test_trundle_resume_drives_a_route_that_nobody_commands(served, cli):
    assert "No stop holds" in cli("resume", "--on", served.on).out
    with connect(served.on) as robot:
        robot.pause()
        robot.follow([Node(0.5, 0, "dock")])
    result = cli("resume", "--on", served.on)
    assert (result.code, result.out.splitlines()[-1]) == (0, "Arrived at dock.")


def deaf_peer(served, stack):
    """The service's end of its first client, which never reads. The system holds little for it."""
    stack.enter_context(closing(RawClient(served.address)))
    (deaf,) = until(lambda: served.hub.peers)
    deaf._transport.get_extra_info("socket").setsockopt(SOL_SOCKET, SO_SNDBUF, 1)
    return deaf


def test_twenty_watchers_of_which_one_never_reads_cost_no_tick_and_delay_no_stop(
    tmp_path, monkeypatch
):
    sent, send = defaultdict(list), peer.Peer.send

    def noting_send(self, line):
        sent[self].append(line)
        send(self, line)

    monkeypatch.setattr(peer.Peer, "send", noting_send)
    monkeypatch.setattr(peer, "_BEHIND_BYTES", 1000)
    # At the pace of life, because all twenty decode their ticks in this one process.
    with serving(tmp_path, small_board(*BRISK), nap_s=0.02) as served, ExitStack() as stack:
        deaf = deaf_peer(served, stack)
        watchers = [stack.enter_context(watch(served)) for _ in range(19)]
        robot = stack.enter_context(connect(served.on))
        robot.follow(FAR)
        until(lambda: robot.state.pose.x_m > 1.5)
        until(lambda: deaf._missed_tick)  # ticks no longer pile up for it
        watchers[7].protective_stop()
        assert served.board.loop.core.braking == codes.BRAKE_HARD
        robot.cancel()
        for each in watchers:
            until(lambda each=each: each.state.at_rest and each.state.held)
        assert len(served.hub.peers) == 21
        buffered = deaf._transport.get_write_buffer_size()
    assert len(runs(tmp_path)[-1]) > 100
    # One tick crosses the limit. After that, a tick only goes ahead of a message of another kind.
    tick = max(len(line) for lines in sent.values() for line in lines if line.startswith(TICK))
    others = [line for line in sent[deaf] if not line.startswith(TICK)]
    assert 1000 < buffered <= 1000 + tick + sum(tick + len(line) for line in others)


def test_a_client_with_too_much_unread_is_disconnected(served, monkeypatch, caplog):
    with ExitStack() as stack:
        deaf_peer(served, stack)
        monkeypatch.setattr(peer, "_LOST_BYTES", 1000)
        until(lambda: not served.hub.peers)
    assert "has stopped reading" in caplog.text


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a message was unpickled",)


def request(method, params, **members):
    return {"jsonrpc": "2.0", "method": method, "params": params, "id": 7} | members


PARSE, INVALID, UNKNOWN, PARAMS, INTERNAL = -32700, -32600, -32601, -32602, -32603
BAD_MESSAGES = [
    (b"hello", None, PARSE, "not JSON"),
    (b"\xff\xfe\x00", None, PARSE, "not JSON"),
    (b"[" * 100_000, None, PARSE, "not JSON"),
    (pickle.dumps(Trap()).replace(b"\n", b" "), None, PARSE, "not JSON"),
    (request("limit_speed", {"speed_m_s": math.nan}), None, PARSE, "not JSON"),
    (b"x" * (3 << 20), None, INVALID, "longer than 2,097,152 bytes"),
    (b"3", None, INVALID, "request"),
    ([], None, INVALID, "1 to 32"),
    ([request("cancel", {})] * 33, None, INVALID, "1 to 32"),
    ({"method": "cancel"}, None, INVALID, "request.jsonrpc"),
    (request("cancel", {}, jsonrpc="1.0"), 7, INVALID, "request.jsonrpc"),
    (request("cancel", {}, id=True), None, INVALID, "request.id"),
    (request("cancel", "now"), 7, INVALID, "request.params"),
    (request(7, {}), 7, INVALID, "request.method"),
    (request("_stop", {}), 7, UNKNOWN, "no method"),
    (request("__init__", {}), 7, UNKNOWN, "no method"),
    (request("tick", {}), 7, UNKNOWN, "no method"),
    (request("jog", [1, 0]), 7, PARAMS, "by name"),
    (request("jog", {"v_m_s": 1}), 7, PARAMS, "jog.w_rad_s"),
    (request("pause", {"hard": True}), 7, PARAMS, "pause.hard"),
    (request("extend", {"nodes": [{"x": 1, "y": 2, "z": 3}]}), 7, PARAMS, "extend.nodes.0.z"),
    (request("jog", {"v_m_s": "NaN", "w_rad_s": 0}), 7, 1, "out of range"),
    (request("cancel", {}), 7, 2, "is in command"),
    (
        request("begin", {"settings": [1], "start": None, "origin_m": [0, 0], "mode": 0}),
        *(7, INTERNAL, "wrong number"),
    ),
]


def test_bad_messages_are_refused_by_name_and_the_robot_goes_on(tmp_path):
    with serving(tmp_path, small_board(*BRISK), "loopback") as served, connect(served.on) as robot:
        robot.follow(FAR)
        until(lambda: robot.state.v_m_s == 1)
        with closing(RawClient(served.address)) as client:
            for message, request_id, code, why in BAD_MESSAGES:
                client.send(message)
                response = client.next()
                assert (response["id"], response["error"]["code"]) == (request_id, code), why
                assert why in response["error"]["message"]
        for hello, why in (
            (request("hello", {"version": 2, "secret": "guess"}), "the secret is wrong"),
            (request("hello", {"version": 2}), "the secret is wrong"),
            (request("hello", {}), "hello.version"),
            (request("pause", {}), "must be the request `hello`"),
            ([request("pause", {})], "request"),
            (b"x" * 3_000_000, "longer than 4,096"),
        ):
            with closing(RawClient(served.address, greet=False)) as stranger:
                stranger.send(hello)
                assert why in stranger.next()["error"]["message"]
                assert stranger.next("tick") is None

        key = json.loads(served.address.path.read_text()) | {"secret": "stale"}
        (tmp_path / "stale.key").write_text(json.dumps(key))
        with pytest.raises(LinkError, match="the secret is wrong"):
            connect(f"loopback:{tmp_path / 'stale.key'}")
        with pytest.raises(TrundleError, match="in parts"):
            robot.extend([(400 + math.pi, math.e * step) for step in range(60_000)])
        with pytest.raises(TrundleError, match="not nan"):
            robot.limit_speed(math.nan)  # as null it would lift the limit
        until_s = robot.state.monotonic_s
    run = runs(tmp_path)[-1]
    speeds = run.ticks["v_um_s"][run.ticks["now_us"] <= until_s * 1e6 - 40_000]
    assert (np.diff(speeds) >= 0).all()
    assert not run.ticks["faults"].any()


def test_a_client_of_another_version_is_told_so(served):
    with closing(RawClient(served.address, greet=False)) as client:
        assert "install the same Trundle" in client.call("hello", version=3)["error"]["message"]
    with closing(RawClient(served.address, greet=False)) as client:
        client.send(["Hello", {"version": 1, "secret": "", "name": "old"}])
        kind, fields = client.next()
        assert (kind, "install the same Trundle" in fields["message"]) == ("Failure", True)


def test_a_service_of_another_version_is_named(tmp_path):
    address = Address("loopback", tmp_path / "robot.key")

    def answer_as_version_1():
        with listener.accept()[0] as connection:
            connection.sendall(b'["Failure",{"message":"it must be [kind, fields]"}]\n')
            while connection.recv(4096):
                pass

    with address.listen()[0] as listener:
        thread = threading.Thread(target=answer_as_version_1)
        thread.start()
        with pytest.raises(LinkError, match="install the same Trundle"):
            connect(str(address))
        thread.join()


def test_plain_json_rpc_drives_a_route_with_notifications_and_batches(served):
    served.runtime.expects_beats = lambda: False
    with closing(RawClient(served.address)) as client:
        assert client.next("tick")["params"]["state"]["pose"] == [0, 0, 0]
        assert client.call("pause") == {"jsonrpc": "2.0", "id": "a", "result": None}
        refusal = client.call("resume", stops=0)["error"]
        assert (refusal["code"], refusal["data"]) == (2, {"code": codes.REFUSED_OVERTAKEN})

        heartbeat = {"jsonrpc": "2.0", "method": "heartbeat"}
        client.send([request("has_command", {}), heartbeat, 1, request("nodes_ahead", {}, id=8)])
        responses = {each["id"]: each for each in client.next()}
        assert responses.keys() == {7, 8, None}
        assert (responses[7]["result"], responses[8]["result"]) == (False, [])
        assert responses[None]["error"]["code"] == INVALID
        client.send({"jsonrpc": "2.0", "method": "fix", "params": {"pose": [0, 0, 0]}})
        assert "fix.time_s" in client.next("notice")["params"]["message"]

        served.runtime.expects_beats = lambda: served.service.owner.commander is not None
        assert client.call("resume", stops=1)["result"] is None
        assert client.call("follow", nodes=[{"x": 0.3, "y": 0, "id": "dock"}])["result"] is None
        while not (tick := client.next("tick")["params"])["ended"]:
            assert not tick["state"]["faults"]
            client.send(heartbeat)
        assert tick["arrival"]["node"] == "dock"


def test_a_command_has_the_same_name_and_parameters_on_the_wire_as_on_robot():
    def parameters(method):
        return list(inspect.signature(method).parameters)

    only_on_the_wire = {"nodes_ahead", "has_command", "disconnect", "interrupt"}
    only_on_the_wire |= {"pause_for_log", "remember"}
    assert COMMANDS.keys() - vars(Robot).keys() == only_on_the_wire
    for name in COMMANDS.keys() - only_on_the_wire - {"begin"}:
        assert parameters(COMMANDS[name]) == parameters(getattr(Robot, name))
        rpc.signature_of(COMMANDS[name])  # raises for a type that JSON cannot carry


def test_closing_brakes_at_once_while_another_thread_jogs(served):
    errors = []

    def jog():
        try:
            while True:
                robot.jog(0.5, 0)
        except LinkError as error:
            errors.append(error)

    with connect(served.on) as robot:
        thread = threading.Thread(target=jog)
        thread.start()
        until(lambda: robot.state.v_m_s == 0.5)
    thread.join()
    assert (len(errors), served.board.loop.core.at_rest, served.board.loop.core.faults) == (1, 1, 0)


def test_a_restarted_service_keeps_the_route_and_its_clients_find_it_again(tmp_path):
    board = small_board(*BRISK)
    address = Address("loopback", tmp_path / "robot.key")
    with serving(tmp_path / "logs", board, address=address) as served:
        robot = connect(served.on)
        robot.follow([(0, 0), (1, 0)], go=False)
    with robot:
        until(lambda: not robot.connected)
        with pytest.raises(LinkError):
            robot.protective_stop()
        with serving(tmp_path / "logs", board, address=address, start=None):
            until(lambda: robot.connected and robot.state.held == ("protective_stop",))
            assert board.controller.moving_frames == 0
            robot.resume()
            assert isinstance(robot.wait(), Arrived)
            robot.close()
    assert check_log(max((tmp_path / "logs").iterdir())).failures == []


def test_a_curve_goes_through_the_service(tmp_path):
    curve = Curve([(0, 0), (1, 0), (1, 1)], 2)
    route = [Node(0, 0, "A"), Node(1, 1, "B", edge=Edge(curve=curve))]
    with serving(tmp_path / "logs", small_board(*BRISK)) as served, connect(served.on) as robot:
        with pytest.raises(TrundleError, match="the curve begins"):
            robot.follow([Node(0, 0.5), route[1]])
        robot.follow(route, go=False)
        robot.resume()
        assert robot.wait().node == "B"
        assert robot.state.pose.heading_rad == pytest.approx(1.571, abs=0.05)


def test_a_clients_map_outlives_a_restart_of_the_service(tmp_path):
    board, address = small_board(*BRISK), Address("loopback", tmp_path / "robot.key")
    floor = read_map(write_map(tmp_path, room(4, 4, (2, 0, 2.5, 4))))
    through_the_wall = [(1, 2), (3, 2)]
    with serving(tmp_path / "logs", board, address=address, start=Pose(1, 2, 0)) as served:
        robot = connect(served.on, floor=floor)
    with robot:
        until(lambda: not robot.connected)
        with serving(tmp_path / "logs", board, address=address, start=None):
            until(lambda: robot.connected)
            with pytest.raises(TrundleError, match="blocked"):
                robot.follow(through_the_wall, go=False)
            robot.use_map(None)
            robot.follow(through_the_wall, go=False)
            robot.close()


def test_after_a_reset_of_the_board_it_records_again_and_wants_a_pose(tmp_path):
    with serving(tmp_path, small_board(*BRISK)) as served, watch(served) as robot:
        robot.protective_stop()
        files = len(until(lambda: list(tmp_path.iterdir())))
        step = served.board.step

        def reset_once(*inputs):
            served.board.step = step
            served.board.reset()
            return step(*inputs)

        with pytest.raises(LinkError, match="restarted"):
            served.board.step = reset_once
            robot.sleep(60)
        until(lambda: robot.connected and len(list(tmp_path.iterdir())) > files)
        assert robot.state.held == ("protective_stop",)
        with pytest.raises(TrundleError, match="no pose since it was reset"):
            robot.follow(CORNER)
        robot.set_pose(Pose(0, 0, 0))
        robot.follow([(0.2, 0)])
        robot.resume()
        assert robot.wait()


def test_checkpoints_come_again_after_a_start_in_mid_run_once_nobody_uses_the_robot(tmp_path):
    def series():
        return len({file.name.split("-")[2] for file in tmp_path.iterdir()})

    board = small_board(*BRISK)
    with connect(board, start=Pose(0, 0, 0)) as robot:
        robot.emergency_stop()
    with serving(tmp_path, board, start=None, rotation=Rotation(file_s=0.5)) as served:
        until(series)
        served.service.renew_core()
        with watch(served) as robot:
            assert robot.state.faults == ("emergency_stop",)
            robot.clear()
            time.sleep(0.2)
            assert series() == 1, "a client's odometry must not start anew under it"
        until(lambda: series() == 2)
        files = len(list(tmp_path.iterdir()))
        until(lambda: len(list(tmp_path.iterdir())) > files)
    last = open_log(max(tmp_path.iterdir()))
    assert last.meta.checkpoint and verify(last).identical


def test_ending_the_service_brakes_the_robot_and_closes_the_log(tmp_path):
    with serving(tmp_path, small_board(*BRISK)) as served:
        robot = connect(served.on)
        robot.follow(FAR)
        until(lambda: robot.state.v_m_s == 1)
    with robot, pytest.raises(LinkError, match="gone"):
        robot.wait()
    last = runs(tmp_path)[-1].ticks[-1]
    assert (last["v_um_s"], last["faults"]) == (0, 0)
    assert all(open_log(file).complete for file in tmp_path.iterdir())


def test_two_services_cannot_share_a_folder(cli, tmp_path):
    with Folder(tmp_path, Rotation()).claimed():
        refusal = cli("serve", "--on", "cpython", "--logs", tmp_path).refusal()
    assert "another service is recording there" in refusal


def test_an_address_that_cannot_be_used_is_named_and_nothing_is_lost(served, cli, tmp_path):
    serve = ("serve", "--on", "cpython", "--logs", tmp_path / "other")
    notes = tmp_path / "notes"
    notes.write_text("mine")
    assert "another service" in cli(*serve, "--listen", served.on).refusal()
    assert "not a socket" in cli(*serve, "--listen", f"unix:{notes}").refusal()
    assert "not a file that" in cli(*serve, "--listen", f"loopback:{notes}").refusal()
    assert "unix:PATH" in cli(*serve, "--listen", "robot").refusal()
    assert "--keep-mb" in cli(*serve, "--keep-mb", "nan").refusal()
    assert "not a folder" in cli("serve", "--on", "cpython", "--logs", notes).refusal()
    assert "no service is there" in cli("monitor", "--on", f"unix:{tmp_path}/none").refusal()
    assert "board's own port" in cli("serve", "--on", served.on, "--logs", tmp_path).refusal()
    assert notes.read_text() == "mine"


def test_foxglove_refuses_a_web_page_of_another_origin(served):
    client = pytest.importorskip("websockets.sync.client")
    from websockets.exceptions import InvalidStatus

    from trundle_host.service.foxglove import FoxgloveStream

    def greeting(origin):
        protocols = ["foxglove.websocket.v1"]
        with client.connect(stream.url, origin=origin, subprotocols=protocols, proxy=None) as page:
            page.send('{"op": "subscribe", "subscriptions": [7]}')
            return json.loads(page.recv(60))["op"]

    with FoxgloveStream(served.service.robot, 0, ["http://localhost:8080/"]) as stream:
        for origin in "https://app.foxglove.dev", "http://localhost:8080":
            assert greeting(origin) == "serverInfo"
        for origin in "https://example.org", "https://app.foxglove.dev.example.org", "null":
            with pytest.raises(InvalidStatus, match="403"):
                greeting(origin)


def test_foxglove_gets_the_pose_the_path_the_state_and_the_faults(served):
    client = pytest.importorskip("websockets.sync.client")
    from trundle_host.service.foxglove import FoxgloveStream

    with (
        FoxgloveStream(served.service.robot, 0) as stream,
        client.connect(stream.url, subprotocols=["foxglove.sdk.v1"], proxy=None) as viewer,
        connect(served.on, start=Pose(1.5, 0, 0)) as robot,
    ):
        assert stream.url.startswith("ws://127.0.0.1:")
        assert json.loads(viewer.recv(60))["capabilities"] == []
        channels = json.loads(viewer.recv(60))["channels"]
        topics = [channel["topic"] for channel in channels]
        wanted = [{"id": n, "channelId": channel["id"]} for n, channel in enumerate(channels)]
        robot.follow([Node(2.25, 0, "dock")], go=False)
        viewer.send(json.dumps({"op": "subscribe", "subscriptions": wanted}))
        viewer.recv(60)
        robot.emergency_stop()
        latest, frames = {}, set()
        while len(latest) < len(topics) or not latest["/faults"]["faults"] or len(frames) < 2:
            frame = viewer.recv(60)
            topic = topics[int.from_bytes(frame[1:5], "little")]
            latest[topic] = message = json.loads(frame[13:])
            if topic == "/tf":
                frames.add((message["parent_frame_id"], message["child_frame_id"]))
    for channel in channels:
        jsonschema.validate(latest[channel["topic"]], json.loads(channel["schema"]))
    assert channels[topics.index("/pose")]["schemaName"] == "foxglove.PoseInFrame"
    assert frames == {("map", "odom"), ("odom", "base_link")}
    assert latest["/pose"]["pose"]["position"]["x"] == 1.5
    assert latest["/path"]["poses"][-1]["position"]["x"] == 2.25
    assert latest["/faults"] == {"faults": ["emergency_stop"]}
    state = latest["/state"]
    assert (state["x_m"], state["next_node"], state["faults"]) == (1.5, "dock", "emergency_stop")
    assert latest["/log"]["message"].startswith("emergency_stop: the emergency input opened")
