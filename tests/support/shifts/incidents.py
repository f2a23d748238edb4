"""All that disturbs a mission. Each takes the dispatcher, and leaves the mission under way."""

import math
import re
from contextlib import contextmanager, suppress
from dataclasses import replace

from support.shifts.dispatcher import describe
from support.shifts.site import TICK_S, ClientKilled
from support.shifts.warehouse import is_loop, place
from trundle_host.client import Faulted, LinkError, Pose, TrundleError

_MID_EDGE_M = 0.4


@contextmanager
def _refusal(cause):
    try:
        yield
    except TrundleError as error:
        assert re.search(cause, str(error)), f"it is refused for the wrong cause: {error}"
    else:
        raise AssertionError(f"a call that must be refused ({cause}) is accepted")


# Routes that are sent again, or changed.


def send_again(shift):
    for _ in range(shift.chance.choice([1, 1, 4])):
        if not _may_be_a_new_lap(shift):
            shift.chance.choice([shift.robot.follow, shift.robot.reroute])(shift.route)
            shift.sleep(TICK_S)


def send_what_is_left(shift):
    ids = [node.id for node in shift.route]
    last = shift.robot.state.last_node
    if last in ids[:-1] and not _may_be_a_new_lap(shift):
        shift.route = shift.route[ids.index(last) :]
        shift.chance.choice([shift.robot.follow, shift.robot.reroute])(shift.route)


def cancel(shift):
    if not _may_be_a_new_lap(shift):
        shift.robot.cancel()
        shift.come_to_rest()
        shift.referee.allow_for_planning()
        shift.go_on()


def reroute(shift):
    """It goes another way from a node ahead, which may be too near for the robot to turn at."""
    nodes, passed = shift.referee.nodes, shift.referee.passed
    branch = passed + shift.chance.choice([1, 1, 2])
    if branch < len(nodes) - 1 or (branch == len(nodes) - 1 and not nodes[branch].hold):
        way = [*nodes[: branch + 1], *shift.missions.onward(*nodes[branch - 1 : branch + 1])]
        _change_way(shift, way, shift.route[:1] + _after(way, shift.route[1]))


def replan(shift):
    """A planner's path begins wherever the robot is."""
    referee = shift.referee
    ends = referee.nodes[referee.passed : referee.passed + 2]
    away_m = [abs(referee.here - place(end)) for end in ends]
    is_on_edge = sum(away_m) < abs(place(ends[0]) - place(ends[-1])) + 0.1
    if is_on_edge and min(away_m) > _MID_EDGE_M and not ends[-1].edge.curve:
        start = shift.missions.node(complex(*shift.robot.state.pose[:2]))
        _change_way(shift, referee.nodes, [start, *referee.nodes[referee.passed + 1 :]])


def refine_goal(shift):
    *way, goal = shift.referee.nodes
    if not goal.has_work and not is_loop(shift.route):
        x_m, y_m = (shift.chance.uniform(-0.003, 0.003) for _ in range(2))
        goal = replace(goal, x=goal.x + x_m, y=goal.y + y_m)
        if shift.robot.state.last_node != goal.id:
            _change_way(shift, [*way, goal], [*shift.route[:-1], goal])


def send_a_far_route(shift):
    """With a map it lies off the floor, and without one it is too far away."""
    _pause(shift)
    with _refusal("floor|map|max_approach_m"):
        shift.robot.follow([(50, 0), (51, 0)])
    _resume(shift)


def _change_way(shift, way, route):
    if not _may_be_a_new_lap(shift):
        shift.note(f"to {describe(route)}")
        shift.referee.on_new_way(way)
        shift.route = route
        shift.robot.reroute(route)


def _after(nodes, first):
    return nodes[[node.id for node in nodes].index(first.id) :]


def _may_be_a_new_lap(shift):
    """A closed loop that is sent at its goal is a new lap, so a program does not send it there."""
    nodes = shift.referee.nodes
    on_last_edge = shift.referee.passed >= len(nodes) - 2
    return is_loop(shift.route) and on_last_edge and abs(shift.referee.here - place(nodes[-1])) < 1


# Limits and poses.


def limit_speed(shift):
    cap_m_s = shift.chance.choice([0.7, 0.9, None])
    shift.referee.cap_m_s = math.inf
    shift.robot.limit_speed(cap_m_s)
    shift.referee.cap_m_s = cap_m_s or math.inf


def limit_acceleration(shift):
    _pause(shift)
    accel_m_s2 = shift.chance.choice([1.2, 1.8, None])
    shift.robot.limit_acceleration(accel_m_s2, accel_m_s2)
    shift.referee.accel_m_s2 = accel_m_s2 or math.inf
    _resume(shift)


def set_pose(shift):
    _pause(shift)
    shift.robot.set_pose(shift.site.body.pose)
    _resume(shift)


