"""Version 3 beside 2.0 and 2.1, and the curves and turn rates that all three can order."""

import math

import pytest

from support.vda5050 import Rig, act, at, error_types, in_version, order, validate
from trundle_host.bridges.vda5050.actions import load_actions
from trundle_host.bridges.vda5050.profile import VERSIONS
from trundle_host.settings.sources import EXAMPLES

# A quarter of the circle of 1 m round (1, 1), as a NURBS gives it exactly.
QUARTER = {
    "degree": 2,
    "knotVector": [0, 0, 0, 1, 1, 1],
    "controlPoints": [{"x": 1, "y": 0}, {"x": 2, "y": 0, "weight": 0.5**0.5}, {"x": 2, "y": 1}],
}
CURVED = [
    at(0, 0),
    at(1, 0, theta=0),
    at(2, 1, edge={"trajectory": QUARTER, "maxSpeed": 0.6}, theta=math.pi / 2),
    at(2, 2),
]


def off_the_quarter_m(rig):
    places = [state.pose[:2] for state in rig.trace if state.pose.x_m > 1 and state.pose.y_m < 1]
    return max(abs(math.dist(place, (1, 1)) - 1) for place in places)


def test_one_curved_order_runs_the_same_in_all_three_versions():
    drives = []
    for version in VERSIONS:
        with Rig(version=version, actions=load_actions(EXAMPLES / "actions.py")) as rig:
            first = in_version(order(CURVED, released=2, deviation=0.05), version)
            validate("order", first)
            assert rig.send(first) == []
            rig.run(1)
            update = order(CURVED, update=1, first=2, deviation=0.05)
            assert rig.send(in_version(update, version)) == []
            rig.finish()
        assert list(rig.traversed) == ["n0", "n1", "n2", "n3"]
        drives.append([(state.pose, state.v_m_s) for state in rig.trace])
    assert drives[0] == drives[1] == drives[2] and off_the_quarter_m(rig) < 0.005
    on_the_curve = [v_m_s for pose, v_m_s in drives[0] if pose.x_m > 1.05 and pose.y_m < 0.95]
    assert min(on_the_curve) > 0.5 and max(on_the_curve) <= 0.6


def test_after_a_cancel_on_a_curve_the_next_order_joins_it_there():
    with Rig(start=(1, 0, 0), check=False) as rig:
        rig.send(order(CURVED[1:]))
        rig.until(lambda: rig.pose.y_m > 0.1)
        cancel = rig.instant("cancelOrder")
        rig.until(lambda: rig.status(cancel) == "FINISHED")
        rig.trace.clear()
        y_m = rig.pose.y_m
        assert rig.send(order([at(1, 0), *CURVED[2:]], "next", deviation=1.5)) == []
        rig.finish()
        assert rig.pose[:2] == pytest.approx((2, 2), abs=0.005)
    assert off_the_quarter_m(rig) < 0.01 and min(state.pose.y_m for state in rig.trace) >= y_m


def test_max_rotation_speed_is_kept():
    edge = {"maxRotationSpeed": 1}
    with Rig(check=False) as rig:
        way = [(0, 0), at(0, 1, edge=edge), at(1, 1, edge=edge, theta=3)]
        assert rig.send(order(way)) == []
        rig.finish()
    assert max(abs(state.w_rad_s) for state in rig.trace) == 1


def changed(path, value, **options):
    message = part = in_version(order([(0, 0), (1, 0), (2, 0)], **options), "3.0.0")
    *way, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    for key in way:
        part = part[key]
    part[last] = value
    return message


def test_version_3_names_each_refusal():
    corridor = {"leftWidth": 1, "rightWidth": 1, "releaseRequired": True}
    charge = act("startCharging") | {"retriable": True}
    script = [
        (changed("version", "2.1.0"), "VALIDATION_FAILURE"),
        (changed("nodes.0.nodePosition.x", -3), "START_NODE_OUT_OF_RANGE"),
        (changed("nodes.1.nodePosition.mapId", "cellar"), "UNKNOWN_MAP_ID"),
        (changed("nodes.1.nodePosition.x", 900), "NO_ROUTE_TO_TARGET"),
        (changed("nodes.1.actions", [act("dance")]), "INVALID_ORDER_ACTION"),
        (changed("nodes.1.actions", [charge]), "UNSUPPORTED_PARAMETER"),
        (changed("edges.0.corridor", corridor), "UNSUPPORTED_PARAMETER"),
        (changed("edges.0.maximumMobileRobotHeight", 2), "UNSUPPORTED_PARAMETER"),
        (changed("orderUpdateId", 5), None),
        (changed("orderUpdateId", 5), None),
        (changed("orderId", "another"), "OTHER_ORDER_ACTIVE"),
        (changed("orderUpdateId", 4), "OUTDATED_ORDER_UPDATE"),
        (changed("nodes.2.nodePosition.x", 3, update=5), "SAME_ORDER_UPDATE_ID"),
    ]
    with Rig(version="3.0.0", actions=load_actions(EXAMPLES / "actions.py")) as rig:
        for message, kind in script:
            assert rig.send(message)[-1:] == [kind] * bool(kind)
            if kind == "UNSUPPORTED_PARAMETER":
                last = rig.state["errors"][-1]
                assert last["errorLevel"] == "CRITICAL"
        assert last["errorDescription"].startswith("maximumMobileRobotHeight")
        assert rig.status(rig.instant("cancelOrder", "NONE", orderId="another")) == "FAILED"
        assert error_types(rig.state)[-1] == "NO_ORDER_TO_CANCEL"
        rig.instant("cancelOrder", "NONE", orderId="o")
        assert rig.send(changed("orderUpdateId", 6))[-1] == "ORDER_UPDATE_FOLLOWING_CANCEL"


def test_version_3_keeps_instant_actions_in_a_list_of_their_own():
    with Rig(version="3.0.0", start=None) as rig:
        assert not rig.state["mobileRobotPosition"]["localized"]
        assert rig.status(rig.instant("enableZoneSet", "NONE", zoneSetId="z")) == "FAILED"
        assert error_types(rig.state) == ["INVALID_INSTANT_ACTION"]
        placed = rig.instant("initializePosition", "NONE", x=0, y=0, theta=0, mapId="hall")
        assert rig.state["mobileRobotPosition"]["localized"] and not rig.state["errors"]
        assert rig.send(in_version(order([(0, 0)]), "3.0.0")) == []
        assert rig.status(placed) == "FINISHED" and rig.state["actionStates"] == []
        rig.instant("clearInstantActions", "NONE")
        assert len(rig.state["instantActionStates"]) == 1
        rig.run(0.3)
    assert rig.sent["visualization"][-1]["referenceStateHeaderId"] == rig.state["headerId"]
    (sheet,) = rig.sent["factsheet"]
    assert "supportedZones" not in sheet["typeSpecification"]
    optional = [each["parameter"] for each in sheet["protocolFeatures"]["optionalParameters"]]
    assert {"order.edges.trajectory", "order.edges.maximumSpeed"} < set(optional)
