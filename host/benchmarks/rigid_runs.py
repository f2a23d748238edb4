"""Trundle on the rigid-body robots: named routes and cases, and what came of a run."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from trundle import codes
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.analysis.trial import DrivenTrack, Trial, drive
from trundle_host.client import Faulted, connect
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.log import open_log
from trundle_host.log.model import join
from trundle_host.model.route import ORIGIN, Edge, Node
from trundle_host.model.segments import path_of
from trundle_host.settings import Settings
from trundle_host.sim import SimulatedRobot, controller_for
from trundle_host.sim.rigid import DESIGNS, Design, make_robot
from trundle_host.wire.direct_core import DirectCore

T = TypeVar("T")

_BACK = Edge(reverse=True)

# For a robot with a top speed of 1 m/s. Each starts at the origin, facing along x.
ROUTES: dict[str, Sequence[Node]] = {
    "mixed": [
        *(Node(0, 0), Node(3, 0), Node(3, 2), Node(5, 2, stop=True)),
        *(Node(3.5, 2, edge=_BACK), Node(3.5, 4)),
    ],
    "aisles": [Node(0, 0), Node(5, 0), Node(5, 1.5), Node(0, 1.5), Node(0, 3), Node(5, 3)],
    "dock": [
        *(Node(0, 0), Node(2, 0), Node(4, 1, stop=True)),
        *(Node(4, -0.5, edge=_BACK), Node(2.5, -0.5, edge=_BACK, heading_deg=90)),
    ],
    "line": [Node(0, 0), Node(4, 0)],
}

_LOCALISER = (
    *("sim.fix_rate_hz=10", "sim.fix_delay_s=0.1", "sim.fix_sigma_m=0.02", "sim.fix_sigma_deg=1"),
    *("sim.fix_correlation_s=1", "sim.fix_jump_m=0.15", "sim.fix_jump_deg=3"),
)
_GYRO = (
    *("gyro.driver=mpu6050", "sim.gyro_noise_dps_rthz=0.005"),
    *("sim.gyro_bias_dps=0.05", "sim.gyro_scale_error=0.005"),
)
_TYRE_ERROR = 0.002
_COAST_US = 1_000_000  # after the end, so that a robot that still rolls is judged where it stops


def _named(kind: str, name: str, table: Mapping[str, T]) -> T:
    if name not in table:
        raise TrundleError(f"there is no {kind} {quote(name)}; choose from {', '.join(table)}")
    return table[name]


@dataclass(frozen=True)
class Setup:
    """One robot, on one route, in one case. Cases are joined with +, as in `loaded+gyro`.

    empty, loaded  without and with its load
    dead_band      the drive ignores speeds under 20 mm/s, and the firmware is not told
    localiser      late, noisy fixes that jump now and then, and one tyre 0.2% too large
    gyro           a gyro with noise, bias and a scale error
    wall           the localiser, and a wall halfway along the first edge
    """

    design: Design
    nodes: Sequence[Node]
    settings: Settings
    loaded: bool

    @classmethod
    def of(
        cls,
        robot: str | Design,
        case: str = "empty",
        route: str | Sequence[Node] = "mixed",
        seed: int = 0,
        overrides: Sequence[str] = (),
    ) -> "Setup":
        """A named route shrinks for a slow robot. `overrides` are as for --set."""
        design = _named("robot", robot, DESIGNS) if isinstance(robot, str) else robot
        if isinstance(route, str):
            scale = math.sqrt(design.limits[0])
            nodes = _named("route", route, ROUTES)
            route = [replace(node, x=node.x * scale, y=node.y * scale) for node in nodes]
        localiser = (*_LOCALISER, f"sim.diameter_left_m={design.diameter_m * (1 + _TYRE_ERROR)}")
        cases = {
            "empty": (),
            "loaded": (),
            "dead_band": ("sim.dead_band_m_s=0.02",),
            "localiser": localiser,
            "gyro": _GYRO,
            "wall": (*localiser, f"sim.wall_x_m={route[1].x / 2}"),
        }
        parts = case.split("+")
        changes = [change for part in parts for change in _named("case", part, cases)]
        settings = design.settings(*changes, f"sim.seed={seed}", *overrides)
        return cls(design, route, settings, "loaded" in parts)

    def make_robot(self) -> SimulatedRobot:
        return make_robot(self.design, self.settings, loaded=self.loaded)


@dataclass(frozen=True)
class Result:
    trial: Trial
    plan_s: float
    goal: Node
    goal_m: float  # the true distance from it, a second after the end

    @property
    def _end_row(self) -> int:
        return (
            int(np.argmax(self.trial.ticks.state == codes.STATE_ARRIVED))
            if self.trial.arrived
            else -1
        )

    @property
    def time_s(self) -> float:
        """Until it has arrived, or else until the run ends."""
        return float(self.trial.track.t_s[self._end_row])

    @property
    def arrival_m(self) -> float:
        """The true distance from the goal at that time."""
        return math.dist(self.trial.track.pose[self._end_row, :2], (self.goal.x, self.goal.y))

    @property
    def end(self) -> str:
        return "arrived" if self.trial.arrived else "+".join(self.trial.faults) or "never arrived"

    @property
    def time_share(self) -> float:
        return self.time_s / self.plan_s

    @property
    def estimated_path_m(self) -> float:
        return float(np.max(self.trial.off_path_m(self.trial.estimate)))

    @property
    def true_path_m(self) -> float:
        return float(np.max(self.trial.off_path_m(self.trial.track.pose)))

    def __str__(self) -> str:
        return (
            f"{self.end} at {self.time_s:.1f} s, {self.time_share:.2f} × plan; path "
            f"{self.estimated_path_m * 1e3:.1f} mm estimated, {self.true_path_m * 1e3:.1f} true; "
            f"goal {self.goal_m * 1e3:.1f} mm"
        )


def run(
    setup: Setup, most_share: float = 2.0, on_tick: Callable[[DirectCore], None] | None = None
) -> Result:
    """Let the core alone drive, until it arrives or faults, or for `most_share` times its plan."""
    nodes, settings, robot = setup.nodes, setup.settings, setup.make_robot()
    plan_s = plan_route(nodes, settings, ORIGIN).duration_s
    most_ticks = round(most_share * plan_s * settings.loop.rate_hz)
    trial = drive(nodes, settings, ORIGIN, most_ticks, robot, on_tick)
    robot.command(0, 0)
    robot.advance(_COAST_US)
    return Result(trial, plan_s, nodes[-1], math.dist(robot.pose[:2], (nodes[-1].x, nodes[-1].y)))


def run_connected(setup: Setup, on: str = "cpython", log: Path | None = None) -> Result:
    """As `run`, but as a user would: the whole firmware, the client, and `connect(plant=)`."""
    nodes, settings, body = setup.nodes, setup.settings, setup.make_robot()
    plan_s = plan_route(nodes, settings, ORIGIN).duration_s
    with TemporaryDirectory() as folder:
        log = log or Path(folder, "run.mcap")
        with connect(on, settings, plant=controller_for(body, settings), log=log) as robot:
            with suppress(Faulted, TimeoutError):
                robot.follow(nodes)
                robot.wait(2 * plan_s)
            robot.sleep(_COAST_US / 1e6)
        trial = _trial_in(log)
    return Result(trial, plan_s, nodes[-1], math.dist(body.pose[:2], (nodes[-1].x, nodes[-1].y)))


def _trial_in(log: Path) -> Trial:
    run = join(list(open_log(log).chunks()))
    assert run.truth is not None
    v_m_s, w_rad_s = run.ticks["v_um_s"] / 1e6, run.ticks["w_urad_s"] / 1e6
    track = DrivenTrack(run.t_s - run.t_s[0], run.truth, v_m_s, w_rad_s)
    return Trial(track, path_of(run.events), run.ticks.view(np.recarray), run.events)


def emergency_stop_m(setup: Setup) -> float:
    """How far the robot goes on from its top speed, once the command is zero."""
    robot, limits = setup.make_robot(), setup.settings.limits
    for t_s in np.arange(0, limits.speed_m_s / limits.accel_m_s2 + 2, 0.01):
        counts_s = min(t_s * limits.accel_m_s2, limits.speed_m_s) / robot.left.metres_per_count
        robot.command(counts_s, counts_s)
        robot.advance(10_000)
    robot.command(0, 0)
    places_m = [robot.x_m]
    for _ in range(300):  # a speed loop that has overshot pulls the robot back again
        robot.advance(10_000)
        places_m.append(robot.x_m)
    return max(places_m) - places_m[0]
