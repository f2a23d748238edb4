"""What a page may ask of the console itself. Nothing here moves the robot.

Each public method of `ConsoleMethods` is offered as `console.NAME`, beside the service's own table.
"""

import threading
from dataclasses import asdict
from functools import partial

from trundle_host.analysis.planning.plan import plan_route
from trundle_host.client import Robot
from trundle_host.common import feedback
from trundle_host.common.json_type import Json
from trundle_host.console.layout_file import LayoutFile, layout_from_page
from trundle_host.console.route_watcher import RouteWatcher, outline_of, running_config
from trundle_host.layouts.problems import LayoutSurvey, PlannerResults
from trundle_host.model.floor import Floor
from trundle_host.route.select import check_route
from trundle_host.settings import Settings, load_settings


class ConsoleMethods:
    """Its methods run in threads of their own, so that none keeps a stop waiting."""

    def __init__(self, robot: Robot, name: str, floor: Floor | None, file: LayoutFile) -> None:
        """`robot` only watches. `name` is what the page calls it."""
        self._robot = robot
        self._name = name
        self._floor = floor
        self._file = file
        self._route_watcher = RouteWatcher(robot)
        self._surveying = threading.Lock()
        # The last survey's results are kept, with the settings for which they hold.
        self._trials: tuple[list[int], PlannerResults] = [], {}
        self.floor_meta = floor.as_meta() if floor else None

    def site(self) -> Json:
        return {"robot": self._name, "floor": self.floor_meta}

    def view(self, known_path: int = -1) -> Json:
        return self._route_watcher.view(known_path)

    def way(self, layout: Json, to: str) -> Json:
        """The nodes for `follow`, and the path and the time that the firmware plans for them."""
        pose = self._robot.state.pose
        config = running_config(self._robot)
        check = partial(check_route, start=None, config=config, floor=self._floor)
        with feedback.collecting() as warnings:
            nodes = layout_from_page(layout).way(pose, to, check=check)
            plan = plan_route(nodes, self._present_settings(), pose, floor=self._floor)
        return {
            "nodes": [asdict(node) for node in nodes],
            "path": outline_of(plan.segments),
            "length_m": sum(segment.length_m for segment in plan.segments),
            "duration_s": plan.arrival_s,
            "warnings": warnings,
        }

    def survey(self, layout: Json) -> Json:
        """Problems and corners. Only what has changed since the last survey is planned again."""
        drawn, config = layout_from_page(layout), running_config(self._robot)
        with self._surveying, feedback.collecting():
            settings, trials = self._trials
            known = trials if settings == config.values() else None
            survey = LayoutSurvey(drawn, config, self._floor, known)
            problems = survey.problems()
            self._trials = config.values(), survey.trials
        corners = [
            {
                "ids": ids,
                "kind": corner.kind,
                "radius_m": corner.radius_m,
                "why": corner.why,
                "outline": [(round(x, 3), round(y, 3)) for x, y in outline],
            }
            for ids, (_, corner, outline) in survey.corners.items()
            if corner and corner.kind != "straight"
        ]
        return {"problems": [asdict(problem) for problem in problems], "corners": corners}

    def read_layout(self) -> Json:
        with feedback.collecting():  # The terminal has shown these warnings at the start.
            return self._file.for_page(load_settings(base=self._robot.config))

    def save_layout(self, layout: Json, sealed: str, revision: str) -> Json:
        with feedback.collecting() as warnings:
            revision = self._file.save(layout_from_page(layout, sealed), revision)
        return {"revision": revision, "warnings": warnings}

    def layout_text(self, layout: Json, sealed: str, format: str) -> Json:
        with feedback.collecting() as warnings:
            return {"text": layout_from_page(layout, sealed).as_text(format), "warnings": warnings}

    def _present_settings(self) -> Settings:
        """With the limits as a program has lowered them, so that a way's time is the real one."""
        settings, health = load_settings(base=running_config(self._robot)), self._robot.health
        lowered = {
            "speed_m_s": health.speed_limit_m_s,
            "accel_m_s2": health.accel_m_s2,
            "brake_m_s2": health.brake_m_s2,
            "lateral_m_s2": health.lateral_m_s2,
        }
        limits = settings.limits
        lowest = {key: min(value, getattr(limits, key)) for key, value in lowered.items() if value}
        return settings.model_copy(update={"limits": limits.model_copy(update=lowest)})
