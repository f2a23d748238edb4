"""Nonsense in sound JSON: layouts, orders, calls to the service and the console, and saved state.

It opens no socket. It runs in tests/ as a process, to cap its memory:

    python -m support.document_fuzzer FOLDER TARGET:FIRST_SEED:COUNT
"""

import base64
import json
import tempfile
import zlib
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from support import vda5050
from support.file_fuzzer import main
from support.links import HOME, small_board
from support.vda5050 import act, at
from trundle_host.analysis.replay.verify import verify
from trundle_host.bridges.vda5050.profile import VERSIONS
from trundle_host.client import Curve, Edge, Node, Pose, Robot, connect
from trundle_host.client.backend import LocalBackend
from trundle_host.client.remote import rpc
from trundle_host.console.layout_file import LayoutFile
from trundle_host.console.methods import ConsoleMethods
from trundle_host.errors import TrundleError
from trundle_host.layouts import Layout, read_layout
from trundle_host.log import LogWriter, open_log
from trundle_host.model.floor import Floor
from trundle_host.owner.owner import Owner
from trundle_host.owner.table import COMMANDS
from trundle_host.service.archive import Archive
from trundle_host.service.folder import Folder, Rotation
from trundle_host.wire.session import Session

_SMALL = ("loop.rate_hz=25", "history.trail_bytes=512", "history.recent_poses=32")
_NUMBERS = [0, 1, -1, 2, 7, 0.5, -0.0, 1e-9, 1e-320, 499.9, 1e5, 1e154, 1e308, -1e308, 2**30, 2**64]
_ODD = [
    *(*_NUMBERS, None, True, False, 10**400, "", "x", "1", "NaN", "inf", "\x1b[2J", "é" * 2000),
    *([], [1], [[]], [0, 0], [0] * 300, {}, {"a": 1}),
]
_BOW = [(1, 0), (2, 0), (2, 1)]
_ROUTE = [
    Node(0, 0, "a"),
    Node(1, 0, "b", radius_m=0.2, edge=Edge(speed_m_s=0.5)),
    Node(2, 1, "c", hold=True, heading_deg=90, edge=Edge(curve=Curve(_BOW, degree=2))),
    Node(2, 0.5, "d", wait_s=1, edge=Edge(reverse=True)),
]


def spoilt(document, chance):
    """A copy in which a few values, at any depth, are odd, missing, repeated or out of place."""
    document = _copy(document)
    for _ in range(chance.choice([1, 1, 2, 3])):
        if not (places := list(_places(document))):
            break
        numbers = [(holder, key) for holder, key in places if type(holder[key]) in (int, float)]
        (holder, key), (other, other_key) = chance.choices(places, k=2)
        kind = chance.random()
        if kind < 0.5 and numbers:  # These get past the checks of types.
            holder, key = chance.choice(numbers)
            holder[key] = chance.choice(_NUMBERS)
        elif kind < 0.6:
            del holder[key]
        elif kind < 0.7 and isinstance(holder, list):
            holder.insert(key, _copy(holder[key]))
        else:
            holder[key] = _copy(other[other_key] if kind < 0.8 else chance.choice(_ODD))
    return document


def _copy(document):
    return json.loads(json.dumps(document))


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


@cache
def _site():
    ends = list(zip(_ROUTE, [*_ROUTE[1:], _ROUTE[0]], strict=True))
    return Layout.from_json(
        {
            "nodes": {node.id: {"id": node.id, "x": node.x, "y": node.y} for node in _ROUTE},
            "edges": [{"start": a.id, "end": b.id, "edge": asdict(b.edge)} for a, b in ends],
            "stations": {"pick": {"nodes": ["c"], "heading_deg": 90, "wait_s": 2}},
        }
    )


