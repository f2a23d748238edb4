"""What real fleet managers send, and actions that move the robot."""

import math
import time

import pytest

from support.vda5050 import Rig, act, at, error_types, order
from trundle import codes
from trundle_host.bridges.vda5050 import action
from trundle_host.bridges.vda5050.actions import load_actions
from trundle_host.client import Node, Pose
from trundle_host.log import open_log
from trundle_host.settings.sources import EXAMPLES

LINE = [(0, 0), (0.3, 0), (0.6, 0)]


class Station:
    def __init__(self):
        self.picked_at = []

        @action()
        def pick(context, loadId: str, height: float = 0.1):
            """Note the place."""
            self.picked_at.append(context.robot.state.pose)

        @action()
        def enter(context, distance: float = 0.3, then: str = "wait"):
            """Drive straight ahead."""
            x_m, y_m, heading_rad = context.robot.state.pose
            ahead = distance * math.cos(heading_rad), distance * math.sin(heading_rad)
            context.robot.follow([Node(x_m + ahead[0], y_m + ahead[1])])
            if then == "wait":
                context.robot.wait()
            elif then == "idle":  # The test alone lets the simulated time pass.
                context.cancelled.wait(60)
            elif then == "fail":
                raise TimeoutError("no marker")

        self.actions = [pick, enter]


@pytest.fixture
def station():
    return Station()


@pytest.fixture
def rig(station):
    with Rig(actions=station.actions) as rig:
        yield rig


def until_ended(rig, task):
    """The action's thread lives in real time, so it gets a moment at each step."""
    rig.until(lambda: time.sleep(0.0005) or rig.status(task) in ("FINISHED", "FAILED"))
    return rig.status(task)


def test_cancel_order_clears_a_refusal_even_without_an_order(rig):
    assert rig.send(order([(3, 0), (4, 0)])) == ["orderError"]
    assert rig.send(b"{") == ["orderError", "validationError"]
    rig.instant("cancelOrder", "NONE")
    assert error_types(rig.state) == ["noOrderToCancel"]


def test_an_empty_map_id_and_an_angle_beyond_pi_are_accepted(rig):
    assert rig.send(order([at(0, 0, mapId=""), at(0.2, 0, theta=3.5)], deviation=0)) == []
    rig.finish()
    assert rig.pose.heading_rad == pytest.approx(3.5 - math.tau, abs=0.02)
    assert rig.send(order([at(0.2, 0, mapId=""), at(0, 0, mapId="")], "next")) == []
    assert rig.state["agvPosition"]["mapId"] == "hall"


def test_a_message_that_comes_again_gets_no_new_state(rig):
    def count_of_answers(messages, topic="order"):
        before = len(rig.sent["state"])
        for number, message in enumerate(messages):
            rig.send(message | {"headerId": number}, topic)
        return len(rig.sent["state"]) - before

    assert count_of_answers(order([(3 + at / 100, 0), (4, 0)]) for at in range(20)) == 1
    assert count_of_answers([order(LINE)] * 20) <= 3
    for kind in "startPause", "cancelOrder", "dance":
        assert count_of_answers([{"actions": [act(kind)]}] * 20, "instantActions") <= 3
    assert count_of_answers([{"actions": [act("stateRequest")]}] * 3, "instantActions") == 3


def test_an_action_that_an_update_repeats_under_a_new_id_runs_once(rig, station):
    first, again, other = (act("pick", loadId=name) for name in "aab")
    rig.send(order([(0, 0), at(0.3, 0, [first])]))
    until_ended(rig, first)
    assert rig.send(order([(0, 0), at(0.3, 0, [again, other]), (0.6, 0)], update=1, first=1)) == []
    assert (rig.status(first), rig.status(again)) == ("FINISHED", "FINISHED")
    until_ended(rig, other)
    rig.finish()
    assert len(station.picked_at) == 2
    assert rig.send(order([(0.6, 0)], "next")) == [] and rig.state["actionStates"] == []


def test_the_standards_parameters_are_accepted_whether_or_not_the_function_has_them(rig):
    pick = act("pick", loadId="a", lhd="1", stationType="floor", height="0.2", side="left")
    assert rig.send(order([at(0, 0, [pick])])) == []
    assert until_ended(rig, pick) == "FINISHED"


