"""A scanner's warning and protective fields, and the larger footprint of a load."""

import math

import pytest

from support.floors import RECTANGLE, room, write_map
from support.links import HOME, small_board
from trundle.codes import EMERGENCY_PIN, PROTECTIVE_PIN, SLOW_PIN
from trundle_host.analysis.check import check_log
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import Edge, Node, Pose, Refused, TrundleError, connect
from trundle_host.files.readers.maps import read_map
from trundle_host.log import open_log
from trundle_host.model.footprint import Footprint
from trundle_host.settings import load_settings

QUICK = "loop.rate_hz=50"
BY_ITSELF = "safety.auto_resume_s=1"


def robot_with(*settings, start=HOME, **options):
    return connect("cpython", load_settings(None, [QUICK, *settings]), start=start, **options)


def break_field(robot, pins=PROTECTIVE_PIN, seconds=1.5):
    robot.runtime.pins = pins
    robot.sleep(seconds)
    robot.runtime.pins = 0


def states_until_rest(robot):
    for state in robot.states():
        yield state
        if state.at_rest:
            return


def test_the_warning_field_slows_the_robot_while_it_is_broken(tmp_path):
    log = tmp_path / "run.mcap"
    with robot_with("safety.warning_speed_m_s=0.1", log=log) as robot:
        robot.follow([(0, 0), (6, 0)])
        robot.sleep(2.5)
        assert (robot.state.speed_cap_m_s, robot.state.warning_field) == (None, False)
        break_field(robot, SLOW_PIN, 10)
        state = robot.state
        assert (state.v_m_s, state.speed_cap_m_s, state.warning_field) == (0.1, 0.1, True)
        assert (state.held, state.stops, state.stop_inputs) == ((), 0, ())
        robot.limit_speed(0.5)
        robot.sleep(1.5)
        assert (robot.state.v_m_s, robot.state.speed_cap_m_s) == (0.5, 0.5)
        robot.wait(20)
    assert check_log(log).passed
    assert verify(open_log(log), "cpython").identical


@pytest.mark.parametrize("by_the_field", [False, True])
def test_a_cap_bounds_the_furthest_corner_in_a_turn_on_the_spot(by_the_field, tmp_path):
    turning_m = math.hypot(0.45, 0.3)
    with robot_with(*RECTANGLE, "safety.warning_speed_m_s=0.1", log=tmp_path / "a.mcap") as robot:
        if by_the_field:
            robot.runtime.pins = SLOW_PIN
        else:
            robot.limit_speed(0.1)
        robot.follow([Pose(0, 0, 3)])
        fastest_rad_s = max(state.w_rad_s for state in states_until_rest(robot))
        assert robot.wait(1)
        assert fastest_rad_s * turning_m == pytest.approx(0.1, rel=1e-3)
        robot.set_footprint(1.0)
        robot.jog(0, 2)
        robot.sleep(0.2)
        assert robot.state.w_rad_s == pytest.approx(0.1, rel=1e-3)
    assert check_log(tmp_path / "a.mcap").passed


def test_by_default_a_clear_field_ends_no_stop():
    with robot_with() as robot:
        robot.follow([(0, 0), (3, 0)])
        break_field(robot)
        robot.sleep(5)
        assert robot.state.held == ("protective_stop",)


def test_it_goes_on_once_the_field_has_been_clear_for_the_whole_time(tmp_path):
    with robot_with(BY_ITSELF, log=tmp_path / "run.mcap") as robot:
        robot.follow([(0, 0), (3, 0)])
        robot.sleep(1)
        for _ in range(2):
            break_field(robot)
            robot.sleep(0.9)
            assert (robot.state.activity, robot.state.v_m_s) == ("protective_stop", 0)
        robot.sleep(0.2)
        assert (robot.state.activity, robot.state.held) == ("driving", ())
        assert robot.wait(10)
    assert check_log(tmp_path / "run.mcap").passed


def test_a_route_that_is_given_during_such_a_stop_starts_after_it():
    with robot_with(BY_ITSELF) as robot:
        robot.runtime.pins = PROTECTIVE_PIN
        robot.sleep(0.1)
        robot.follow([(0, 0), (0.3, 0)])
        break_field(robot)
        assert robot.state.pose.x_m == 0
        assert robot.wait(10)


@pytest.mark.parametrize("stop", ["pause", "protective_stop", "emergency_stop", "button"])
@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_it_never_ends_a_stop_that_somebody_asked_for(stop, when):
    with robot_with(BY_ITSELF) as robot:
        robot.follow([(0, 0), (3, 0)])
        robot.sleep(0.5)
        for moment, pins in (("before", 0), ("during", PROTECTIVE_PIN), ("after", 0)):
            robot.runtime.pins = pins
            robot.sleep(0.2)
            if moment == when and stop == "button":
                break_field(robot, pins | EMERGENCY_PIN, 0.1)
            elif moment == when:
                getattr(robot, stop)()
        robot.clear()
        robot.sleep(3)
        assert robot.state.at_rest
        robot.resume()
        assert robot.wait(10)


