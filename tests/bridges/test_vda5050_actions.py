"""Instant actions, a user's own actions, and the stops that no order may end."""

import math
import threading
from enum import StrEnum

import pytest

from support.vda5050 import Rig, act, at, error_types, order
from trundle import codes
from trundle_host.bridges.vda5050 import action
from trundle_host.bridges.vda5050.actions import load_actions
from trundle_host.client import Faulted
from trundle_host.errors import TrundleError
from trundle_host.owner.commands import RobotCommands
from trundle_host.settings.sources import EXAMPLES

LINE = [(0, 0), (1, 0), (2, 0)]


class Work:
    """An action that runs until the test lets it end."""

    def __init__(self):
        self.may_end = {name: threading.Event() for name in "abc"}

        @action()
        def work(context, name: str, fail: bool = False):
            """Wait."""
            while not self.may_end[name].is_set():
                context.sleep(0.001)
            if fail:
                raise OSError("the lift is stuck")
            context.equipment.loads = [{"loadId": name}]
            return f"{name} is done"

        self.actions = [work]

    def end(self, rig, task):
        self.may_end[task["actionParameters"][0]["value"]].set()
        until_ended(rig, task)


def until_ended(rig, task):
    """The action's thread lives in real time, and the robot does not."""
    for thread in threading.enumerate():
        if thread.name.startswith("action "):
            thread.join(0.1)
    rig.until(lambda: rig.status(task) in ("FINISHED", "FAILED"))


@pytest.fixture
def work():
    return Work()


@pytest.fixture
def rig(work):
    with Rig(actions=work.actions) as rig:
        yield rig


@pytest.fixture
def moving(rig):
    rig.send(order(LINE))
    rig.run(0.6)
    assert rig.state["driving"]
    return rig


def comes_to_rest(rig):
    rig.until(lambda: not rig.state["driving"])
    rig.run(0.4)
    return rig.stands_still()


def test_a_pause_keeps_the_order(moving):
    pause = moving.instant("startPause")
    assert (moving.status(pause), moving.state["paused"]) == ("RUNNING", True)
    assert comes_to_rest(moving) and moving.status(pause) == "FINISHED"
    assert moving.send(order([*LINE, (2.1, 0)], update=1, first=2)) == []
    assert moving.stands_still()
    assert moving.status(moving.instant("stopPause")) == "FINISHED"
    assert not moving.state["paused"]
    moving.finish()
    assert moving.pose.x_m == pytest.approx(2.1, abs=0.005)


def test_an_order_for_a_paused_vehicle_waits(rig):
    rig.instant("startPause")
    assert rig.send(order([(0, 0), (0.2, 0)])) == []
    assert rig.stands_still()
    rig.instant("stopPause")
    rig.finish()


def test_an_old_stop_pause_that_comes_again_does_not_end_a_new_pause(moving):
    moving.instant("startPause")
    old = moving.instant("stopPause")
    moving.instant("startPause")
    moving.send({"actions": [old]}, "instantActions")
    assert comes_to_rest(moving) and moving.state["paused"]


@pytest.mark.parametrize("how", ["a temporary node", "a wide deviation"])
def test_after_a_cancel_in_mid_edge_a_new_order_starts_from_there(rig, how):
    later = act("work", name="a")
    rig.send(order([(0, 0), at(1.5, 0, [later])]))
    rig.until(lambda: rig.pose.x_m > 0.2)
    cancel = rig.instant("cancelOrder")
    assert (rig.status(cancel), rig.status(later)) == ("RUNNING", "FAILED")
    until_ended(rig, cancel)
    assert (rig.status(cancel), rig.state["driving"]) == ("FINISHED", False)
    assert (rig.state["orderId"], rig.state["nodeStates"], rig.state["edgeStates"]) == ("o", [], [])
    assert rig.send(order([(0, 0), (1.5, 0), (2, 0)], update=1, first=1)) == ["orderUpdateError"]
    assert rig.status(rig.instant("cancelOrder")) == "FAILED"
    assert error_types(rig.state)[-1] == "noOrderToCancel"

    x_m = rig.pose.x_m
    first = at(x_m, 0) if how == "a temporary node" else at(0, 0, allowedDeviationXY=1)
    rig.trace.clear()
    assert rig.send(order([first, (0.8, 0)], "next")) == []
    rig.finish()
    assert 0.3 < x_m <= min(state.pose.x_m for state in rig.trace)
    assert rig.pose.x_m == pytest.approx(0.8, abs=0.005)


def test_a_cancel_finishes_only_once_a_slow_drive_has_rolled_out():
    with Rig("sim.wheel_lag_s=0.4", "robot.motor_lag_s=0.4", check=False) as rig:
        rig.send(order(LINE))
        rig.until(lambda: rig.pose.x_m > 0.2)
        until_ended(rig, rig.instant("cancelOrder"))
        x_m = rig.state["agvPosition"]["x"]
        rig.run(1.5)
        assert rig.pose.x_m == pytest.approx(x_m, abs=0.004)