def test_a_far_init_position_moves_the_origin_and_the_log_goes_on(tmp_path, cli):
    with Rig(log=tmp_path / "run.mcap") as rig:
        placed = rig.instant("initPosition", x=620, y=40, theta=0, mapId="hall")
        assert rig.status(placed) == "FINISHED"
        assert rig.send(order([(620, 40), (620.3, 40)])) == []
        rig.finish()
        assert rig.pose[:2] == pytest.approx((620.3, 40), abs=0.005)
    for name in "run.mcap", "run-2.mcap":
        assert "dentical" in cli("replay", tmp_path / name, "--on", "cpython").out
    assert tuple(open_log(tmp_path / "run-2.mcap").meta.origin_m) == (620, 40)


@pytest.mark.parametrize("goes_on", ["in the order", "by an update", "from the node", "from there"])
def test_an_action_moves_the_robot_and_it_backs_out_before_it_goes_on(rig, station, goes_on):
    enter, pick = act("enter"), act("pick", loadId="a")
    way = [(0, 0), at(0.3, 0, [enter, pick]), (0.3, 0.5)]
    rig.send(order(way if goes_on == "in the order" else way[:2], deviation=0))
    assert until_ended(rig, pick) == rig.status(enter) == "FINISHED"
    assert station.picked_at[0].x_m == pytest.approx(0.6, abs=0.005)
    rig.trace.clear()
    if goes_on != "in the order":
        assert rig.stands_still()
        following = {
            "by an update": order(way, update=1, first=1, deviation=0),
            "from the node": order([(0.3, 0), (0.3, 0.5)], "next", deviation=0),
            "from there": order([rig.pose[:2], (0.3, 0.5)], "next", deviation=0),
        }
        assert rig.send(following[goes_on]) == []
    rig.finish()
    assert rig.pose[:2] == pytest.approx((0.3, 0.5), abs=0.005) and not rig.state["errors"]
    first_turn = next(state for state in rig.trace if abs(state.pose.heading_rad) > 0.02)
    assert first_turn.pose.x_m == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(("then", "cause"), [("fail", "no marker"), ("return", "before its move")])
def test_no_move_outlasts_its_action_and_no_action_follows_a_failed_move(rig, station, then, cause):
    enter, pick = act("enter", distance=5, then=then), act("pick", "NONE", loadId="a")
    rig.send(order([at(0, 0, [enter, pick]), (0, 1)]))
    assert until_ended(rig, enter) == rig.status(pick) == "FAILED"
    rig.until(lambda: not rig.state["nodeStates"])
    assert rig.stands_still() and math.hypot(*rig.pose[:2]) < 1 and not station.picked_at
    assert error_types(rig.state) == ["orderActionError", "orderAborted"]
    assert cause in rig.state["errors"][0]["errorDescription"]


@pytest.mark.parametrize("as_instant", [False, True])
def test_a_pause_and_a_cancel_stop_the_move_of_an_action(rig, as_instant):
    if as_instant:
        enter = rig.instant("enter", distance=50, then="idle")
    else:
        enter = act("enter", distance=50, then="idle")
        rig.send(order([at(0, 0, [enter])]))
    rig.until(lambda: time.sleep(0.0005) or rig.pose.x_m > 0.05)
    pause = rig.instant("startPause")
    assert until_ended(rig, pause) == "FINISHED" and rig.stands_still()
    rig.instant("stopPause")
    rig.until(lambda: rig.state["driving"])
    assert until_ended(rig, rig.instant("cancelOrder")) == "FINISHED"
    assert rig.status(enter) == "FAILED" and rig.stands_still() and not rig.state["errors"]


def test_an_action_that_may_not_move_the_robot_raises(rig):
    passing = act("enter", "NONE")
    rig.send(order([at(0, 0, [passing]), (3, 0)]))
    assert until_ended(rig, passing) == "FAILED"
    rig.run(0.5)
    assert until_ended(rig, rig.instant("enter")) == "FAILED"
    rig.finish()
    assert rig.pose.x_m == pytest.approx(3, abs=0.005)
    none, between = (each["errorDescription"] for each in rig.state["errors"])
    assert "SOFT or HARD" in none and "between two nodes" in between


