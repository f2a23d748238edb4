"""A mission that is changed, or whose holder dies, does each node's work once and on its floor."""

from dataclasses import replace

import pytest

from support.shifts.site import Site
from support.shifts.warehouse import HOME
from trundle_host.analysis.check import check_log
from trundle_host.client import LinkError, Node, NodePassed

A, B, C = Node(0, 0, "a"), Node(1.5, 0, "b"), Node(3, 0, "c")
ABOVE_B, ABOVE_C = Node(1.5, 1.5, "above b"), Node(3, 1.5, "above c")
HOLD = replace(B, hold=True)


class Run:
    def __init__(self, site):
        self.site = site
        self.robot = site.connect()
        self.robot.begin(start=HOME)
        self.passed = []
        self.places = []

    def until(self, condition):
        for _ in range(600):
            self.passed += [each.node for each in self.robot.poll() if isinstance(each, NodePassed)]
            if condition(state := self.robot.state):
                return
            self.places.append(state.pose[:2])
            self.robot.sleep(0.05)
        raise AssertionError(state)

    def until_x(self, x_m):
        self.until(lambda state: state.pose.x_m >= x_m)

    def through_the_hold(self):
        self.until(lambda state: state.holding)
        self.robot.release()

    def arrive(self):
        """Returns the mission's own nodes, as they have been reported."""
        self.until(lambda state: state.activity == "arrived" or state.holding)
        assert not self.robot.state.holding
        return [name for name in self.passed if name != "branch"]

    def restart_service(self, after_ticks=1, busy=lambda: None):
        self.site.after(after_ticks, self.site.kill_service)
        with pytest.raises(LinkError):
            busy()
            self.robot.sleep(5)
        for _ in range(30):
            self.site.step()
        self.site.start_service()
        while not self.robot.connected:
            self.site.step()
        self.robot.clear()


@pytest.fixture
def run(tmp_path):
    with Site(tmp_path) as site:
        yield Run(site)


def test_a_goal_can_be_refined_on_the_last_edge_after_a_hold(run):
    run.robot.follow([A, HOLD, C])
    run.through_the_hold()
    run.until_x(2)
    run.robot.reroute([A, HOLD, replace(C, x=3.002)])
    assert run.arrive() == ["a", "b", "c"]


def test_a_goal_that_is_refined_at_the_last_moment_is_reported_once(run):
    run.robot.follow([A, B])
    run.until_x(1.48)
    run.robot.reroute([A, replace(B, y=0.001)])
    assert run.arrive() == ["a", "b"]


def test_the_same_route_is_harmless_after_a_pose_was_set_on_the_way(run):
    run.robot.follow([A, HOLD, C])
    run.until(lambda state: state.holding)
    run.robot.set_pose(run.site.body.pose)
    run.robot.follow([A, HOLD, C])
    run.robot.sleep(1)
    assert run.robot.state.holding
    run.robot.pause()
    run.robot.set_pose(run.site.body.pose)
    run.robot.resume()
    run.robot.release()
    run.until_x(2)
    run.robot.follow([A, HOLD, C])
    assert run.arrive() == ["a", "b", "c"]


@pytest.mark.parametrize("onward", [[ABOVE_B, ABOVE_C], [A, Node(0, 1.5, "above a")], [C]])
def test_a_reroute_that_goes_on_from_the_old_goal_skips_no_corner(run, onward):
    onward = [replace(node, id=f"then {node.id}") for node in onward]
    run.robot.follow([A, B])
    run.until_x(0.3)
    run.robot.reroute([A, B, *onward])
    assert run.arrive() == ["a", "b", *(node.id for node in onward)]
    assert min(abs(complex(x - onward[0].x, y - onward[0].y)) for x, y in run.places) < 0.25