def layout(chance, folder):
    """What is read can be searched, and can be saved in either format and read again."""
    path = folder / "site.json"
    document = json.loads(_site().as_text(chance.choice(["lif", "geojson"])))
    path.write_text(json.dumps(spoilt(document, chance)))
    read = read_layout(path)
    path.write_text(read.as_text(chance.choice(["lif", "geojson"])), "utf-8")
    try:
        assert read_layout(path).nodes.keys() == read.nodes.keys()
    except TrundleError as error:
        raise AssertionError(f"what was saved cannot be read: {error}") from None
    read.way("a", "pick")


def order(chance, folder):
    """The vehicle takes the message or reports an error, and its states stay valid."""
    version = chance.choice(VERSIONS)
    trajectory = {"degree": 2, "knotVector": [0, 0, 0, 1, 1, 1]}
    trajectory["controlPoints"] = [{"x": x, "y": y, "weight": 1} for x, y in _BOW]
    limits = {"maxSpeed": 0.5, "orientation": 0, "rotationAllowed": True, "length": 1}
    nodes = [at(0, 0), at(1, 0, edge=limits), at(2, 1, edge={"trajectory": trajectory}, theta=1.5)]
    place = {"x": 0, "y": 0, "theta": 0, "mapId": "hall", "lastNodeId": "n0"}
    kind = "initializePosition" if version.startswith("3") else "initPosition"
    topic, message = chance.choice(
        [("order", vda5050.order(nodes, released=chance.choice([1, 2])))] * 3
        + [("instantActions", {"actions": [act(kind, **place), act("startPause")]})]
    )
    with vda5050.Rig(*_SMALL, version=version) as rig:
        errors = rig.send(spoilt(vda5050.in_version(message, version), chance), topic)
        rig.run(0.3)
    if errors:
        raise TrundleError(str(errors))


def _service_calls():
    nodes, pose = [asdict(node) for node in _ROUTE], [0.1, 0, 0]
    return {
        **{key: {"nodes": nodes, "simplify_m": 0.01} for key in ["check", "follow", "reroute"]},
        "extend": {"nodes": nodes[:2]},
        "replace": {"after": "b", "nodes": nodes[2:]},
        "use_map": {"floor": _floor().as_meta()},
        "set_footprint": {"radius_m": None, "front_m": 0.3, "back_m": 0.1, "width_m": 0.3},
        "limit_speed": {"speed_m_s": 0.3},
        "limit_acceleration": {"accel_m_s2": 0.3, "brake_m_s2": 0.4, "lateral_m_s2": 0.3},
        "jog": {"v_m_s": 0.1, "w_rad_s": 0.2},
        "jog_duties": {"left": 0.1, "right": 0.2},
        "set_pose": {"pose": pose},
        "fix": {"pose": pose, "time_s": 0.1, "weight": None, "sigma_m": 0.1, "source": "tags"},
        "sight": {"seen": pose, "time_s": 0.1, "sigma_m": 0.1, "sigma_rad": 0.1},
        "dock": {"marker": [0.3, 0, 0], "reverse": False},
        "undock": {"distance_m": 0.5, "reverse": True},
        "query": {"words": [0]},
        "board_us": {"time_s": 0.1},
        "host_s": {"stamp_us": 1000},
        **{key: {"stops": 0} for key in ["resume", "clear"]},
        "begin": {"settings": None, "start": pose, "origin_m": [0, 0], "mode": 0},
    }


@cache
def _floor():
    return Floor(np.zeros((40, 40), bool), 0.2, Pose(-4, -4, 0))


def _call(method, run, params, chance):
    """As a server does it, except that an internal error is not turned into a response."""
    try:
        line = rpc.encode(rpc.message(id=1, method=method.__name__, params=spoilt(params, chance)))
        request = rpc.validated(rpc.RpcRequest, rpc.decode(line), "request")
        rpc.encode(run(**rpc.signature_of(method).load_params(request.params)))
    except rpc.RpcError as error:
        raise TrundleError(str(error)) from None