@pytest.mark.parametrize(
    "move", [lambda robot: robot.jog_duties(0.5, 0.5), lambda robot: robot.begin()]
)
def test_an_action_that_does_not_block_cannot_power_bare_motors_or_take_over(move):
    @action()
    def push(context):
        move(context.robot)

    with Rig("robot.kit=xrp", actions=[push]) as rig:
        pushing = act("push", "NONE")
        rig.send(order([at(0, 0, [pushing])]))
        assert until_ended(rig, pushing) == "FAILED" and rig.stands_still()
        assert "SOFT or HARD" in rig.state["errors"][0]["errorDescription"]


def test_an_order_gets_no_update_once_something_else_has_driven_the_robot(rig):
    rig.send(order(LINE[:2]))
    rig.finish()
    rig.robot.follow([(0.3, 0), (0.3, 0.2)])
    rig.step()
    assert rig.state["operatingMode"] == "MANUAL"
    rig.until(lambda: rig.state["operatingMode"] == "AUTOMATIC")
    assert rig.send(order(LINE, update=1, first=1)) == ["orderUpdateError"]
    assert rig.stands_still()


@pytest.mark.parametrize("cancelled", ["on the way in", "in the dock", "on the way out", "never"])
def test_the_example_docks_and_the_robot_leaves_the_dock_backwards(cancelled):
    dock, charge = act("finePositioning", stationName="charger"), act("startCharging")
    with Rig(actions=load_actions(EXAMPLES / "actions.py")) as rig:
        rig.send(order([at(0, 0, [dock, charge]), (0, 0.5)], released=0))
        if cancelled == "on the way in":
            rig.until(lambda: time.sleep(0.0005) or rig.pose.x_m > 0.1)
        else:
            assert until_ended(rig, charge) == rig.status(dock) == "FINISHED"
            assert rig.robot.state.dock == "docked" and rig.state["batteryState"]["charging"]
            assert rig.pose[:2] == pytest.approx((0.5, 0), abs=0.01)
        if cancelled in ("on the way out", "never"):
            assert rig.send(order([(0, 0), (0, 0.5)], update=1)) == []
            rig.until(lambda: rig.pose.x_m < 0.4)
        if cancelled != "never":
            assert until_ended(rig, rig.instant("cancelOrder")) == "FINISHED"
            stopped_at = rig.pose
            rig.run(0.5)  # The lagging wheels may still settle by a fraction of a millimetre.
            assert rig.pose == pytest.approx(stopped_at, abs=0.001) and rig.pose.x_m > 0.1
            assert rig.send(order([(0, 0), (0, 0.5)], "next", deviation=0)) == []
        rig.trace.clear()
        rig.finish()
        assert rig.pose[:2] == pytest.approx((0, 0.5), abs=0.005) and not rig.state["errors"]
    assert all(state.pose.x_m < 0.03 for state in rig.trace if abs(state.pose.heading_rad) > 0.05)


@pytest.mark.parametrize("order_comes", ["before", "during"])
def test_a_stop_that_ends_by_itself_needs_nothing_from_the_master(order_comes):
    with Rig("safety.auto_resume_s=1") as rig:
        if order_comes == "before":
            rig.send(order([(0, 0), (2, 0)]))
            rig.run(0.5)
        rig.robot.runtime.pins = codes.PROTECTIVE_PIN
        rig.run(2)
        assert rig.send(order([(0, 0), (2, 0)])) == ["protectiveStop"]
        rig.robot.runtime.pins = 0
        assert rig.stands_still(0.8) and rig.state["safetyState"]["fieldViolation"]
        rig.finish()
        assert rig.pose.x_m == pytest.approx(2, abs=0.005) and not rig.state["errors"]
    assert not any(state["paused"] for state in rig.sent["state"])


def test_a_vehicle_that_starts_in_a_dock_backs_out_to_the_first_node():
    with Rig("sim.marker_x_m=0.8") as rig:
        rig.robot.dock(Pose(0.3, 0, 0))
        rig.robot.wait(60)
        assert rig.send(order([rig.pose[:2], (0, 0.5)], deviation=0)) == ["orderError"]
        assert rig.send(order([(0, 0), (0, 0.5)], deviation=0)) == []
        rig.finish()
        assert rig.pose[:2] == pytest.approx((0, 0.5), abs=0.005)
    assert all(state.pose.x_m < 0.03 for state in rig.trace if abs(state.pose.heading_rad) > 0.05)
