"""What the ROS node makes the robot do, in simulated time and without ROS."""

import math

import pytest

from support.served import serving, until
from trundle_host.bridges.ros2.collision_monitor import CollisionMonitor
from trundle_host.bridges.ros2.driver import INVALID_PATH, NO_PROGRESS, UNKNOWN, Driver
from trundle_host.client import Node, Pose, Refused, TrundleError, connect
from trundle_host.settings import Settings


def dense(start, goal):
    steps = math.ceil(math.dist(start, goal) / 0.05)
    (x, y), (u, v) = start, goal
    return [Node(x + (u - x) * at / steps, y + (v - y) * at / steps) for at in range(steps + 1)]


class Rig:
    def __init__(self, robot, monitored=False):
        self.robot = robot
        self.monitor = CollisionMonitor(robot, Settings(), 3) if monitored else None
        self.driver = Driver(robot, 0.05, self.monitor)
        self.answer = None  # what the collision monitor makes of a speed and a turn rate
        self.fastest_m_s = 0

    @property
    def x_m(self):
        return self.robot.state.pose.x_m

    def give(self, x_m, is_goal=False):
        return self.driver.offer(dense(self.robot.state.pose[:2], (x_m, 0)), is_goal)

    def run(self, seconds):
        for _ in range(round(seconds / 0.05)):
            if self.answer and self.driver.has_path:
                self.driver.take_velocity(*self.answer(*self.monitor.question(self.robot.state)))
            self.driver.step()
            self.robot.sleep(0.05)
            self.fastest_m_s = max(self.fastest_m_s, self.robot.state.v_m_s)


@pytest.fixture
def robot():
    with connect("cpython", start=Pose(0, 0, 0)) as robot:
        yield robot


@pytest.fixture
def rig(robot):
    return Rig(robot)


@pytest.mark.parametrize("corners", [[(1, 0)], [(0.6, 0), (0.6, 0.6), (0, 0)]])
def test_a_path_that_is_published_for_ever_is_driven_once(rig, corners):
    nodes = [Node(0, 0), *(Node(*corner) for corner in corners)]
    for _ in range(35):
        rig.driver.offer(nodes)
        rig.run(0.4)
    arrivals = [event for event in rig.robot.poll() if type(event).__name__ == "Arrived"]
    assert len(arrivals) == 1 and rig.robot.state.activity == "arrived"
    assert rig.robot.state.pose[:2] == pytest.approx(corners[-1], abs=0.01)


def test_a_path_that_turns_back_is_driven_after_a_stop(rig):
    rig.give(5)
    rig.run(1)
    trip = rig.give(-0.3)
    rig.run(10)
    assert trip.outcome.arrived and rig.x_m == pytest.approx(-0.3, abs=0.01)


def test_a_path_that_is_refused_ends_the_one_before(rig):
    rig.give(5)
    rig.run(0.5)
    trip = rig.driver.offer([Node(0, 0), Node(math.nan, 0)])
    with pytest.raises(TrundleError):
        rig.run(2)
    assert trip.outcome.error_code == INVALID_PATH
    assert rig.robot.wait(30) is None and rig.x_m < 1


def test_a_zero_velocity_brakes_and_the_planners_next_path_does_not_undo_that(rig):
    trip = rig.give(20)
    rig.run(2.5)
    assert rig.robot.state.v_m_s == 1
    with pytest.raises(TrundleError, match="a path is being driven"):
        rig.driver.take_velocity(0.5, 0)
    x_m = rig.x_m
    rig.driver.take_velocity(0, 0)
    for _ in range(3):
        with pytest.raises(TrundleError, match="a zero cmd_vel has stopped"):
            rig.give(20)
        rig.run(1)
    braking_m = 1 / (2 * Settings().limits.brake_m_s2)
    assert rig.robot.state.at_rest and rig.x_m - x_m < braking_m + 0.1
    assert trip.outcome.error_code == UNKNOWN
    rig.driver.take_velocity(0.1, 0)
    rig.run(0.1)
    trip = rig.give(3)
    rig.run(5)
    assert trip.outcome.arrived


def test_no_path_ends_a_stop(rig):
    rig.give(5)
    rig.run(0.5)
    rig.robot.protective_stop()
    for goal_m in (2, 1, 0.5):
        rig.give(goal_m)
        rig.run(0.5)
    assert rig.robot.state.at_rest and rig.x_m < 0.2
    rig.robot.resume()
    rig.run(4)
    assert rig.x_m == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("monitored", [False, True])
