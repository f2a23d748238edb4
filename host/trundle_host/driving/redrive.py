"""Drives the routes of a log again, in closed loop on the simulated robot."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from trundle_host.client import Faulted, Pose, Robot, connect
from trundle_host.client.connect import begin
from trundle_host.driving.simulation import Outcome
from trundle_host.errors import TrundleError
from trundle_host.log import Log
from trundle_host.log.recorded_routes import Change, RecordedRoute
from trundle_host.log.summary import RunSummary
from trundle_host.model.floor import Floor
from trundle_host.settings import Settings, load_settings

_SIZES = ("track_m", "diameter_left_m", "diameter_right_m")
_NEAR_M = 0.25
_NEAR_RAD = 0.25


def settings_for(log: Log, robot_file: Path | None, overrides: Sequence[str]) -> Settings:
    """The log's settings, or the file's, with the overrides.

    A changed setting does not change the robot's body: unless `sim` says otherwise, that keeps the
    sizes that the log states, and for a real drive its lag.
    """
    recorded = load_settings(base=log.config)
    sim = {key: value for key, value in log.meta.sim.items() if value is not None}
    if not sim:
        sim["wheel_lag_s"] = round(
            max(recorded.robot.motor_lag_s - recorded.sim.command_delay_s, 0), 6
        )

    def loaded() -> Settings:
        given = [f"sim.{key}={json.dumps(value)}" for key, value in sim.items()]
        known = [each for each in given if each.partition("=")[0] in Settings.names()]
        return load_settings(robot_file, [*known, *overrides], log.config)

    if robot_file:  # its own `sim` section counts for more than the log's
        stated = load_settings(robot_file).sim.model_fields_set
        sim = {key: value for key, value in sim.items() if key not in stated}
    settings = loaded()
    for key in _SIZES:
        size_m = getattr(recorded.robot, key)
        if getattr(settings.sim, key) is None and getattr(settings.robot, key) != size_m:
            sim[key] = size_m
    return loaded()


def notes_on(log: Log, summary: RunSummary, settings: Settings) -> Iterator[str]:
    """Say in which ways the new run cannot be like the recorded one."""
    if not log.meta.sim:
        yield "the log does not say how its robot slips or lags; it is ideal unless you set sim.*"
    if summary.fixes and settings.sim.fix_rate_hz is None:
        yield "the log's fixes are left out, as they belong to its own path; see sim.fix_rate_hz"
    if summary.dockings.all:
        yield "the log's dockings are left out; only its routes are driven again"
    if summary.holes:
        yield "ticks are lost, and with them any nodes that were sent meanwhile"
    if any(trip.route.set_off and trip.route.more_promised for trip in summary.trips):
        yield "a route ends at the last node that the board had been sent"


def redrive(
    log: Log,
    routes: Sequence[RecordedRoute],
    settings: Settings,
    output: Path,
    on: str | None,
    on_note: Callable[[str], None],
    on_done: Callable[[int], None],
) -> Outcome:
    """Until the last route has ended, or a fault stops the robot.

    log       what is driven again
    routes    its routes
    settings  for the new run
    output    the new log
    on        where the firmware runs
    on_note   told when the robot has to be carried to the start of a route
    on_done   told how many routes have ended
    """
    start, places = routes[0].start, [node for route in routes for node in route.all_nodes]
    limited = any(each.speed_m_s < math.inf or each.changes for each in routes)
    floor = Floor.from_meta(log.meta.floor) if log.meta.floor else None
    title = f"{log.meta.title or log.path.name}, driven again"
    with connect(on, settings, start=start, take_over=False) as robot:
        if robot.runtime.real_robot:
            raise TrundleError(
                f"{robot.where}: is a real robot; a log is driven again in simulation"
            )
        begin(robot, settings, start, places, output, title, log.meta.graph_edges, floor)
        robot.use_map(None)  # the nodes carry what the map allowed already
        started_s, arrived = robot.monotonic(), None
        try:
            for number, route in enumerate(routes, 1):
                if _put_at(robot, route.start):
                    on_note(f"the robot is carried to where route {number} began in the log")
                if limited:  # a command takes a tick, so none is sent without need
                    _limit(robot, route.speed_m_s)
                _drive(robot, route, 1 / settings.loop.rate_hz)
                arrived = robot.wait()
                on_done(number)
        except Faulted as error:
            return Outcome(robot.where, None, error.faults, robot.monotonic() - started_s)
        return Outcome(robot.where, arrived, (), robot.monotonic() - started_s)


def _put_at(robot: Robot, to: Pose) -> bool:
    """Carry the simulated robot to a route's start, unless it is near.

    Returns whether it did. In the log it may have been jogged there, or have stopped short with a
    fault.
    """
    here = robot.state.pose
    turn_rad = math.remainder(to.heading_rad - here.heading_rad, math.tau)
    if math.dist(here[:2], to[:2]) < _NEAR_M and abs(turn_rad) < _NEAR_RAD:
        return False
    robot.sleep(1)  # until its wheels have stopped
    assert robot.runtime.controller is not None
    body = robot.runtime.controller.robot
    body.x_m, body.y_m, body.heading_rad = to
    robot.set_pose(to)
    return True


def _drive(robot: Robot, route: RecordedRoute, period_s: float) -> None:
    robot.follow(route.nodes, join="first")  # the log holds only the nodes from where it joined
    for change in route.changes:
        while not change.milestone.is_reached(robot.state.last_index, robot.state.pose):
            try:
                robot.wait(period_s)
                break
            except TimeoutError:
                robot.poll()
        _apply(robot, change)


def _apply(robot: Robot, change: Change) -> None:
    if change.nodes is not None:
        robot.extend(change.nodes)
    elif change.speed_m_s is not None:
        _limit(robot, change.speed_m_s)
    else:
        robot.cancel()


def _limit(robot: Robot, speed_m_s: float) -> None:
    robot.limit_speed(speed_m_s if speed_m_s < math.inf else None)