def set_a_wrong_pose(shift):
    """It is far behind the robot, on the line of its edge. The robot must not drive from there."""
    if _may_be_a_new_lap(shift):
        return
    _pause(shift)
    if shift.robot.state.activity != "paused" or shift.robot.state.holding:
        return _resume(shift)
    x_m, y_m, heading_rad = pose = shift.site.body.pose
    behind = x_m - 6 * math.cos(heading_rad), y_m - 6 * math.sin(heading_rad)
    shift.tally["wrong poses"] += 1
    shift.robot.set_pose(Pose(*behind, heading_rad))
    with suppress(Faulted):
        shift.robot.resume()
    shift.sleep(0.4)
    shift.robot.set_pose(pose)
    shift.referee.on_resume()
    shift.referee.allow_for_planning()
    return shift.go_on()


# Stops.


def stop_from_another_client(shift):
    """Neither the route, sent again, nor a resume that was decided before the stop ends it."""
    stops = shift.robot.state.stops
    if shift.chance.random() < 0.3:
        _pause(shift)
        stops = shift.robot.state.stops
        _restart_service(shift, 1)
        shift.robot.clear()
    with shift.site.connect() as other:
        shift.chance.choice([other.pause, other.protective_stop])()
    shift.referee.on_stop()
    with _refusal("a stop came after"):
        shift.robot.resume(stops)
    shift.come_to_rest()
    if not _may_be_a_new_lap(shift):
        shift.robot.follow(shift.route)
        shift.sleep(0.2)
    _resume(shift)


def emergency_stop(shift):
    with shift.site.connect() as other:
        other.emergency_stop()
    shift.referee.on_stop()
    shift.sleep(TICK_S)
    shift.come_to_rest()
    shift.robot.clear()
    shift.sleep(0.1)
    shift.referee.on_resume()
    if shift.robot.state.holding or not _may_be_a_new_lap(shift):
        shift.robot.follow(shift.route)
    else:
        shift.robot.resume()


def _pause(shift):
    shift.robot.pause()
    shift.referee.on_stop()
    shift.come_to_rest()


def _resume(shift):
    shift.referee.on_resume()
    shift.robot.resume()


# Kills. Each may come in the middle of a call.


def kill_client(shift, with_the_service=False):
    if _may_be_a_new_lap(shift):
        return
    site = shift.site
    connection = shift.robot.backend.transport

    def kill():
        connection.kill()
        if with_the_service:
            shift.tally["services killed"] += 1
            site.kill_service()

    with suppress(ClientKilled):
        _be_busy_until(shift, kill)
    shift.heard_everything = False
    for _ in range(shift.chance.choice([2, 20])):
        site.step()
    if with_the_service:
        site.start_service()
    shift.robot = site.connect()
    shift.come_to_rest()
    if shift.chance.random() < 0.5:
        shift.note("take over")
        shift.take_over(shift.chance.choice([shift.settings, None]))
        shift.referee.allow_for_planning()
    else:
        shift.robot.use_map(shift.floor)
    _go_on_unless_at_the_end_of_a_lap(shift)


def kill_client_and_service(shift):
    kill_client(shift, with_the_service=True)


def kill_service(shift):
    if not _may_be_a_new_lap(shift):
        _restart_service(shift, shift.chance.choice([2, 20]))
        _go_on_unless_at_the_end_of_a_lap(shift)


def reset_board(shift):
    if _may_be_a_new_lap(shift):
        return
    with suppress(LinkError):
        _be_busy_until(shift, shift.site.reset_board)
    shift.tally["boards reset"] += 1
    shift.heard_everything = False
    shift.reconnect()
    shift.referee.on_stop()
    shift.come_to_rest()
    shift.referee.allow_for_planning()
    with _refusal("pose"):
        shift.robot.follow(shift.route)
    shift.robot.set_pose(shift.site.body.pose)
    shift.referee.on_resume()
    _go_on_unless_at_the_end_of_a_lap(shift)


def _restart_service(shift, down_ticks):
    with suppress(LinkError):
        _be_busy_until(shift, shift.site.kill_service)
    shift.tally["services killed"] += 1
    shift.heard_everything = False
    for _ in range(down_ticks):
        shift.site.step()
    shift.site.start_service()
    shift.reconnect()
    shift.come_to_rest()


def _be_busy_until(shift, kill):
    """It ends with the error that the kill brings about, unless the link is back by then."""
    shift.site.after(shift.chance.randint(1, 4), kill)
    if shift.chance.random() < 0.3 and not (shift.robot.state.held or _may_be_a_new_lap(shift)):
        shift.note("while it cancels and sends again")
        shift.referee.allow_for_planning()  # The board may take a cancel that is never answered.
        shift.robot.cancel()
        shift.referee.allow_for_planning()
        shift.go_on()
    shift.sleep(1)


def _go_on_unless_at_the_end_of_a_lap(shift):
    """If the robot has rolled onto the goal of a closed loop, sending it begins the next lap."""
    shift.come_to_rest()
    referee = shift.referee
    if _may_be_a_new_lap(shift) and abs(referee.here - place(referee.nodes[-1])) < 0.1:
        shift.route = shift.route[-2:]
    shift.go_on()


INCIDENTS = (
    *(send_again, send_again, send_what_is_left, cancel, cancel, send_a_far_route),
    *(reroute, reroute, replan, refine_goal),
    *(limit_speed, limit_acceleration, set_pose, set_a_wrong_pose),
    *(stop_from_another_client, emergency_stop),
    *(kill_client, kill_service, kill_client_and_service, reset_board),
)
