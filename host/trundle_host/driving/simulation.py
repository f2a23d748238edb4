"""Lets the firmware drive the simulated robot along a route, and records it."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from trundle_host.client import Arrived, Event, Faulted, Node, Pose, Robot, connect
from trundle_host.client.connect import begin
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.model.floor import Floor
from trundle_host.route.select import simplified
from trundle_host.runtimes import Runtime
from trundle_host.settings import Settings
from trundle_host.wire.words import default_start

_STUCK_S = 120.0
_FAR_OFF_M = 0.1


class Outcome(NamedTuple):
    where: str
    arrived: Arrived | None
    faults: tuple[str, ...]
    duration_s: float

    def __str__(self) -> str:
        ran = f"{self.duration_s:.2f} s on {self.where}"
        if self.arrived:
            error_mm = self.arrived.error_m * 1e3
            return f"Arrived at {self.arrived.node} after {ran}, {error_mm:.1f} mm from it."
        cause = f"by a fault ({', '.join(self.faults)})" if self.faults else "short of the goal"
        return f"Stopped {cause} after {ran}."


def simulate(
    nodes: Sequence[Node],
    settings: Settings,
    output: Path | None,
    *,
    on: str | Runtime | None = None,
    start: Pose | None = None,
    edges: Sequence[Sequence[float]] = (),
    title: str = "",
    on_event: Callable[[Event], None] = lambda event: None,
    simplify_m: float | None = None,
    join: str = "auto",
    floor: Floor | None = None,
) -> Outcome:
    start = start or default_start(
        [node for _, node in simplified(nodes, simplify_m, settings.config())]
    )
    with connect(on, settings, start=start, take_over=False) as robot:
        if robot.runtime.real_robot:
            raise TrundleError(f"{robot.where}: is a real robot; use `trundle drive` for that")
        begin(robot, settings, start, nodes, output, title, edges, floor)

        def end_hold() -> None:
            state = robot.state
            if state.holding and not state.held:
                feedback.say(f"Holding at {state.last_node}; the simulation resumes by itself.")
                robot.release()

        outcome = drive_route(robot, nodes, on_event, end_hold, simplify_m=simplify_m, join=join)
        if outcome.arrived and (truth := robot.runtime.known_pose()):
            off_m = math.dist(truth[:2], (nodes[-1].x, nodes[-1].y))
            if off_m > max(_FAR_OFF_M, nodes[-1].tolerance_m or 0):
                feedback.warn(
                    f"the robot believes that it has arrived, but is truly {off_m:.2f} m from the "
                    "goal; `trundle check` on its log says why"
                )
        return outcome


def drive_route(
    robot: Robot,
    nodes: Sequence[Node],
    on_event: Callable[[Event], None],
    on_wait: Callable[[], None],
    *,
    simplify_m: float | None = None,
    join: str = "auto",
) -> Outcome:
    """Follow a route to its end or to a fault, calling back about ten times a second."""
    started_s = robot.monotonic()
    moved = robot.state
    stuck_s = _STUCK_S + sum(node.wait_s or 0 for node in nodes)
    try:
        robot.follow(nodes, simplify_m=simplify_m, join=join)
        while True:
            try:
                arrived = robot.wait(0.1)
                return Outcome(robot.where, arrived, (), robot.monotonic() - started_s)
            except TimeoutError:
                on_wait()
            finally:
                for event in robot.poll():
                    on_event(event)
            state = robot.state
            if (
                state.activity not in ("driving", "turning")
                or math.dist(state.pose, moved.pose) > 0.01
            ):
                moved = state
            elif state.monotonic_s - moved.monotonic_s > stuck_s:
                raise TrundleError(f"{robot.where}: the robot has got nowhere in {stuck_s:g} s")
    except Faulted as error:
        return Outcome(robot.where, None, error.faults, robot.monotonic() - started_s)
