"""Orders and their updates: what the robot drives, and what the vehicle refuses."""

import json
import math
from itertools import pairwise

import pytest
from shapely import LineString, Point

from support.vda5050 import Rig, act, at, error_types, order, schema
from trundle_host.client import LinkError, Robot

CORNER = [(0, 0), (1, 0), (1, 1)]
AISLES = [(0, 0), (2, 0), (4, 0), (4, 2), (6, 3), (8, 3), (8, 5)]


def driven(rig):
    return LineString([state.pose[:2] for state in rig.trace])


def slowest_near(rig, point, within_m=0.5):
    return min(abs(s.v_m_s) for s in rig.trace if math.dist(s.pose[:2], point) < within_m)


def spot_turns(rig):
    return [s.pose[:2] for s in rig.trace if abs(s.w_rad_s) > 0.2 and not s.v_m_s]


@pytest.mark.parametrize("version", ["2.0.0", "2.1.0"])
def test_an_order_is_driven_and_each_node_is_reported_within_its_deviation(version):
    with Rig(version=version) as rig:
        assert rig.send(order(CORNER, deviation=0.1)) == []
        assert [each["edgeId"] for each in rig.state["edgeStates"]] == ["e1", "e2"]
        rig.finish()
    assert list(rig.traversed) == ["n0", "n1", "n2"]
    for state, point in zip(rig.traversed.values(), CORNER, strict=True):
        assert math.dist(point, [state["agvPosition"][axis] for axis in "xy"]) <= 0.1
    assert (rig.state["edgeStates"], rig.state["driving"]) == ([], False)
    assert (rig.state["lastNodeSequenceId"], rig.state["version"]) == (4, version)
    assert max(each["velocity"]["vx"] for each in rig.sent["visualization"]) > 0.4


@pytest.mark.parametrize("orientation", [0, math.pi])
def test_a_slow_drive_does_not_report_a_straight_node_early(orientation):
    way = [at(x, 0, edge={"orientation": orientation}) for x in (0, 2, 4)]
    with Rig("robot.motor_lag_s=0.25", start=(0, 0, orientation)) as rig:
        assert rig.send(order(way, deviation=0)) == []
        rig.finish()
    assert rig.traversed["n1"]["agvPosition"]["x"] == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("version", ["2.0.0", "2.1.0"])
def test_the_schemas_can_fail(public_data, version):
    with Rig(version=version) as rig:
        assert schema(version, "state").is_valid(rig.state)
        assert not schema(version, "state").is_valid(rig.state | {"operatingMode": "AUTO"})