def service_call(chance, folder):
    """Whatever one client asks, the next can still drive."""
    name, params = chance.choice(list(_service_calls().items()))
    with connect(small_board(*_SMALL), start=HOME) as robot:
        if name in ("extend", "replace", "reroute"):
            robot.follow(_ROUTE, go=False)
        try:
            _call(COMMANDS[name], partial(robot.backend.call, COMMANDS[name]), params, chance)
        finally:
            robot.sleep(0.1)


def console_call(chance, folder):
    file = LayoutFile(folder / "edited.geojson")
    _site().save(folder / "edited.geojson")
    with connect(small_board(*_SMALL), start=HOME) as robot:
        console = ConsoleMethods(robot, "robot", _floor(), file)
        page = console.read_layout()
        drawn = {"layout": page["layout"]}
        method, params = chance.choice(
            [
                (ConsoleMethods.way, drawn | {"to": "pick"}),
                (ConsoleMethods.survey, drawn),
                (
                    ConsoleMethods.save_layout,
                    drawn | {"sealed": page["sealed"], "revision": page["revision"]},
                ),
                (ConsoleMethods.layout_text, drawn | {"sealed": page["sealed"], "format": "lif"}),
            ]
        )
        try:
            _call(method, partial(method, console), params, chance)
        finally:
            try:
                console.read_layout()
            except TrundleError as error:
                raise AssertionError(f"the file is lost: {error}") from None


def _owning(board, route_path):
    session = Session(board)
    session.greet()
    return Robot(LocalBackend(Owner(session, route_path=route_path)))


def saved_route(chance, folder):
    """The next owner of a board meets a route file that has been damaged, and can drive on."""
    board, path = small_board(*_SMALL), folder / "board.route"
    path.unlink(missing_ok=True)
    robot = _owning(board, path)
    robot.begin(start=HOME)
    robot.follow(_ROUTE)
    robot.sleep(0.3)
    robot.pause()
    robot.wait_for_rest()
    first, *slots = path.read_text("utf-8").splitlines()
    checksum, _, text = first.partition(" ")
    if chance.random() < 0.5:
        text = json.dumps(spoilt(json.loads(text), chance), separators=(",", ":"))
    else:
        slots = spoilt([*map(int, slots), 0], chance)
    path.write_text("\n".join(map(str, [f"{checksum} {text}", *slots])), "utf-8")
    robot = _owning(board, path)
    robot.resume()
    robot.sleep(0.2)
    assert robot.state.activity == "driving"
    if robot.state.next_node not in [node.id for node in _ROUTE]:
        raise TrundleError("the file was ignored, and the route is what the board holds")


@cache
def _later_file():
    """The second file of a series, which starts from a checkpoint."""
    with tempfile.TemporaryDirectory() as folder:
        with connect(small_board(*_SMALL), take_over=False) as robot:
            archive = Archive(robot.backend.owner, Folder(Path(folder), Rotation(file_s=1)))
            robot.begin(start=HOME)
            robot.follow(_ROUTE)
            robot.sleep(2.5)
            archive.close()
        log = open_log(sorted(Path(folder).iterdir())[1])
        return log.config, log.meta, list(log.chunks())


def checkpoint(chance, folder):
    config, meta, chunks = _later_file()
    rows = json.loads(zlib.decompress(base64.b64decode(meta.checkpoint["state"])))
    # An object's own values are spoilt, or the long arrays would get nearly all the damage.
    for place in chance.sample(range(len(rows)), 3):
        rows[place][1] = spoilt(rows[place][1], chance)
    state = base64.b64encode(zlib.compress(json.dumps(rows).encode())).decode()
    meta = replace(meta, checkpoint=meta.checkpoint | {"state": state})
    with LogWriter(folder / "later.mcap", config, meta) as writer:
        for chunk in chunks:
            writer.write(chunk)
    verify(open_log(folder / "later.mcap"))


if __name__ == "__main__":
    main(layout, order, service_call, console_call, saved_route, checkpoint)