@pytest.mark.parametrize("x_m", [0.9, 1.4, 1.499])
def test_another_way_on_from_a_wait_begins_at_that_node(run, x_m):
    wait = replace(B, wait_s=1)
    run.robot.follow([A, wait, C])
    run.until_x(x_m)
    if x_m > 1.49:
        run.until(lambda state: state.last_node == "b")
    run.robot.reroute([A, wait, ABOVE_B])
    assert run.arrive() == ["a", "b", "above b"]
    assert max(x for x, _ in run.places) < 1.508


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_corner_that_a_late_reroute_returns_to_is_reported_once(run, cancelled):
    run.robot.follow([A, B, ABOVE_B])
    run.until_x(1)
    run.robot.reroute([A, B, C])
    if cancelled:
        run.until(lambda state: state.last_node == "b")
        run.robot.cancel()
        run.until(lambda state: state.activity == "idle")
        run.robot.follow([A, B, C])
    assert run.arrive() == ["a", "b", "c"]


@pytest.mark.parametrize(("again", "more"), [([HOLD, C], []), ([A, HOLD, C, ABOVE_C], ["above c"])])
def test_after_arriving_a_shorter_or_a_longer_route_is_still_the_same(run, again, more):
    run.robot.follow([A, HOLD, C])
    run.through_the_hold()
    run.arrive()
    run.robot.follow(again)
    assert run.arrive() == ["a", "b", "c", *more]


@pytest.mark.parametrize("ticks", range(1, 16, 2))
def test_whenever_the_service_dies_in_a_cancel_and_a_follow_the_hold_stays_done(run, ticks):
    def cancel_and_follow():
        run.robot.cancel()
        run.robot.wait_for_rest()
        run.robot.follow([A, HOLD, C, ABOVE_C])

    run.robot.follow([A, HOLD, C, ABOVE_C])
    run.through_the_hold()
    run.until_x(1.6)
    run.restart_service(ticks, cancel_and_follow)
    run.robot.follow([A, HOLD, C, ABOVE_C])
    assert run.arrive() == ["a", "b", "c", "above c"]


def test_a_route_that_was_joined_in_mid_edge_keeps_its_ids_over_a_restart(run):
    run.robot.follow([A, B, C])
    run.until_x(0.3)
    run.robot.cancel()
    run.until(lambda state: state.activity == "idle")
    run.robot.follow([A, B, C], go=False)
    run.robot.sleep(0.5)
    run.restart_service()
    assert run.robot.route[-2:] == [B, C]


def test_a_restart_at_a_released_hold_does_not_take_the_robot_for_one_that_was_moved(run):
    run.robot.follow([A, HOLD, ABOVE_B])
    run.through_the_hold()
    run.restart_service()
    run.robot.follow([HOLD, ABOVE_B])
    assert run.arrive() == ["a", "b", "above b"]


def test_a_wait_that_is_over_stays_over_after_a_restart_and_a_take_over(run):
    mission = [A, replace(B, wait_s=3), ABOVE_B]
    run.robot.follow(mission)
    run.until(lambda state: state.last_node == "b" and state.activity == "turning")
    run.restart_service()
    run.robot.begin()
    run.robot.follow(mission)
    run.robot.sleep(2)
    assert run.robot.state.pose.y_m > 0.2


@pytest.mark.parametrize("x_m", [0, 0.2])
def test_check_finds_no_false_error_on_the_path_that_follows_a_hole(run, x_m):
    run.robot.follow([A, B, C])
    run.until_x(x_m)
    run.restart_service()
    run.robot.resume()
    run.until_x(run.robot.state.pose.x_m + 0.1)
    run.robot.reroute([A, B, C, ABOVE_C])
    run.arrive()
    run.robot.sleep(0.5)
    failed = {result.rule for result in check_log(run.site.logs).failures}
    assert failed <= {"record", "faults"}


@pytest.mark.parametrize("x_m", [0.1, 1.4])
def test_a_hold_that_both_routes_share_is_reported_by_its_new_id(run, x_m):
    run.robot.follow([A, HOLD, C])
    run.until_x(x_m)
    run.robot.reroute([A, replace(HOLD, id="pick"), ABOVE_B])
    run.through_the_hold()
    assert run.arrive() == ["a", "pick", "above b"]