def test_it_ends_no_hold_and_starts_no_route_that_waits():
    with robot_with(BY_ITSELF) as robot:
        robot.follow([(0, 0), Node(0.2, 0, hold=True), (0.4, 0)], go=False)
        for x_m, go_on in ((0, robot.resume), (0.2, robot.release)):
            break_field(robot)
            robot.sleep(2)
            assert (robot.state.activity, robot.state.held) == ("paused", ())
            assert robot.state.pose.x_m == pytest.approx(x_m, abs=0.002)
            go_on()
            robot.sleep(3)
        assert robot.state.activity == "arrived"


def test_it_does_not_go_on_for_a_program_that_has_closed():
    board = small_board(QUICK, BY_ITSELF)
    with connect(board) as robot:
        robot.follow([(0, 0), (3, 0)])
        break_field(robot)
        robot.sleep(0.5)
    for _ in range(100):
        board.exchange(b"")
    assert (board.controller.pose.x_m, board.loop.core.faults) == (0, 0)


def test_a_load_is_refused_where_only_the_robot_fits():
    aisle = [(0, 0), Node(1, 0, edge=Edge(clearance_m=0.3))]
    with robot_with() as robot:
        robot.set_footprint(width_m=0.7, front_m=0.5)
        assert robot.health.footprint == Footprint(0.5, 0.2, 0.7)
        with pytest.raises(TrundleError, match="too narrow"):
            robot.follow(aisle)
        robot.set_footprint()
        robot.follow(aisle)
        robot.sleep(0.5)
        with pytest.raises(Refused, match="moving"):
            robot.set_footprint(0.25)
        assert robot.wait(10)
        with pytest.raises(TrundleError, match=r"robot's own 0\.2"):
            robot.set_footprint(0.1)


def test_at_a_hold_the_rest_of_the_route_is_planned_for_the_load(tmp_path):
    wide = Edge(clearance_m=0.5)
    route = [(0, 0), Node(0.5, 0, "pick", hold=True, edge=wide)]
    route += [Node(2, 0, "corner", edge=wide), Node(2, 2, "drop", edge=wide)]
    with robot_with(log=tmp_path / "run.mcap") as robot:
        robot.follow(route)
        robot.wait_for_rest()
        with pytest.raises(TrundleError, match="too narrow"):
            robot.set_footprint(0.6)
        assert (robot.health.footprint, robot.state.holding) == (None, True)
        robot.poll()
        robot.set_footprint(0.42)
        robot.sleep(1)
        assert (robot.state.holding, robot.state.last_node) == (True, "pick")
        robot.release()
        assert robot.wait(20).node == "drop"
        corners = [each.corner for each in robot.poll() if hasattr(each, "corner")]
    assert corners[-1].deviation_m < 0.1  # Without the load it cuts the corner by 0.15 m.
    review = check_log(tmp_path / "run.mcap")
    assert review.passed
    (clearance,) = (each for each in review.results if each.rule == "clearance")
    assert clearance.limit == pytest.approx(0.08)


def test_the_map_and_check_use_the_footprint_of_the_moment(tmp_path):
    log, start = tmp_path / "run.mcap", Pose(1, 0.5, 0)
    floor = read_map(write_map(tmp_path, room(4, 2)))
    with robot_with(start=start, floor=floor, log=log) as robot:
        robot.follow([(1, 0.5), (1.5, 0.5)])
        robot.wait(10)
        robot.set_footprint(0.6)
        with pytest.raises(TrundleError, match="blocked"):
            robot.follow([(1.5, 0.5), (2, 0.5)])
        jogged_s = robot.now()
        robot.jog(0.1, 0)
        robot.sleep(1)
    (failure,) = check_log(log).failures
    assert failure.rule == "footprint"
    assert failure.t_s == pytest.approx(jogged_s, abs=0.2)


def test_the_footprint_outlives_a_take_over_and_a_reset():
    board = small_board(QUICK)
    aisle = [(0, 0), Node(1, 0, edge=Edge(clearance_m=0.3))]
    with connect(board) as robot:
        robot.set_footprint(0.4)
    with connect(board) as robot:
        robot.sleep(1.2)
        assert robot.health.footprint == Footprint(radius_m=0.4)
        board.reset()
        while board.loop.cores < 2:
            try:
                robot.set_pose(HOME)
            except TrundleError:
                continue
        assert board.loop.core.pilot.route.footprint.half_um == 400_000
        with pytest.raises(TrundleError, match="too narrow"):
            robot.follow(aisle)