def test_hard_runs_alone_and_soft_beside_others_and_both_stop_the_robot(rig, work):
    a, b, c = act("work", "SOFT", name="a"), act("work", "NONE", name="b"), act("work", name="c")
    rig.send(order([(0, 0), at(0.3, 0, [a, b, c]), (0.6, 0)]))
    rig.until(lambda: rig.status(a) != "WAITING")
    assert rig.pose.x_m == pytest.approx(0.3, abs=0.005) and rig.stands_still()
    assert [rig.status(each) for each in (a, b, c)] == ["RUNNING", "RUNNING", "WAITING"]
    work.end(rig, a)
    assert rig.stands_still() and rig.status(c) == "WAITING"
    work.end(rig, b)
    assert rig.stands_still() and rig.status(c) == "RUNNING"
    work.end(rig, c)
    rig.finish()
    assert rig.state["actionStates"][2]["resultDescription"] == "c is done"
    assert rig.state["loads"] == [{"loadId": "c"}]


def test_an_action_that_does_not_block_runs_while_driving_and_ends_with_its_edge(rig, work):
    on_edge, on_node = act("work", "NONE", name="a"), act("work", "NONE", name="b")
    rig.send(order([(0, 0), at(1, 0, [on_node], {"actions": [on_edge]}), (2, 0)]))
    rig.until(lambda: rig.pose.x_m > 0.9)
    assert (rig.status(on_edge), rig.status(on_node)) == ("RUNNING", "WAITING")
    rig.until(lambda: rig.status(on_node) == "RUNNING")
    assert rig.robot.state.v_m_s > 0.8
    until_ended(rig, on_edge)
    assert rig.status(on_edge) == "FINISHED"
    rig.finish()
    assert rig.send(order([(2, 0)], "next")) == ["orderError"], "an action is still running"


def test_a_blocking_instant_action_stops_the_robot_while_it_runs(moving, work):
    task = moving.instant("work", name="a")
    assert moving.status(task) == "WAITING"
    assert comes_to_rest(moving) and moving.status(task) == "RUNNING"
    assert not moving.state["paused"]
    work.end(moving, task)
    moving.finish()


def test_a_stop_during_an_instant_action_outlasts_it(moving, work):
    task = moving.instant("work", name="a")
    moving.robot.protective_stop()
    work.end(moving, task)
    assert comes_to_rest(moving)


def test_a_cancel_ends_a_running_action(rig):
    task = act("work", name="a")
    rig.send(order([at(0, 0, [task]), (1, 0)]))
    rig.until(lambda: rig.status(task) == "RUNNING")
    cancel = rig.instant("cancelOrder")
    until_ended(rig, cancel)
    assert (rig.status(task), rig.status(cancel)) == ("FAILED", "FINISHED")
    assert rig.stands_still() and rig.pose.x_m == 0


def test_an_action_that_raises_has_failed_and_says_why(rig, work):
    task = act("work", name="a", fail=True)
    rig.send(order([at(0, 0, [task])]))
    work.end(rig, task)
    (error,) = rig.state["errors"]
    assert (rig.status(task), error["errorType"]) == ("FAILED", "orderActionError")
    assert "the lift is stuck" in error["errorDescription"]


def test_unknown_actions_and_wrong_parameters_are_refused(rig):
    for parameters in ({}, {"name": "a", "colour": "red"}, {"name": []}):
        rig.send(order([at(0, 0, [act("work", **parameters)])]))
        assert "the parameter" in rig.state["errors"][-1]["errorDescription"]
    assert error_types(rig.state) == ["orderError"] * 3
    assert rig.status(rig.instant("dance")) == "FAILED"
    assert rig.status(rig.instant("initPosition", x=1e12, y=0, theta=0, mapId="m")) == "FAILED"
    assert rig.send({"actions": [{}]}, "instantActions")[-1] == "validationError"


@pytest.mark.parametrize("by", ["pin", "client"])
def test_nothing_but_release_stop_ends_a_protective_stop(moving, by):
    if by == "pin":
        moving.robot.runtime.pins = codes.PROTECTIVE_PIN
        moving.run(0.1)
        assert moving.status(moving.instant("releaseStop")) == "FAILED"
        moving.robot.runtime.pins = 0
    else:
        moving.robot.protective_stop()
    assert comes_to_rest(moving) and moving.state["safetyState"]["fieldViolation"]
    moving.send(order([*LINE, (3, 0)], update=1, first=2))
    assert moving.status(moving.instant("stopPause")) == "FAILED"
    moving.instant("clearFaults")
    until_ended(moving, moving.instant("cancelOrder"))
    assert moving.send(order([moving.pose[:2], (0.6, 0)], "next")) == ["protectiveStop"]
    assert moving.stands_still()
    assert moving.status(moving.instant("releaseStop", stops=99)) == "FAILED"
    assert moving.status(moving.instant("releaseStop")) == "FINISHED"
    moving.finish()
    assert not moving.state["safetyState"]["fieldViolation"]