def test_paths_that_keep_coming_wait_for_resume_after_a_fault(robot, monitored):
    rig = Rig(robot, monitored)
    rig.answer = (lambda *asked: asked) if monitored else None
    rig.give(5)
    rig.run(0.5)
    robot.emergency_stop()
    rig.give(2)
    rig.run(0.2)
    robot.clear()
    answer, rig.answer = rig.answer, None
    trip = rig.give(0.5)
    rig.run(1)
    rig.answer = answer
    rig.run(1)
    assert robot.state.at_rest and rig.x_m < 0.2
    robot.resume()
    rig.run(4)
    assert trip.outcome.arrived


def test_the_collision_monitor_passes_slows_and_stops_a_goal(robot):
    rig = Rig(robot, monitored=True)
    trip = rig.give(30, is_goal=True)
    rig.run(1)
    assert rig.x_m == 0, "without an answer it does not set off"
    rig.answer = lambda *asked: asked
    rig.run(2.5)
    assert robot.state.v_m_s == 1
    rig.answer = lambda v, w: (min(v, 0.3), w)
    rig.run(2)
    assert robot.state.v_m_s == pytest.approx(0.3)
    for stop in (lambda *_: (0, 0)), None:
        rig.answer = stop
        rig.run(2.5)
        assert robot.state.at_rest and trip.outcome is None
        rig.answer = lambda *asked: asked
        rig.run(1)
        assert robot.state.v_m_s > 0.3
    rig.answer = lambda *_: (0, 0)
    rig.run(3.5)
    assert trip.outcome.error_code == NO_PROGRESS and robot.health.speed_limit_m_s is None


def test_the_collision_monitors_late_answer_is_not_driven_but_a_later_velocity_is(robot):
    rig = Rig(robot, monitored=True)
    rig.answer = lambda *asked: asked
    trip = rig.give(0.3, is_goal=True)
    while not trip.outcome:
        rig.run(0.05)
    rig.driver.take_velocity(0.15, 0)
    rig.run(2)
    assert rig.x_m == pytest.approx(0.3, abs=0.002)
    rig.driver.take_velocity(0.15, 0)
    rig.run(0.2)
    assert robot.state.v_m_s > 0


@pytest.mark.parametrize("load_m", [None, 0.6])
def test_the_collision_monitor_slows_a_turn_on_the_spot(robot, load_m):
    robot.set_footprint(load_m)
    rig = Rig(robot, monitored=True)
    rig.answer = lambda *asked: asked
    rig.driver.offer([Node(0, 0, heading_deg=179)], is_goal=True)
    until_s = robot.now() + 2
    while robot.state.w_rad_s < 1.2 and robot.now() < until_s:
        rig.run(0.05)
    assert robot.state.w_rad_s >= 1.2, "an answer that allows all is no limit"
    rig.answer = lambda v, w: (v, min(w, 0.3))
    rig.run(1)
    assert robot.state.w_rad_s == pytest.approx(0.3, abs=0.03)


def test_a_speed_limit_never_lifts_that_of_another_program(rig):
    rig.robot.limit_speed(0.4)
    for asked_m_s, top_m_s in (0.8, 0.4), (0.2, 0.2), (None, 0.4):
        rig.driver.speed_cap.asked_m_s, rig.fastest_m_s = asked_m_s, 0
        rig.give(rig.x_m + 0.6)
        rig.run(5)
        assert rig.fastest_m_s == pytest.approx(top_m_s) and rig.robot.health.speed_limit_m_s == 0.4


def test_it_commands_only_while_it_drives_and_leaves_another_clients_route_alone(tmp_path):
    with (
        serving(tmp_path) as served,
        connect(served.on, take_over=False) as robot,
        connect(served.on, take_over=False) as other,
    ):
        rig = Rig(robot)
        trip = rig.give(0.3)
        rig.driver.step()
        with pytest.raises(Refused, match="in command"):
            other.follow([(1, 0)])
        with pytest.raises(Refused):
            robot.give_up_command()
        until(lambda: rig.driver.step() or (trip.outcome and not robot.in_command))
        other.follow([(0.3, 0), (0.8, 0)], go=False)
        refused = rig.give(2)
        with pytest.raises(Refused, match="in command"):
            rig.driver.step()
        rig.driver.take_velocity(0, 0)
        rig.driver.forget_path()
        rig.driver.step()
        other.resume()
        assert other.wait(60) and refused.outcome.error_code == UNKNOWN
