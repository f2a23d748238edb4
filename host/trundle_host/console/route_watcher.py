"""Follows the robot's route, whoever gave it, and has the firmware draw its path."""

import threading
from dataclasses import asdict
from typing import Any

from trundle.config import Config
from trundle_host.client import Outlook, Robot
from trundle_host.errors import TrundleError
from trundle_host.model.footprint import Footprint
from trundle_host.model.route import Node, Point
from trundle_host.model.segments import Segment, path_of
from trundle_host.ui.situation import situation_of
from trundle_host.wire.direct_core import DirectCore


class RouteWatcher:
    """Its robot only watches, so no call here counts as the heartbeat of a commander."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._lock = threading.Lock()
        self._ahead: tuple[Node, ...] = ()
        self._path: list[Point] = []
        self._path_number = 0

    def view(self, known_path: int) -> dict[str, Any]:
        """What the page shows. The path is left out if `known_path` says that the page has it."""
        with self._lock:
            robot = self._robot
            outlook, config = robot.outlook(), running_config(robot)
            self._follow(outlook, config)
            return {
                "situation": asdict(situation_of(robot, outlook)),
                "destination": outlook.destination,
                "commander": outlook.commander,
                "path_number": self._path_number,
                "path": None if known_path == self._path_number else self._path,
                "footprint": asdict(Footprint.of(config)),
                "speed_m_s": config.speed_um_s / 1e6,
                "turn_rad_s": config.turn_urad_s / 1e6,
                "host_timeout_s": config.host_timeout_us / 1e6,
                "jog_timeout_s": config.jog_timeout_us / 1e6,
            }

    def _follow(self, outlook: Outlook, config: Config) -> None:
        """The path stays as it is drawn while the robot only passes its nodes."""
        ahead, before = outlook.ahead, self._ahead
        self._ahead = ahead
        if ahead == before or (ahead and ahead == before[-len(ahead) :]):
            return
        self._path_number += 1
        self._path = []
        if ahead:
            nodes = [outlook.passed, *ahead] if outlook.passed else list(ahead)
            start = None if outlook.passed else self._robot.state.pose
            try:
                planner = DirectCore.previewing(nodes, start, config)
                self._path = outline_of(path_of(planner.plan(), planner.origin_m, start))
            except TrundleError:  # It could not be started from here, but the robot is on it.
                self._path = [(node.x, node.y) for node in nodes]


def running_config(robot: Robot) -> Config:
    if robot.config is None:
        raise TrundleError(f"{robot.where}: has no usable settings; run `trundle flash`")
    return robot.config


def outline_of(segments: list[Segment]) -> list[Point]:
    return [(round(x, 4), round(y, 4)) for segment in segments for x, y in segment.outline()]