def test_a_fault_is_fatal_and_clearing_it_moves_nothing(moving):
    moving.robot.emergency_stop()
    assert comes_to_rest(moving)
    (error,) = moving.state["errors"]
    assert (error["errorType"], error["errorLevel"]) == ("emergencyStop", "FATAL")
    assert moving.state["safetyState"]["eStop"] == "MANUAL"
    assert moving.status(moving.instant("stopPause")) == "FAILED"
    moving.instant("clearFaults")
    assert moving.stands_still() and moving.state["safetyState"]["eStop"] == "NONE"
    moving.instant("stopPause")
    moving.finish()
    assert moving.pose.x_m == pytest.approx(2, abs=0.005)


def test_a_fault_that_comes_with_stop_pause_is_only_reported(moving, monkeypatch):
    moving.instant("startPause")
    assert comes_to_rest(moving)

    def resume(stops):
        """As on a real link, where the fault's tick and the request cross."""
        moving.robot.emergency_stop()
        raise Faulted(("emergency_stop",))

    monkeypatch.setattr(moving.robot, "resume", resume)
    moving.instant("stopPause")
    assert moving.stands_still() and error_types(moving.state) == ["emergencyStop"]


def test_after_its_log_has_failed_stop_pause_says_so_and_goes_on(moving):
    moving.robot.backend.call(RobotCommands.pause_for_log, "the disk is full")
    moving.instant("startPause")  # the rig's own sleep would raise the failure first
    moving.instant("stopPause")
    moving.finish()
    assert [each["errorDescription"] for each in moving.state["errors"]] == ["the disk is full"]


def test_a_board_that_restarts_ends_the_order_and_says_so(moving):
    moving.robot.runtime.reset()
    for _ in range(500):
        try:
            moving.step()
        except TrundleError:
            moving.vehicle.step()
    assert "orderAborted" in error_types(moving.state)
    assert moving.state["nodeStates"] == [] and moving.stands_still()
    assert not moving.state["agvPosition"]["positionInitialized"]


def test_the_factsheet_comes_from_the_settings_and_the_actions():
    actions = load_actions(EXAMPLES / "actions.py")
    with Rig("limits.speed_m_s=0.7", "robot.track_m=0.4", actions=actions, height_m=1.2) as rig:
        rig.instant("factsheetRequest")
    _, sheet = rig.sent["factsheet"]
    sizes = sheet["physicalParameters"]
    assert (sizes["speedMax"], sizes["heightMax"], sizes["width"]) == (0.7, 1.2, 0.4)
    assert [w["position"]["y"] for w in sheet["agvGeometry"]["wheelDefinitions"]] == [0.2, -0.2]
    listed = {each["actionType"]: each for each in sheet["protocolFeatures"]["agvActions"]}
    assert {"startPause", "cancelOrder", "initPosition", "drop"} < set(listed)
    load_id = {"key": "loadId", "valueDataType": "STRING", "isOptional": True}
    assert load_id in listed["pick"]["actionParameters"]


def test_the_factsheet_gives_an_enum_the_type_of_its_values():
    Side = StrEnum("Side", "left right")

    @action()
    def push(context, side: Side, then: Side | None = None):
        """Push a load off."""

    with Rig(actions=[push]) as rig:
        listed = rig.sent["factsheet"][0]["protocolFeatures"]["agvActions"][-1]
    assert [each["valueDataType"] for each in listed["actionParameters"]] == ["STRING"] * 2


def test_a_state_goes_out_each_second_with_the_battery():
    with Rig(battery_v=(20, 28)) as rig:
        rig.run(3.1)
        volts = rig.robot.health.battery_v
        assert len(rig.sent["state"]) == 4
        battery = rig.state["batteryState"]
        assert math.isclose(battery["batteryCharge"], (volts - 20) / 0.08, abs_tol=0.1)
        rig.vehicle.equipment.battery_percent = 12
        rig.step()
        assert error_types(rig.state) == ["batteryLow"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1\n", "no function in it is marked"),
        ("x = 1\n1 / 0\n", "line 2: ZeroDivisionError"),
        ("def pick(:\n", "SyntaxError"),
        ("from trundle_host.bridges.vda5050 import *\n@action\ndef f(c): ...\n", "brackets"),
        ("from trundle_host.bridges.vda5050 import *\n@action()\ndef f(): ...\n", "context"),
        ("from trundle_host.bridges.vda5050 import *\n@action()\nasync def f(c): ...\n", "async"),
    ],
)
def test_a_bad_file_of_actions_gets_one_line(tmp_path, text, cause):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(TrundleError, match=cause):
        load_actions(tmp_path / "mine.py")