def time_with_updates(points, ahead, delay_s=0.2):
    with Rig(check=False) as rig:
        since_s, base = rig.robot.now(), ahead
        rig.send(order(points, released=base))
        while base < len(points) - 1:
            rig.until(lambda end=base: rig.state["lastNodeSequenceId"] // 2 + ahead > end)
            rig.run(delay_s)
            base += 1
            assert rig.send(order(points, update=base, first=base - 1, released=base)) == []
        rig.finish()
        assert len(rig.traversed) == len(points)
        return rig.robot.now() - since_s


def test_a_route_released_two_nodes_ahead_is_as_fast_as_the_whole():
    whole_s = time_with_updates(AISLES, len(AISLES))
    assert time_with_updates(AISLES, 2) <= 1.02 * whole_s
    assert time_with_updates(AISLES, 1) > 1.2 * whole_s


def test_the_robot_waits_at_the_end_of_the_base_and_a_new_horizon_replaces_the_old():
    with Rig() as rig:
        rig.send(order(CORNER, released=1))
        rig.until(lambda: rig.state["newBaseRequest"])
        assert rig.pose.x_m < 0.5
        rig.finish()
        assert rig.stands_still() and rig.pose[:2] == pytest.approx((1, 0), abs=0.005)
        assert rig.state["nodeStates"] == [{"nodeId": "n2", "sequenceId": 4, "released": False}]
        assert rig.send(order([(1, 0), (2, 0)], "another")) == ["orderError"]
        assert rig.send(order([(0, 0), (1, 0), (1.5, 0)], update=1, first=1)) == []
        rig.finish()
        assert rig.pose[:2] == pytest.approx((1.5, 0), abs=0.005)


def update_at_tick(points, tick):
    with Rig(check=False) as rig:
        rig.send(order(points, released=1, deviation=0.2))
        for _ in range(tick):
            rig.step(0.01)
        waited = rig.state["lastNodeId"] == "n1"
        assert rig.send(order(points, update=1, first=1, deviation=0.2)) == []
        rig.finish()
        assert list(rig.traversed) == ["n0", "n1", "n2"] and not rig.state["errors"]
        assert math.dist(rig.pose[:2], points[-1]) < 0.005
        assert driven(rig).distance(Point(points[1])) <= 0.2
        place = [rig.traversed["n1"]["agvPosition"][axis] for axis in "xy"]
        assert math.dist(place, points[1]) <= 0.2
        return waited


def arrival_tick(points):
    with Rig(check=False) as rig:
        rig.send(order(points, released=1))
        return round(rig.finish() * 100)


def test_an_update_is_stitched_as_the_robot_reaches_the_last_node():
    points = [(0, 0), (0.4, 0), (0.4, 0.3)]
    end = arrival_tick(points)
    ticks = [end - 120, end - 60, end - 25, *range(end - 3, end + 3)]
    assert {update_at_tick(points, tick) for tick in ticks} == {False, True}


@pytest.mark.soak
@pytest.mark.parametrize("goal", [(2, 0), (1, 1), (0.2, 0.3)])
def test_an_update_is_stitched_on_every_tick(goal):
    points = [(0, 0), (1, 0), goal]
    ticks = range(arrival_tick(points) + 20)
    assert {update_at_tick(points, tick) for tick in ticks} == {False, True}


@pytest.mark.parametrize("key", ["allowedDeviationXY", "allowedDeviationXy"])
def test_a_deviation_limits_the_corner(key):
    message = order([(0, 0), (1.5, 0), (1.5, 1.5)], deviation=None)
    message["nodes"][1]["nodePosition"] = {"x": 1.5, "y": 0, "mapId": "hall", key: 0.15}
    with Rig("corner.radius_m=1", check=False) as rig:
        rig.send(message)
        rig.finish()
    assert 0.1 < driven(rig).distance(Point(1.5, 0)) <= 0.15
    assert slowest_near(rig, (1.5, 0)) > 0.3


def test_without_a_deviation_the_robot_stops_at_a_corner_but_not_on_a_straight_line():
    with Rig(check=False) as rig:
        rig.send(order([(0, 0), (0.7, 0), (1.4, 0), (1.4, 0.3)], deviation=0))
        rig.finish()
    assert driven(rig).distance(Point(1.4, 0)) < 0.003
    assert slowest_near(rig, (0.7, 0), 0.1) > 0.6


def test_theta_is_taken_at_its_node():
    points = [at(0, 0, theta=-1), at(0.5, 0, theta=1.5), at(1, 0, theta=3.1415927)]
    with Rig(check=False) as rig:
        rig.send(order(points))
        rig.finish()
    for state, (place, *_) in zip(rig.traversed.values(), points, strict=True):
        off_rad = math.remainder(state["agvPosition"]["theta"] - place["theta"], math.tau)
        assert abs(off_rad) < 0.02


def test_a_theta_that_the_robot_has_anyway_costs_no_stop():
    points = [at(0, 0, theta=0), at(1, 0, theta=0.1, allowedDeviationTheta=0.2), at(2, 0, theta=0)]
    with Rig(check=False) as rig:
        rig.send(order(points))
        rig.finish()
    assert slowest_near(rig, (1, 0), 0.1) > 0.8


@pytest.mark.parametrize(
    "backwards", [{"orientation": math.pi}, {"orientation": 0, "orientationType": "GLOBAL"}]
)
def test_an_edge_sets_the_speed_and_the_direction(backwards):
    with Rig(check=False) as rig:
        rig.send(order([(0, 0), at(-0.6, 0, edge=backwards | {"maxSpeed": 0.3})]))
        rig.finish()
    speeds = [state.v_m_s for state in rig.trace]
    assert (min(speeds), max(speeds)) == (pytest.approx(-0.3, abs=0.001), 0)
    assert not spot_turns(rig)


@pytest.mark.parametrize(("width_m", "of"), [(0.1, "KINEMATICCENTER"), (0.3, "CONTOUR")])
def test_a_corridor_limits_the_corner(width_m, of):
    edge = {"corridor": {"leftWidth": width_m, "rightWidth": 1, "corridorRefPoint": of}}
    with Rig("corner.radius_m=1", version="2.1.0", check=False) as rig:
        assert (
            rig.send(order([(0, 0), at(1, 0, edge=edge), at(1, 1, edge=edge)], deviation=1)) == []
        )
        rig.finish()
    graph = LineString(CORNER)
    assert 0.05 < max(graph.distance(Point(state.pose[:2])) for state in rig.trace) <= 0.1


def test_where_rotation_is_not_allowed_the_robot_turns_on_the_spot_only_on_a_node():
    edge = {"rotationAllowed": False}
    with Rig(check=False) as rig:
        rig.send(order([(0, 0), at(0, 0.5, edge=edge), at(0.5, 0.5, edge=edge)], deviation=0))
        rig.finish()
        places = {(round(x, 2) + 0, round(y, 2) + 0) for x, y in spot_turns(rig)}
        assert places == {(0, 0), (0, 0.5)}
        back = order([(1, 0.5), at(0, 0.5, edge=edge)], "from mid-edge", deviation=0.6)
        assert rig.send(back) == ["orderError"]
        assert "rotationAllowed" in rig.state["errors"][0]["errorDescription"]


def test_a_wide_deviation_does_not_lift_the_limit_on_the_approach():
    with Rig("safety.max_approach_m=1", start=(0, 2, 0)) as rig:
        assert rig.send(order(CORNER, deviation=5)) == ["orderError"]
        assert "safety.max_approach_m" in rig.state["errors"][0]["errorDescription"]


def test_one_node_a_zero_length_edge_and_a_second_visit_are_all_orders():
    with Rig(check=False) as rig:
        assert rig.send(order([(0, 0)], "one")) == []
        assert (rig.state["lastNodeId"], rig.state["nodeStates"]) == ("n0", [])
        loop = order([(0, 0), (0, 0), (0.3, 0), (0.3, 0), (0, 0)], "loop")
        loop["nodes"][4]["nodeId"] = loop["edges"][3]["endNodeId"] = "n0"
        assert rig.send(loop) == []
        rig.finish()
    visits = [state["lastNodeSequenceId"] for state in rig.sent["state"]]
    assert list(dict.fromkeys(visits)) == [0, 2, 4, 6, 8]
    assert max(state.pose.x_m for state in rig.trace) == pytest.approx(0.3, abs=0.005)


def test_a_real_drive_with_noisy_fixes_finishes_one_order_after_another():
    sim = ["wheel_integral_s=0.3", "fix_rate_hz=10", "fix_delay_s=0.1", "fix_sigma_m=0.02"]
    with Rig(*(f"sim.{each}" for each in [*sim, "fix_sigma_deg=0.5"]), check=False) as rig:
        for name, points in ("there", CORNER), ("back", CORNER[::-1]):
            assert rig.send(order(points, name, deviation=0)) == []
            rig.finish()
            rig.run(1)
        assert not rig.state["errors"] and math.hypot(*rig.pose[:2]) < 0.05


def changed(path, value):
    message = part = order([(0, 0), (1, 0), (2, 0)], released=1)
    *way, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    for key in way:
        part = part[key]
    part[last] = value
    return message


GOOD = json.dumps(order(CORNER))
MALFORMED = {
    "empty": b"",
    "cut short": GOOD[:-9].encode(),
    "not UTF-8": GOOD.encode("utf-16"),
    "a list": b"[]",
    "deep": b'{"nodes":' + b"[" * 100_000,
    "oversized": GOOD.encode() + b" " * 1_000_000,
    "NaN": changed("nodes.1.nodePosition.x", math.nan),
    "1e999": GOOD.replace('"x": 1', '"x": 1e999').encode(),
    "a number as text": changed("nodes.1.nodePosition.x", "1"),
    "no nodes": changed("nodes", []),
    "no edges": changed("edges", []),
    "too many nodes": order([(index / 10, 0) for index in range(1001)]),
    "a negative update": changed("orderUpdateId", -1),
    "a gap in the sequence": changed("edges.1.sequenceId", 5),
    "an edge elsewhere": changed("edges.0.endNodeId", "n2"),
    "a node without its edge": changed("nodes.2.released", True),
    "nothing released": order(CORNER, released=-1),
    "theta in degrees": changed("nodes.1.nodePosition.theta", 90),
    "for another vehicle": changed("serialNumber", "2"),
    "of version 1": changed("version", "1.1.0"),
    "a curve of no points": changed("edges.1.trajectory", {"knotVector": [], "controlPoints": []}),
    "a curve elsewhere": changed("edges.1.trajectory", {"controlPoints": [{"x": 5, "y": 5}] * 2}),
    "one actionId twice": changed("nodes.1.actions", [act("pick", action_id="a")] * 2),
}
IMPOSSIBLE = {
    "first node is": order([(3, 0), (4, 0)]),
    "orientation": changed("edges.0.orientation", 1.57),
    "direction": changed("edges.0.direction", "left"),
    "maxHeight": changed("edges.0.maxHeight", 2),
    "minHeight": changed("edges.0.minHeight", 0.1),
    "maxRotationSpeed": changed("edges.0.maxRotationSpeed", 0),
    "maxSpeed": changed("edges.0.maxSpeed", 0),
    "zoneSetId": changed("zoneSetId", "zones"),
    "mapId": changed("nodes.2.nodePosition.mapId", "cellar"),
    "nodePosition": changed("nodes.2.nodePosition", None),
    "no node action dance": changed("nodes.2.actions", [act("dance")]),
    "n2": changed("nodes.2.nodePosition.x", 1e300),
    "n1": changed(
        "edges.0.corridor", {"leftWidth": 0.1, "rightWidth": 1, "corridorRefPoint": "CONTOUR"}
    ),
}


def test_a_bad_order_gets_the_standards_warning_and_moves_nothing():
    with Rig() as rig:
        for name, message in (MALFORMED | IMPOSSIBLE).items():
            before = rig.state["errors"]
            rig.send(message)
            (new,) = [each for each in rig.state["errors"] if each not in before] or before[-1:]
            kind = "orderError" if name in IMPOSSIBLE else "validationError"
            assert (new["errorType"], new["errorLevel"]) == (kind, "WARNING"), name
            assert name in MALFORMED or name in new["errorDescription"], new
            assert (rig.state["orderId"], rig.state["nodeStates"]) == ("", []), name
        assert rig.stands_still() and rig.robot.state.activity == "idle"
        assert rig.state["errors"], "a warning stays until an order is accepted"
        assert rig.send(GOOD.encode("utf-8-sig")) == []


def test_repeated_stale_and_early_updates_leave_the_order_as_it_is():
    line = [(0, 0), (0.3, 0), (0.6, 0), (0.9, 0), (1.2, 0)]
    first, second, third = (
        order(line, update=5 + index, first=index, released=index + 1) for index in range(3)
    )
    with Rig() as rig:
        rig.send(first)
        rig.run(0.3)
        assert rig.send(first) == []
        assert rig.send(third) == ["orderUpdateError"]
        references = {e["referenceKey"]: e["referenceValue"] for e in last_references(rig)}
        assert (references["orderId"], references["orderUpdateId"]) == ("o", "7")
        assert rig.send(second) == []
        assert rig.send(first) == ["orderUpdateError"]
        assert rig.send(b"{") == ["orderUpdateError", "validationError"]
        rig.finish()
        rig.send(order(line, update=6, first=2))  # the same number with other nodes is a repeat
        assert rig.stands_still() and rig.pose.x_m == pytest.approx(0.6, abs=0.005)
        assert (rig.state["orderUpdateId"], rig.state["lastNodeId"]) == (6, "n2")
    assert all(a.pose.x_m <= b.pose.x_m + 1e-4 for a, b in pairwise(rig.trace))


def last_references(rig):
    return rig.state["errors"][-1]["errorReferences"]


def test_a_vehicle_without_a_pose_takes_no_order_until_init_position():
    with Rig(start=None) as rig:
        assert not rig.state["agvPosition"]["positionInitialized"]
        assert rig.send(order(CORNER)) == ["orderError"]
        action = rig.instant("initPosition", x=5, y=6, theta=0, mapId="hall", lastNodeId="dock")
        assert (rig.status(action), rig.state["lastNodeId"]) == ("FINISHED", "dock")
        place = rig.state["agvPosition"]
        assert (place["x"], place["mapId"], place["positionInitialized"]) == (5, "hall", True)
        assert rig.send(order([(5, 6), (5.2, 6)])) == []
        assert rig.status(rig.instant("initPosition", x=0, y=0, theta=0, mapId="hall")) == "FAILED"
        rig.finish()
        assert rig.pose.x_m == pytest.approx(5.2, abs=0.005)
        assert error_types(rig.state) == ["instantActionError"]


def test_an_order_that_comes_as_the_link_breaks_is_refused(monkeypatch):
    def broken(robot):
        raise LinkError("the port is gone")

    with Rig() as rig:
        monkeypatch.setattr(Robot, "state", property(broken))
        assert rig.send(order(CORNER)) == ["orderError", "robotUnreachable"]
        monkeypatch.undo()
        rig.step()
        assert rig.send(order(CORNER)) == []


def test_an_empty_map_id_is_filled_in_by_the_first_order():
    with Rig() as rig:
        rig.instant("initPosition", x=0, y=0, theta=0, mapId=rig.state["agvPosition"]["mapId"])
        assert rig.send(order([(0, 0)])) == []
        assert rig.state["agvPosition"]["mapId"] == "hall"
